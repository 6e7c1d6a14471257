import { compileTemplate, TemplateValueError } from './index.ts';

const MIB = 1024 * 1024;
const list = (length, entry: unknown = 1) => Array(length).fill(entry);
const text = (length) => 'a'.repeat(length);
const STEPS = 'past its limit of 1000000 steps';
const TEXT = 'makes a text of more than 3 MiB';

test.each([
  ['pieces', 'a: "{{#each v}}{{this}}{{/each}}"', list, 9990, 10_000, 'more than 10000 pieces'],
  ['text in loops', `a: "{{#each v}}${text(1024)}{{/each}}"`, list, 512, 513, 'more than 512 KiB of text'],
  ['loops over loops', 'a: "{{#each v}}{{#each @root.v}}{{/each}}{{/each}}"', list, 315, 316, STEPS],
  ['a helper in a loop', 'a: "{{#each v}}{{#if (contains @root.v 2)}}b{{/if}}{{/each}}"', list, 900, 1000, STEPS],
  [
    'a text in a loop',
    'a: "{{#each v.l}}{{@root.v.t}}{{/each}}"',
    (n) => ({ l: list(n), t: text(MIB - 10) }),
    3,
    4,
    '3 MiB',
  ],
  ['an object in a loop', 'a:\n{{#each v}}\n- {{@root.v}}\n{{/each}}', (n) => list(n, text(1000)), 55, 57, '3 MiB'],
  ['replace', 'a: {{replace v "a" v}}', text, 1770, 1775, TEXT],
  ['join', 'a: {{join v.l v.t}}', (n) => ({ l: list(n, ''), t: text(MIB - 10) }), 4, 5, TEXT],
  ['concat', 'a: {{concat v v v v}}', text, 0.74 * MIB, 0.76 * MIB, TEXT],
  ['split', 'a: {{lookup (split v "") 0}}', text, 900_000, 1_000_000, STEPS],
  ['json', 'a: {{json v}}', (n) => list(n, text(MIB - 10)), 2, 4, TEXT],
])('%s', (_name, source, valueOf, within, past, message) => {
  const template = compileTemplate(source, { type: 'any', variables: { v: 'object' } });
  const render = (size) => template.render({ v: valueOf(size) });
  expect(() => render(past)).toThrow(TemplateValueError);
  expect(() => render(past)).toThrow(message);
  expect(render(within).value).toHaveProperty('a');
});

test('long routes through a template that differ only at the end give their own results', () => {
  const source = 'a: "{{#each v}}{{#if this}}{{@index}}{{/if}}{{/each}}"';
  const template = compileTemplate(source, { type: 'any', variables: { v: 'object' } });
  const render = (...last) => template.render({ v: [...list(2000, false), ...last] }).value;
  expect([render(true, false), render(true, true)]).toEqual([{ a: '2000' }, { a: '20002001' }]);
});
