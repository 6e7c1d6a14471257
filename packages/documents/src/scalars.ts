// How kubectl reads a scalar without quotes: YAML 1.1, less timestamps and base 60, with Go's forms of numbers.

export type ScalarValue = null | boolean | number | bigint | string;

interface Form {
  readonly tag: string;
  readonly pattern: RegExp;
  readonly read: (text: string) => ScalarValue;
}

function toInteger(text: string): number | bigint {
  const digits = text.replace(/^[-+]|_/g, '').replace(/^0(?=\d)/, '0o');
  const value = text.startsWith('-') ? -BigInt(digits) : BigInt(digits);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function toFloat(text: string): number | string {
  const value = Number(text.replaceAll('_', ''));
  return Number.isFinite(value) ? value : text;
}

const FORMS: readonly Form[] = [
  { tag: '!!null', pattern: /^(?:~|null|Null|NULL)?$/, read: () => null },
  { tag: '!!bool', pattern: /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/, read: () => true },
  { tag: '!!bool', pattern: /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/, read: () => false },
  {
    tag: '!!int',
    pattern: /^[-+]?(?:0[xX]_*[\da-fA-F][\da-fA-F_]*|0[oO]_*[0-7][0-7_]*|0[bB]_*[01][01_]*|0[0-7_]*|[1-9][\d_]*)$/,
    read: toInteger,
  },
  { tag: '!!float', pattern: /^[-+]?(?:\.\d[\d_]*|\d[\d_]*(?:\.[\d_]*)?)(?:[eE][-+]?\d+)?$/, read: toFloat },
];

/** Most text is ruled out by this one test: any form is a number or a short word. */
const MAY_HAVE_FORM = /^(?:[-+.\d]|[~nNyYtTfFoO]\w{0,4}$|$)/;

/** The value of text that has no quotes, or that has a tag. `undefined` means that it is just a string. */
export function readScalar(text: string, tag?: string): ScalarValue | undefined {
  if (!MAY_HAVE_FORM.test(text)) return undefined;
  return FORMS.find((form) => (tag ?? form.tag) === form.tag && form.pattern.test(text))?.read(text);
}
