import { compileValidations, type Failure, type ValidationsSpec } from '@kube-usher/kind-admission-policy';
import type { SourceDocument } from '@kube-usher/documents';
import { NO_FINDINGS, type Finding, type Section } from './check.ts';
import { isAboutObject, namesPodField, withVariables } from './expressions.ts';
import { readOnlyShared } from './versions.ts';

export const VALIDATIONS = 'validations';

export function compileValidationsSection(source: SourceDocument, spec: ValidationsSpec): Section {
  const { validations = [], variables } = spec;
  const validate = compileValidations(source, spec);
  const texts = validations.map(({ expression }) => withVariables(expression, variables));
  const recurrences = texts.map(recurrenceOf);
  return {
    name: VALIDATIONS,
    checks: validations.map(({ name }, index) => checkOf({ name, index })),
    suitsAnyVersion: readOnlyShared(texts),
    judge({ request, namespace }) {
      const failures = validate(request, namespace);
      if (failures.length === 0) return NO_FINDINGS;
      return failures.map((failure) => {
        const { index, readsOldObject } = failure;
        return findingOf(failure, readsOldObject || index === undefined ? 'always' : recurrences[index]);
      });
    },
  };
}

/** An expression cannot say which container broke it, so any new one has those about the Pod judged afresh. */
function recurrenceOf(text: string): Finding['recurs'] {
  if (!isAboutObject(text)) return 'always';
  return namesPodField(text) ? 'with-any-container' : undefined;
}

export function findingOf(failure: Failure, recurs: Finding['recurs']): Finding {
  const { message, isError, code, alwaysDenies } = failure;
  return { check: checkOf(failure), message, isError, code, alwaysDenies, recurs };
}

export function checkOf({ name, index }: Pick<Failure, 'name' | 'index'>): string {
  return name ?? (index === undefined ? VALIDATIONS : `${VALIDATIONS}[${index}]`);
}
