// Reads the suites of a checkout of open-policy-agent/gatekeeper-library as Rego modules, input and data.
import { globSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { getField, isObject, type JsonObject } from '@kube-usher/admission-types';
import { parseDocuments } from '@kube-usher/documents';

export interface LibraryCase {
  readonly name: string;
  readonly input: JsonObject;
  readonly data: JsonObject;
}

export interface LibraryTemplate {
  readonly name: string;
  /** The libraries, and then the template's own module. */
  readonly modules: readonly string[];
  readonly query: string;
  readonly cases: readonly LibraryCase[];
}

interface Source {
  readonly rego: string;
  readonly libs?: string[];
}

interface Template {
  readonly spec: { readonly targets: [Partial<Source> & { readonly code?: { engine: string; source: Source }[] }] };
}

interface Suite {
  readonly tests: {
    template: string;
    constraint: string;
    cases: { name: string; object: string; inventory?: string[] }[];
  }[];
}

export interface Resource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata?: { readonly name?: string; readonly namespace?: string };
  readonly spec?: JsonObject;
  readonly request?: JsonObject;
}

function readAll(file: string): unknown[] {
  return parseDocuments(readFileSync(file, 'utf8'), file, { onRepeatedKey: () => undefined }).map(({ value }) => value);
}

function withDefaults(value: unknown, schema: unknown): unknown {
  const given = value ?? getField(schema, 'default');
  if (Array.isArray(given)) return given.map((item) => withDefaults(item, getField(schema, 'items')));
  const properties = getField(schema, 'properties');
  if (!isObject(given) || !isObject(properties)) return given;
  return {
    ...given,
    ...Object.fromEntries(Object.keys(properties).map((key) => [key, withDefaults(given[key], properties[key])])),
  };
}

function reviewOf(object: Resource): JsonObject {
  if (object.request) return { ...object.request, object: object.request.object ?? object.request.oldObject };
  const [version, group = ''] = object.apiVersion.split('/').reverse();
  return {
    kind: { group, version, kind: object.kind },
    name: object.metadata?.name,
    namespace: object.metadata?.namespace,
    object,
  };
}

export function inventoryOf(objects: readonly Resource[]): JsonObject {
  const inventory: JsonObject = {};
  for (const object of objects) {
    const { name = '', namespace } = object.metadata ?? {};
    const path = [...(namespace ? ['namespace', namespace] : ['cluster']), object.apiVersion, object.kind];
    path.reduce((parent, key) => (parent[key] ??= {}) as JsonObject, inventory)[name] = object;
  }
  return { inventory };
}

export function readLibrary(folder: string): LibraryTemplate[] {
  return globSync(join(folder, 'library/**/suite.yaml'))
    .sort()
    .map((file) => {
      const read = (name: string): unknown[] => readAll(join(dirname(file), name));
      const { tests } = readAll(file)[0] as Suite;
      const template = read(tests[0]?.template ?? '')[0] as Template;
      const [target] = template.spec.targets;
      const { rego = '', libs = [] } = target.code?.find(({ engine }) => engine === 'Rego')?.source ?? target;
      const schema = ['spec', 'crd', 'spec', 'validation', 'openAPIV3Schema'].reduce<unknown>(getField, template);
      const cases = tests.flatMap((test) =>
        test.cases.map(({ name, object, inventory = [] }) => {
          const parameters = withDefaults((read(test.constraint)[0] as Resource).spec?.parameters ?? {}, schema);
          const input = JSON.parse(
            JSON.stringify({ review: reviewOf(read(object)[0] as Resource), parameters }),
          ) as JsonObject;
          return { name, input, data: inventoryOf(inventory.flatMap(read) as Resource[]) };
        }),
      );
      const query = `data.${/^package (\S+)/m.exec(rego)?.[1] ?? ''}.violation`;
      return { name: basename(dirname(file)), modules: [...libs, rego], query, cases };
    });
}
