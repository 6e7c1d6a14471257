// js-yaml reads eight times as fast as the `yaml` library, and writes three times as fast. It keeps no positions.
import { MAX_NESTING, setField, type JsonObject } from '@kube-usher/admission-types';
import {
  defineMappingTag,
  defineScalarTag,
  dump,
  DUMP_SCHEMA,
  intYaml11Tag,
  loadAll,
  NOT_RESOLVED,
  Schema,
  seqTag,
  strTag,
} from 'js-yaml';
import { stringify } from 'yaml';
import { SCALAR_TAGS } from './scalars.ts';

const FIRST_CHARACTERS = ['', ...'~nNyYtTfFoO+-.0123456789<'.split('')];

function resolvePlain(text: string): unknown {
  const tag = SCALAR_TAGS.find(({ test }) => test?.test(text));
  return tag ? tag.resolve(text, () => undefined, {}) : NOT_RESOLVED;
}

const PLAIN_TAG = defineScalarTag('kubectl', {
  implicit: true,
  implicitFirstChars: FIRST_CHARACTERS,
  resolve: resolvePlain,
  identify: () => false,
});

const READ_SCHEMA = new Schema([
  strTag,
  seqTag,
  PLAIN_TAG,
  defineMappingTag<JsonObject>('tag:yaml.org,2002:map', {
    create: () => ({}),
    addPair(map, key, value) {
      if (typeof key !== 'string' || key === '<<') return 'this key is left to the full reader';
      setField(map, key, value);
      return '';
    },
    has: (map, key) => Object.hasOwn(map, key as string),
    keys: Object.keys,
    get: (map, key) => map[key as string],
    identify: () => false,
  }),
]);

/** Quotes what kubectl, or a reader of either version of YAML, would take for something other than a string. */
const WRITE_SCHEMA = DUMP_SCHEMA.withTags(
  {
    ...intYaml11Tag,
    identify: (value) => typeof value === 'bigint' || intYaml11Tag.identify(value),
    represent: String,
  },
  PLAIN_TAG,
);

/**
 * The value of every document, for text with no alias, merge, tag or mistake, such as programs print. For any other it
 * gives undefined, and the full reader decides.
 */
export function readQuickly(text: string): unknown[] | undefined {
  if (/^%/m.test(text)) return undefined;
  try {
    return loadAll(text, { schema: READ_SCHEMA, maxAliases: 0, maxDepth: MAX_NESTING / 2 });
  } catch {
    return undefined;
  }
}

/** YAML that kubectl reads back as the same value. */
export function toYaml(value: unknown): string {
  try {
    return dump(value, { schema: WRITE_SCHEMA, noRefs: true, lineWidth: -1, seqNoIndent: true, quoteStyle: 'double' });
  } catch {
    // js-yaml's test for a plain scalar runs out of stack on a string of a megabyte or so.
    return stringify(value, {
      defaultStringType: 'QUOTE_DOUBLE',
      defaultKeyType: null,
      aliasDuplicateObjects: false,
      lineWidth: 0,
    });
  }
}
