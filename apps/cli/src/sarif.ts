// SARIF 2.1.0, written one result at a time.
import type { SourceDocument } from '@kube-usher/documents';
import type { Guidance } from '@kube-usher/engine';
import { isAbsolute, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import manifest from '../package.json' with { type: 'json' };
import { jsonArray, type Sequence } from './formats.ts';
import type { Terminal } from './terminal.ts';

export interface SarifResult {
  readonly ruleId: string;
  readonly level: 'error' | 'warning' | 'note';
  readonly message: string;
  /** `namespace/Kind/name`. */
  readonly object: string;
  /** The object's manifest, or for an object in a cluster the document that it breaks. Code scanners need a file. */
  readonly source: SourceDocument | undefined;
}

export interface SarifRule extends Guidance {
  readonly id: string;
}

/** Code scanners rank by a score from 0 to 10, in bands that start at 9, 7, 4 and 0.1. */
const SCORES = { critical: '9.5', high: '8.0', medium: '5.5', low: '2.0', info: undefined };

export function sarifLog(terminal: Terminal, known: readonly SarifRule[]): Sequence<SarifResult> {
  const rules = [...new Map(known.map((rule) => [rule.id, rule])).values()].map(
    ({ id, description, severity, remedyUrl }) => ({
      id,
      shortDescription: { text: id },
      fullDescription: description && { text: escape(description) },
      helpUri: remedyUrl,
      properties: severity && { severity, 'security-severity': SCORES[severity] },
    }),
  );
  const tool = JSON.stringify({ driver: { name: 'usher', version: manifest.version, rules } });
  const head = `{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{"tool": ${tool}, "results": `;
  const results = jsonArray(terminal, head, '');
  return {
    add({ ruleId, level, message, object, source }) {
      const physicalLocation = source && {
        artifactLocation: { uri: uriOf(source.file) },
        region: { startLine: source.lineOf([]) },
      };
      return results.add({
        ruleId,
        level,
        message: { text: escape(`${object}: ${message}`) },
        locations: [{ physicalLocation, logicalLocations: [{ fullyQualifiedName: object, kind: 'resource' }] }],
      });
    },
    async end() {
      await results.end();
      const { notes, unjudged } = terminal.remarks();
      const notify = (level: string) => (text: string) => ({ level, message: { text: escape(text) } });
      const invocation = {
        executionSuccessful: unjudged.length === 0,
        toolExecutionNotifications: [...unjudged.map(notify('error')), ...notes.map(notify('note'))],
      };
      await terminal.write(`, "invocations": [${JSON.stringify(invocation)}]}]}\n`);
    },
  };
}

/** In a message, brackets make a link and braces a placeholder. */
function escape(text: string): string {
  return text.replace(/[\\[\]]/g, '\\$&').replace(/[{}]/g, '$&$&');
}

function uriOf(file: string): string {
  return isAbsolute(file) ? pathToFileURL(file).href : file.split(sep).map(encodeURIComponent).join('/');
}
