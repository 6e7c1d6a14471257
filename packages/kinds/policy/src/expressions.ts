// What CEL expressions name. A name that cannot be ruled out counts as read, which always leads to the stricter verdict.
import { fieldsOf } from '@kube-usher/kubernetes';

interface Variable {
  readonly name: string;
  readonly expression: string;
}

/** An expression's text, with that of the variables that it may use. */
export function withVariables(expression: string, variables: readonly Variable[] = []): string {
  const reach = (text: string, { name, expression: own }: Variable): string =>
    /\bvariables\b/.test(text) && wordsOf(text).includes(name) ? `${text}\n${own}` : text;
  return variables.reduceRight(reach, expression);
}

/** Whether it is true or false of the object, whoever sends it. Only then can an old object have broken it too. */
export function isAboutObject(text: string): boolean {
  const code = text.replace(/'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|\/\/.*/g, '');
  return /(?<![\w.])object\b/.test(code) && !wordsOf(text).includes('userInfo');
}

export function namesPodField(text: string): boolean {
  const fields = fieldsOf('PodSpec') ?? {};
  return wordsOf(text).some((word) => Object.hasOwn(fields, word));
}

function wordsOf(text: string): readonly string[] {
  return text.match(/\w+/g) ?? [];
}
