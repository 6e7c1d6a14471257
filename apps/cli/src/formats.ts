import { toJson } from '@kube-usher/admission-types';
import { toYaml } from '@kube-usher/documents';
import type { Terminal } from './terminal.ts';

/** Writes a sequence of values as they come, so that none has to be kept. */
export interface Sequence<T = unknown> {
  add(value: T): Promise<void>;
  end(): Promise<void>;
}

/** `opening` and `closing` stand around the array. */
export function jsonArray(terminal: Terminal, opening = '', closing = '\n'): Sequence {
  let isEmpty = true;
  return {
    add(value) {
      const lead = isEmpty ? `${opening}[` : ',';
      isEmpty = false;
      return terminal.write(lead + toJson([value], 2).slice(1, -2));
    },
    end: () => terminal.write(`${isEmpty ? `${opening}[` : '\n'}]${closing}`),
  };
}

export function yamlStream(terminal: Terminal): Sequence {
  let count = 0;
  return {
    add: (value) => terminal.write((count++ > 0 ? '---\n' : '') + toYaml(value)),
    end: () => Promise.resolve(),
  };
}

/** A command's last line, which must not read as a clean result if something went unjudged. */
export function withUnjudged(summary: string, terminal: Terminal): string {
  const { length } = terminal.remarks().unjudged;
  return length === 0 ? summary : `${summary}; ${length} not judged`;
}

/** The lists that have entries, for JSON in which the others are left out. */
export function filled(lists: Readonly<Record<string, readonly string[]>>): Record<string, readonly string[]> {
  return Object.fromEntries(Object.entries(lists).filter(([, list]) => list.length > 0));
}
