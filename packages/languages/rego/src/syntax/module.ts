import { quote } from '@kube-usher/admission-types';
import { CompileError } from '../errors.ts';
import type { RegoSource } from '../source.ts';
import { Cursor, FUTURE_KEYWORDS } from './cursor.ts';
import { parseName } from './names.ts';
import { parseRules } from './rules.ts';
import { parseOperand, parsePath } from './terms.ts';
import { MAX_NAME_LENGTH, tokenize } from './tokens.ts';
import { namePath, type Import, type Module, type RegoVersion, type Rule } from './tree.ts';

function parseNamePath(cursor: Cursor): string[] {
  const head = parseName(cursor);
  const path = namePath({ kind: 'ref', head, path: parsePath(cursor), at: head.at });
  if (!path || path.some((part) => part.length > MAX_NAME_LENGTH)) {
    throw new CompileError(`a path must be made of names of at most ${MAX_NAME_LENGTH} characters`, head.at);
  }
  return path;
}

/** Acts on an import that changes the syntax. False if there is no such import. */
function importSyntax(cursor: Cursor, name: string): boolean {
  const keywords = FUTURE_KEYWORDS.filter((word) => name === 'future.keywords' || name === `future.keywords.${word}`);
  for (const keyword of keywords) cursor.keywords.add(keyword);
  if (keywords.includes('every')) cursor.keywords.add('in');
  if (name === 'rego.v1') cursor.useV1();
  else if (name === 'future.keywords.not') cursor.hasNotBodies = true;
  else return keywords.length > 0;
  return true;
}

function parseImport(cursor: Cursor): Import | undefined {
  const at = cursor.next();
  const path = parseNamePath(cursor);
  if (path[0] === 'data' || path[0] === 'input') {
    return { at, path, alias: cursor.accept('as') ? parseName(cursor).name : (path.at(-1) as string) };
  }
  if (importSyntax(cursor, path.join('.'))) return undefined;
  const choices = 'data, input, future.keywords or rego.v1';
  throw new CompileError(`cannot import ${quote(path.join('.'))}: an import comes from ${choices}`, at);
}

export function parseModule(source: Required<RegoSource>, version: RegoVersion): Module {
  const cursor = new Cursor(tokenize(source), version, parseOperand);
  const at = cursor.peek();
  cursor.expect('package');
  const packagePath = parseNamePath(cursor);
  const imports: Import[] = [];
  const rules: Rule[] = [];
  while (cursor.peek().type !== 'end') {
    if (cursor.at('import')) {
      const imported = parseImport(cursor);
      if (imported) imports.push(imported);
    } else {
      for (const rule of parseRules(cursor)) rules.push(rule);
      // Rules without bodies may share a line.
      cursor.accept(';');
    }
  }
  return { at, packagePath, version: cursor.version, imports, rules };
}

/** The keys after `data` in a path such as `data.a["b"]`. */
export function parseQuery(query: string): string[] {
  const tokens = tokenize({ text: query, file: 'query', lineOffset: 0, columnOffset: 0 });
  const cursor = new Cursor(tokens, 'v0', parseOperand);
  const at = cursor.peek();
  const [root, ...path] = parseNamePath(cursor);
  if (root !== 'data' || cursor.peek().type !== 'end') throw new CompileError('expected a path such as data.a.b', at);
  return path;
}
