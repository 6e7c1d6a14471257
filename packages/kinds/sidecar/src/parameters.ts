import { isObject, quote, toJson, type JsonObject } from '@kube-usher/admission-types';
import { API_GROUP, errorAt, suggest, type Path, type SourceDocument } from '@kube-usher/documents';
import { NO_ENTRIES } from '@kube-usher/template';
import { InjectionDenied } from './injection-denied.ts';
import {
  compileKeyCheck,
  compileReader,
  isAsWritten,
  QUOTE_IT,
  ValueError,
  type ReadScalar,
} from './parameter-types.ts';
import type { ParameterSpec } from './schema.ts';

type Annotations = Readonly<Record<string, unknown>> | undefined;

export interface ParameterSources {
  readonly pod: Annotations;
  readonly namespace: Annotations;
  readonly warn: (warning: string) => void;
  readonly explain?: (detail: string) => void;
}

export interface Parameters {
  readonly names: readonly string[];
  /** The Pod beats its namespace, which beats the default. Throws `InjectionDenied`. */
  resolve(sources: ParameterSources): JsonObject;
}

export interface ParameterDefinition {
  readonly name: string;
  readonly spec: ParameterSpec;
  /** Where it stands in its document. */
  readonly path: Path;
}

interface Parameter extends ParameterDefinition {
  readonly read: ReadScalar;
  readonly checkKey: (key: string) => void;
  readonly initial: unknown;
}

interface Setting {
  readonly parameter: Parameter;
  readonly source: 'pod' | 'namespace';
  readonly annotation: string;
  /** For an entry of a map. */
  readonly key: string | undefined;
  readonly text: string;
}

/** Each new length of a looped list costs a parse of the template, so a Pod's author gets no say past this. */
const MAX_ENTRIES = 1000;

/** The API server refuses a longer name of an annotation: a prefix of 253 characters, a slash, and 63 more. */
const MAX_NAME_LENGTH = 317;

/** Each costs a comparison with every parameter's name. */
const MAX_UNKNOWN = 20;

const PLACES = { pod: 'the Pod', namespace: 'its namespace' };

export function compileParameters(
  sidecar: string,
  definitions: readonly ParameterDefinition[],
  document: SourceDocument,
): Parameters {
  const prefix = `${sidecar}.${API_GROUP}/`;
  const parameters = new Map(
    definitions.map((definition) => [definition.name, compileParameter(definition, document)]),
  );
  const names = [...parameters.keys()];
  const defaults = Object.fromEntries([...parameters.values()].map(({ name, initial }) => [name, initial]));
  const required = definitions.filter(({ spec }) => spec.required);

  const settingsOf = (source: Setting['source'], sources: ParameterSources, settings: Map<string, Setting>): void => {
    const annotations = sources[source];
    let unknown = 0;
    for (const annotation in annotations) {
      if (!annotation.startsWith(prefix)) continue;
      if (annotation.length > MAX_NAME_LENGTH) {
        const cause = `has a name of more than ${MAX_NAME_LENGTH} characters`;
        throw new InjectionDenied('bad-parameter', `annotation ${quote(annotation)} on ${PLACES[source]} ${cause}`);
      }
      const [name = '', ...rest] = annotation.slice(prefix.length).split('.');
      const parameter = parameters.get(name);
      const text = annotations[annotation];
      if (!parameter) {
        if (++unknown > MAX_UNKNOWN) continue;
        sources.warn(`annotation ${annotation} on ${PLACES[source]} names no parameter; ${suggest(name, names)}`);
      } else if (text != null) {
        const key = rest.length > 0 ? rest.join('.') : undefined;
        settings.set(annotation, {
          parameter,
          source,
          annotation,
          key,
          text: typeof text === 'string' ? text : toJson(text),
        });
        if (settings.size > MAX_ENTRIES) {
          throw new InjectionDenied('bad-parameter', `sidecar ${sidecar} takes at most ${MAX_ENTRIES} annotations`);
        }
      }
    }
  };

  return {
    names,
    resolve(sources) {
      const settings = new Map<string, Setting>();
      settingsOf('namespace', sources, settings);
      settingsOf('pod', sources, settings);
      const values = settings.size === 0 ? defaults : applySettings(defaults, [...settings.values()]);

      for (const { name, spec } of required) {
        if (isPresent(values[name])) continue;
        const annotation = `${prefix}${name}${spec.type === 'map' ? '.<key>' : ''}`;
        const where = spec.setBy === 'pod' ? 'the Pod or its namespace' : "the Pod's namespace";
        throw new InjectionDenied(
          'bad-parameter',
          `sidecar ${sidecar} needs the annotation ${annotation} on ${where}${about(spec)}`,
        );
      }
      if (sources.explain)
        for (const name of names) sources.explain(describe(name, values[name], [...settings.values()]));
      return values;
    },
  };
}

