import { Environment, ParseError, type ASTNode } from '@marcbachmann/cel-js';
import type { Refuse } from './errors.ts';
import { LITERAL, readLiteral } from './literals.ts';
import type { Value } from './values.ts';

/** Kubernetes' own limit. */
const MAX_LENGTH = 100_000;
/** Twice Kubernetes' limit, since the two parsers count differently. */
const MAX_DEPTH = 500;

export interface Item {
  /** Written with a `?` in front. */
  readonly optional: boolean;
  readonly value: Node;
}

/** Operators are calls, named by their symbols. `at` is an offset into the text. */
export type Node = { readonly at: number } & (
  | { readonly is: 'literal'; readonly value: Value }
  | { readonly is: 'name'; readonly name: string }
  | { readonly is: 'field'; readonly operand: Node; readonly name: string; readonly optional: boolean }
  | { readonly is: 'index'; readonly operand: Node; readonly index: Node; readonly optional: boolean }
  | { readonly is: 'call'; readonly name: string; readonly target?: Node; readonly args: readonly Node[] }
  | { readonly is: 'list'; readonly items: readonly Item[] }
  | { readonly is: 'map'; readonly items: readonly (Item & { readonly key: Node })[] }
);
export type NodeOf<T extends Node['is']> = Extract<Node, { is: T }>;

interface Masked {
  readonly text: string;
  readonly literals: ReadonlyMap<number, string>;
  readonly optionalMarks: ReadonlySet<number>;
}

const TOKEN = new RegExp(`//[^\\n]*|(${LITERAL})|["'][^]*|\\w+|[=!<>]=|[^ \\t\\r\\n]`, 'g');
let parser: Environment | undefined;

export function parse(source: string, refuse: Refuse): Node {
  if (source.length > MAX_LENGTH) refuse(`the expression is longer than ${MAX_LENGTH} characters`, MAX_LENGTH);
  parser ??= new Environment({
    enableOptionalTypes: true,
    limits: { maxDepth: MAX_DEPTH, maxListElements: MAX_LENGTH, maxMapEntries: MAX_LENGTH },
  });
  const masked = mask(source);
  try {
    return convert(parser.parse(masked.text).ast, source, masked, refuse);
  } catch (error) {
    if (error instanceof ParseError) refuse(`syntax error (${error.summary})`, error.range?.start ?? 0);
    if ((error as Error).name === 'RangeError') refuse('the expression is nested too deeply', 0);
    throw error;
  }
}

/**
 * The library's dialect is not quite Kubernetes'. This hides the differences from it, with every token in its place,
 * and `convert` reads them back: literals, `[?x]` and `{?k: v}`, a leading dot, two names that it reserves, and `==`,
 * which in CEL binds as tightly as `<` and `in`.
 */
function mask(source: string): Masked {
  const literals = new Map<number, string>();
  const optionalMarks = new Set<number>();
  let previous = '(';
  const text = source.replace(TOKEN, (token: string, literal: string | undefined, at: number) => {
    if (token.startsWith('//') || token === '\f') return ' '.repeat(token.length);
    const before = previous;
    previous = token;
    if (literal !== undefined) {
      literals.set(at, literal);
      return '0'.padEnd(token.length);
    }
    if (token === '?' && '[{,'.includes(before)) {
      optionalMarks.add(at);
      return ' ';
    }
    if (token === '.' && (before === 'in' || !/[\w)\]}'".]$/.test(before))) return ' ';
    if (token === '==' || token === '!=') return '<=';
    return token === 'prototype' || token === '__proto__' ? '_'.repeat(token.length) : token;
  });
  return { text, literals, optionalMarks };
}

function convert(root: ASTNode, source: string, { text, literals, optionalMarks }: Masked, refuse: Refuse): Node {
  const isMarked = ({ start }: ASTNode): boolean => {
    for (let at = start - 1; /[\s(]/.test(text.charAt(at)); at--) if (optionalMarks.has(at)) return true;
    return false;
  };
  const literal = (written: string, at: number): Node => ({
    is: 'literal',
    at,
    value: readLiteral(written, (message) => refuse(message, at)),
  });
  const tokenAfter = ({ end }: ASTNode): number => end + text.slice(end).search(/[^\s)]/);

  const visit = (node: ASTNode, depth: number): Node => {
    const at = node.pos;
    if (depth > MAX_DEPTH) refuse('the expression is nested too deeply', at);
    const child = (inner: ASTNode): Node => visit(inner, depth + 1);
    switch (node.op) {
      case 'value': {
        const written = literals.get(at);
        return written === undefined ? { is: 'literal', at, value: node.args as Value } : literal(written, at);
      }
      case 'id':
        return { is: 'name', at, name: source.slice(at, node.end) };
      case '.':
      case '.?': {
        const name = source.slice(at, node.end);
        return { is: 'field', at, operand: child(node.args[0]), name, optional: node.op === '.?' };
      }
      case '[]':
      case '[?]': {
        const [operand, index] = node.args;
        return { is: 'index', at, operand: child(operand), index: child(index), optional: isMarked(index) };
      }
      case 'call':
        return { is: 'call', at, name: node.args[0], args: node.args[1].map(child) };
      case 'rcall': {
        const [name, target, args] = node.args;
        return { is: 'call', at: tokenAfter(target) + 1, name, target: child(target), args: args.map(child) };
      }
      case 'list':
        return { is: 'list', at, items: node.args.map((item) => ({ optional: isMarked(item), value: child(item) })) };
      case 'map': {
        const items = node.args.map(([key, to]) => ({ optional: isMarked(key), key: child(key), value: child(to) }));
        return { is: 'map', at, items };
      }
      case '!_':
        return { is: 'call', at, name: '!', args: [child(node.args)] };
      case '-_': {
        const written = node.args.op === 'value' ? literals.get(node.args.pos) : undefined;
        if (written !== undefined && /^[\d.]/.test(written)) return literal(`-${written}`, at);
        return { is: 'call', at, name: '-', args: [child(node.args)] };
      }
      case '&&':
      case '||': {
        // A chain becomes one call, so that its length does not count as depth.
        const terms: ASTNode[] = [];
        let rest: ASTNode = node;
        for (; rest.op === node.op; rest = rest.args[0]) terms.push(rest.args[1]);
        return { is: 'call', at, name: node.op, args: [...terms, rest].reverse().map(child) };
      }
      default: {
        const symbol = tokenAfter(node.args[0]);
        const name = node.op === '<=' ? source.slice(symbol, symbol + 2) : node.op;
        return { is: 'call', at: symbol, name, args: node.args.map(child) };
      }
    }
  };
  return visit(root, 0);
}
