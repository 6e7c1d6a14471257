import type { Callee } from '../analysis/expressions.ts';
import type { RuleNode } from '../analysis/rule-tree.ts';
import type { Location } from '../source.ts';
import type { Value } from '../values/value.ts';
import type { IndexState } from './indexes.ts';

/** The variables of one run of a rule, by slot. Some slots hold what the rule has collected so far. */
export type Frame = unknown[];

export type PrintListener = (message: string, location: Location) => void;

/** What stands in for a function: a fixed result, or another function. */
export type Replacement = { readonly result: Value } | { readonly callee: Callee };

/** The documents that rules see, and what has been computed from them. Each `with` makes a new context. */
export interface Context {
  readonly input: Value | undefined;
  readonly data: Value | undefined;
  /** The nodes whose rules `with` has replaced by the part of `data` at the same path. */
  readonly hidden: ReadonlySet<RuleNode> | undefined;
  readonly replacements: ReadonlyMap<Callee, Replacement> | undefined;
  readonly onPrint: PrintListener | undefined;
  /** The values of rules by their id, each in a list of one so that an undefined value is remembered too. */
  readonly cache: ([Value | undefined] | undefined)[];
  readonly indexes: IndexState[];
  /** Indexes that outlive the evaluation, if the caller has said that `data` is unchanged. */
  readonly lastingIndexes: IndexState[] | undefined;
}

export type Getter = (frame: Frame, context: Context) => Value | undefined;

/** Runs the rest of a body for each solution. It returns true to stop the search. */
export type Step = (frame: Frame, context: Context) => boolean;

/** Puts one operation in front of the rest of a body. */
export type Link = (next: Step) => Step;
