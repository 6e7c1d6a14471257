import type { Cursor } from './cursor.ts';
import type { Term } from './tree.ts';

export function parseName(cursor: Cursor): Term & { kind: 'name' } {
  // `contains` is also a builtin, and a keyword only after a rule's head.
  if (cursor.peek().type !== 'word' || (cursor.atKeyword() && !cursor.at('contains'))) cursor.unexpected('a name');
  const at = cursor.next();
  return { kind: 'name', name: at.text, at };
}