function compileParameter(definition: ParameterDefinition, document: SourceDocument): Parameter {
  const { spec, path } = definition;
  const read = compileReader(spec, document, path);
  const checkKey = compileKeyCheck(spec, document, path);
  if (spec.required && spec.setBy === 'configuration' && spec.default === undefined) {
    throw errorAt(document, path, 'needs a default, since nothing else may set it');
  }
  try {
    if (isObject(spec.default)) Object.keys(spec.default).forEach(checkKey);
    return { ...definition, read, checkKey, initial: readDefault(spec, read) };
  } catch (error) {
    throw error instanceof ValueError ? errorAt(document, [...path, 'default'], error.message) : error;
  }
}

function readDefault({ type, default: given }: ParameterSpec, read: ReadScalar): unknown {
  const readValue = (value: unknown): unknown => {
    if (!isAsWritten(value, type)) throw new ValueError(`${type === 'string' ? '' : 'each entry '}${QUOTE_IT}`);
    return read(String(value));
  };
  if (type === 'map') {
    if (given !== undefined && !isObject(given)) throw new ValueError('must be a map');
    const entries = Object.entries(given ?? {}).map(([key, value]) => [key, readValue(value)] as const);
    return entries.length === 0 ? NO_ENTRIES : Object.fromEntries(entries);
  }
  if (type === 'list' && (given === undefined || typeof given === 'string')) return readList(given ?? '', read);
  if (type === 'list' && !isObject(given)) return [given].flat().map(readValue);
  if (typeof given === 'object') throw new ValueError(`must be a ${type}`);
  return given === undefined ? undefined : readValue(given);
}

function readList(text: string, read: ReadScalar): unknown[] {
  return text.split(',').flatMap((entry) => (entry.trim() === '' ? [] : read(entry.trim())));
}

function applySettings(defaults: JsonObject, settings: readonly Setting[]): JsonObject {
  const values = { ...defaults };
  const maps = new Map<string, Map<string, unknown>>();
  for (const setting of settings) {
    const { name, initial } = setting.parameter;
    const value = readSetting(setting);
    if (setting.key === undefined) values[name] = value;
    else maps.set(name, (maps.get(name) ?? new Map(Object.entries(initial as JsonObject))).set(setting.key, value));
  }
  for (const [name, entries] of maps)
    values[name] = Object.fromEntries([...entries].sort(([a], [b]) => (a < b ? -1 : 1)));
  return values;
}

function readSetting({ parameter: { spec, read, checkKey }, source, annotation, key, text }: Setting): unknown {
  const refuse = (cause: string): never => {
    throw new InjectionDenied('bad-parameter', `annotation ${annotation} on ${PLACES[source]} ${cause}`);
  };
  if (spec.setBy === 'configuration')
    refuse("is not allowed: the injector's configuration fixes this value. Remove it");
  if (spec.setBy === 'namespace' && source === 'pod')
    refuse('is not allowed: only the namespace may set it. Remove it');
  if (spec.type === 'map' && key === undefined) refuse(`sets a map, so it needs a key: ${annotation}.<key>`);
  if (spec.type !== 'map' && key !== undefined) refuse(`has a key, and the parameter is a ${spec.type}, not a map`);
  if (spec.type === 'list' && text.split(',', MAX_ENTRIES + 1).length > MAX_ENTRIES)
    refuse(`has more than ${MAX_ENTRIES} entries`);
  try {
    if (key !== undefined) checkKey(key);
    return spec.type === 'list' ? readList(text, read) : read(text);
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    return refuse(
      `is ${quote(text)}, and ${spec.type === 'list' ? 'each entry' : 'it'} ${error.message}${about(spec)}`,
    );
  }
}

function about({ description }: ParameterSpec): string {
  return description ? ` (${description})` : '';
}

function isPresent(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : value !== undefined && value !== '' && value !== NO_ENTRIES;
}

function describe(name: string, value: unknown, settings: readonly Setting[]): string {
  if (value === undefined) return `${name} is not set`;
  const places = new Set(settings.flatMap(({ parameter, source }) => (parameter.name === name ? PLACES[source] : [])));
  return `${name} = ${toJson(value)}, from ${places.size > 0 ? [...places].join(' and ') : 'its default'}`;
}
