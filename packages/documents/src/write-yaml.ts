import { defineScalarTag, dump, DUMP_SCHEMA, intYaml11Tag, NOT_RESOLVED, visit, type DumpOptions } from 'js-yaml';
import { randomUUID } from 'node:crypto';
import { readScalar } from './scalars.ts';

/** Quotes what kubectl, or a reader of either version of YAML, would take for something other than a string. */
const SCHEMA = DUMP_SCHEMA.withTags(
  {
    ...intYaml11Tag,
    identify: (value) => typeof value === 'bigint' || intYaml11Tag.identify(value),
    represent: String,
  },
  defineScalarTag('kubectl', {
    implicit: true,
    implicitFirstChars: ['', ...'~nNyYtTfFoO+-.0123456789'.split('')],
    resolve: (text) => (readScalar(text) === undefined ? NOT_RESOLVED : text),
    identify: () => false,
  }),
);

const OPTIONS: DumpOptions = { schema: SCHEMA, noRefs: true, lineWidth: -1, seqNoIndent: true, quoteStyle: 'double' };

const LONG_STRING = 100_000;
/** YAML writes a key that is longer than this in another way. */
const MAX_SIMPLE_KEY = 1024;

/** YAML that kubectl reads back as the same value. */
export function toYaml(value: unknown): string {
  try {
    return dump(value, OPTIONS);
  } catch {
    return dumpWithLongStrings(value);
  }
}

/**
 * js-yaml's test for a plain scalar runs out of stack on a string of a megabyte or so. It is given a placeholder for each
 * long string, and the placeholder is then replaced by the string in double quotes.
 */
function dumpWithLongStrings(value: unknown): string {
  const strings: string[] = [];
  const marker = `long-${randomUUID()}-`;
  const text = dump(value, {
    ...OPTIONS,
    transform(documents) {
      visit(documents, (node) => {
        if (node.kind !== 'scalar' || node.value.length < LONG_STRING) return;
        node.value = marker + String(strings.push(node.value) - 1).padStart(MAX_SIMPLE_KEY, '0');
      });
    },
  });
  return text.replace(new RegExp(`${marker}(\\d+)`, 'g'), (_, index: string) => inQuotes(strings[Number(index)] ?? ''));
}

/** A JSON string is YAML too, but for the characters that YAML forbids or takes for line breaks. */
function inQuotes(text: string): string {
  return JSON.stringify(text).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
