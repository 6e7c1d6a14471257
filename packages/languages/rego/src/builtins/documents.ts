// JSON and YAML as text.
import { MAX_NESTING } from '@kube-usher/admission-types';
import { DocumentError, parseDocuments, toYaml } from '@kube-usher/documents';
import { charge } from '../budget.ts';
import { EvaluationError } from '../errors.ts';
import { lookup } from '../values/access.ts';
import { entriesOf } from '../values/entries.ts';
import { jsonText, toPlainJson } from '../values/json.ts';
import { parseNumber } from '../values/numbers.ts';
import type { RegoObject, Value } from '../values/value.ts';
import { any, builtin, object, string, validity, type Library } from './builtin.ts';

/** The YAML reader cannot be interrupted, and takes a few microseconds for a character. */
const YAML_UNITS_PER_CHARACTER = 8;

function keepDigits(_key: string, value: unknown, context?: { readonly source?: string }): unknown {
  charge(10);
  return typeof value === 'number' ? (parseNumber(context?.source ?? '') ?? value) : value;
}

export function parseJson(written: string): Value | undefined {
  charge(10 + 2 * written.length);
  try {
    // Only a number with many digits or an exponent can be more than a double holds.
    return JSON.parse(written, /[\d.]{16}|\d[eE][-+]?\d\d/.test(written) ? keepDigits : undefined) as Value;
  } catch (error) {
    if (!(error instanceof SyntaxError) && (error as Error | undefined)?.name !== 'SyntaxError') throw error;
    charge(200);
    return undefined;
  }
}

function parseYaml(written: string): Value | undefined {
  charge(2000 + YAML_UNITS_PER_CHARACTER * written.length);
  try {
    return (parseDocuments(written, 'yaml', { onRepeatedKey: () => undefined })[0]?.value ?? null) as Value;
  } catch (error) {
    if (error instanceof DocumentError) return undefined;
    throw error;
  }
}

function marshalYaml(value: Value): string {
  // The way through JSON text sorts the keys. Its indentation makes the length a fair measure of the YAML's.
  const json = jsonText(value, '\n', '  ');
  if (json.includes(`\n${'  '.repeat(MAX_NESTING)}`)) {
    throw new EvaluationError('limit', `a value for YAML is nested more than ${MAX_NESTING} levels deep`);
  }
  charge(200 + 2 * json.length);
  return toYaml(toPlainJson(parseJson(json) ?? null));
}

const OPTION_TYPES = { pretty: 'boolean', indent: 'string', prefix: 'string' };

function marshalWithOptions(value: Value, options: RegoObject): string | undefined {
  const given = entriesOf(options);
  if (given.some(([key, option]) => lookup(OPTION_TYPES, key) !== typeof option)) return undefined;
  if (!(lookup(options, 'pretty') ?? given.length > 0)) return jsonText(value);
  const prefix = (lookup(options, 'prefix') ?? '') as string;
  return prefix + jsonText(value, `\n${prefix}`, (lookup(options, 'indent') ?? '\t') as string);
}

export const documents: Library = {
  'json.marshal': builtin([any], (value) => jsonText(value)),
  'json.marshal_with_options': builtin([any, object], marshalWithOptions),
  'json.unmarshal': builtin([string], parseJson),
  'json.is_valid': validity(parseJson),
  'yaml.marshal': builtin([any], marshalYaml),
  'yaml.unmarshal': builtin([string], parseYaml),
  'yaml.is_valid': validity(parseYaml),
};
