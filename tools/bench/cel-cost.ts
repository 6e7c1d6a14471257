// Measures how much CPU CEL's cost limits allow, for each family of operation. An argument selects rows by name.
import type { AdmissionRequest } from '@kube-usher/admission-types';
import { createActivation, createEnvironment, EvaluationError, setInterrupt } from '@kube-usher/cel';

const LIMIT = 1_000_000;
const MIB = 2 ** 20;

const times = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, index) => make(index));
const mapOf = (keys: readonly string[]): object => Object.fromEntries(keys.map((key) => [key, '']));
const numbers = (length: number): number[] => times(length, (index) => (index * 7919) % length);
const names = (length: number): string[] => numbers(length).map((index) => `name-${index}`);
/** V8 hashes strings of more than 16,383 characters by their length alone. */
const longKeys = (): string[] => times(180, (index) => 'k'.repeat(16_400) + String(1000 + index));
/** Text that gives an automaton a new state at nearly every character. */
const noise = (length: number): string =>
  times(length, (index) => (Math.sin(index) * 1e6 > Math.round(Math.sin(index) * 1e6) ? 'a' : 'b')).join('');

/** A name, an operation on `x`, and the value of `x`. The operation is repeated until the cost limit stops it. */
const CASES: readonly (readonly [string, string, () => unknown])[] = [
  ['loop: fields', 'x.all(c, c.a.b == 1)', () => times(50_000, () => ({ a: { b: 1 } }))],
  ['loop: product', 'x.all(a, x.exists(b, a == b))', () => names(5000)],
  ['loop: errors', 'x.exists(c, c.missing)', () => times(50_000, () => ({}))],
  ['loop: terms', `x.exists(c, ${times(200, (index) => `c == 'n${index}'`).join(' || ')})`, () => names(5000)],
  ['loop: wrong terms', `x.exists(c, ${times(20, () => 'c').join(' || ')})`, () => names(5000)],
  ['loop: map and filter', "x.map(c, [c]).filter(c, c[0] != '')", () => names(20_000)],
  ['loop: to a map', 'x.transformMap(i, c, c)', () => names(50_000)],
  ['map: size', 'size(x)', () => mapOf(names(200_000))],
  ['map: first key', 'x.exists(k, true)', () => mapOf(names(200_000))],
  ['map: numeric keys', 'size(x)', () => mapOf(numbers(200_000).map((index) => String(index * 9973)))],
  ['map: equality', 'x[0] == x[1]', () => times(2, () => mapOf(names(100_000)))],
  ['long keys: look up', 'x.keys.all(k, k in x.map)', () => ({ keys: longKeys(), map: mapOf(longKeys()) })],
  ['long keys: miss', "x.keys.exists(k, k + '!' in x.map)", () => ({ keys: longKeys(), map: mapOf(longKeys()) })],
  ['long keys: build', 'x.transformMapEntry(i, k, {k: i})', longKeys],
  ['long keys: equality', 'x[0] == x[1]', () => times(2, () => mapOf(longKeys()))],
  ['long keys: one key', 'x.key in x.map', () => ({ key: 'k'.repeat(MIB), map: { ['k'.repeat(MIB)]: 1 } })],
  ['long keys: query', 'url(x).getQuery()', () => `/?${longKeys().slice(0, 80).join('&')}`],
  ['list: equality', 'x[0] == x[1]', () => times(2, () => times(100_000, () => ({ a: [1] })))],
  ['list: in', '-1 in x', () => numbers(400_000)],
  ['list: join lists', 'x + x', () => numbers(400_000)],
  ['list: sort', 'x.sort()', () => names(20_000)],
  ['list: sort numbers', 'x.sortBy(n, n)', () => numbers(40_000)],
  ['list: distinct', 'x.distinct()', () => names(1200)],
  ['list: sets', 'sets.equivalent(x, x)', () => names(600)],
  ['list: sets of maps', 'sets.contains(x, x)', () => names(400).map((name) => ({ name }))],
  ['list: sum', 'x.sum()', () => numbers(400_000)],
  ['list: flatten', 'x.flatten()', () => times(300_000, () => [1])],
  ['list: range', 'lists.range(x)', () => 400_000],
  ['regex: name', "x.all(s, s.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$'))", () => names(20_000)],
  ['regex: long text', "x.matches('^[ab]*$')", () => noise(3 * MIB)],
  ['regex: short pattern', String.raw`x.matches('\\bc')`, () => `${noise(3 * MIB)}c`],
  ['regex: many states', "x.matches('a[ab]{20}[cd]')", () => noise(2 * MIB)],
  ['regex: repeats', "x.matches('[ab]{200}[cd]$')", () => noise(500_000)],
  ['regex: find', "x.find('[ab]*c?')", () => noise(3 * MIB)],
  ['regex: findAll', "x.findAll('a')", () => noise(MIB)],
  ['regex: findAll again', "x.findAll('a.*z|a')", () => 'a'.repeat(100_000)],
  ['regex: new patterns', "x.exists(p, '-'.matches(p))", () => times(5000, (index) => `(?i)\\pL${index}`)],
  ['regex: folded ranges', "x.exists(p, '-'.matches(p))", () => times(5000, (index) => `(?i)[B-\\x{1e900}]${index}`)],
  ['regex: long pattern', "'-'.matches(x)", () => '(a|bc)'.repeat(8000)],
  ['regex: large program', "'-'.matches(x)", () => `(${'.'.repeat(190)}){1000}`],
  ['string: size', 'size(x)', () => '\u0100'.repeat(MIB)],
  ['string: astral', 'size(x)', () => '😀'.repeat(700_000)],
  ['string: contains', "x.contains('ab')", () => 'a'.repeat(3 * MIB)],
  [
    'string: contains long',
    'x[0].contains(x[1])',
    () => ['a'.repeat(50_000), `${'a'.repeat(500)}b${'a'.repeat(5000)}`],
  ],
  ['string: lastIndexOf', 'x[0].lastIndexOf(x[1])', () => ['a'.repeat(500_000), `${'a'.repeat(500)}b`]],
  ['string: split', "x.split('a')", () => 'a'.repeat(3 * MIB)],
  ['string: characters', "x.split('')", () => '\u0100'.repeat(MIB)],
  ['string: replace', "x.replace('a', 'b')", () => 'a'.repeat(3 * MIB)],
  ['string: join', 'x.join()', () => times(700_000, () => '')],
  ['string: case', 'x.upperAscii()', () => 'aé'.repeat(MIB)],
  ['string: trim', 'x.trim()', () => ' '.repeat(3 * MIB)],
  ['string: quote', 'strings.quote(x)', () => '\n'.repeat(1.5 * MIB)],
  ['string: order', 'x[0] < x[1]', () => times(2, () => 'a'.repeat(MIB))],
  ['string: format', "'%s'.format([x])", () => names(50_000)],
  ['string: format controls', "'%s'.format([[x]])", () => '\x01'.repeat(500_000)],
  ['string: format doubles', "'%f'.format([x])", () => 1.7e308],
  ['string: format percents', 'x.format([])', () => '%%'.repeat(490_000)],
  ['parse: quantity', "quantity(x).isLessThan(quantity('1'))", () => '1.5Gi'],
  ['parse: huge quantity', 'quantity(x).asApproximateFloat()', () => '1e999'],
  ['parse: no quantity', 'isQuantity(x)', () => '!'],
  ['parse: address', 'ip(x).isGlobalUnicast()', () => '2001:db8::1'],
  ['parse: network', 'cidr(x).masked()', () => '2001:db8::1/64'],
  ['parse: time', 'string(timestamp(x))', () => '2025-01-01T00:00:00Z'],
  ['parse: zone', 'timestamp(0).getHours(x)', () => 'Europe/Paris'],
  ['parse: no zone', 'timestamp(0).getHours(x)', () => 'Nowhere'],
  ['parse: duration', 'duration(x)', () => '1s'.repeat(500_000)],
  ['parse: url', 'url(x)', () => `/${'é'.repeat(90_000)}`],
  ['parse: short url', 'url(x).getQuery()', () => '/?a=b'],
  ['parse: semver', 'semver(x)', () => `1.0.0-${'1.'.repeat(500_000)}1`],
  ['parse: short semver', 'semver(x)', () => '1.0.0'],
  ['parse: int', 'int(x)', () => `${'0'.repeat(3 * MIB)}x`],
  ['parse: format', 'format.dns1123Subdomain().validate(x)', () => `${'a.'.repeat(500_000)}!`],
];

function cpuMs(): number {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

console.log('| Operation | CPU for 1,000,000 units, ms | Longest between interrupts, ms |\n| --- | --- | --- |');
for (const [name, operation, make] of CASES.filter(([name]) => new RegExp(process.argv[2] ?? '').test(name))) {
  const object: unknown = JSON.parse(JSON.stringify({ x: make(), rounds: times(1000, () => 0) }));
  const { evaluate } = createEnvironment().compile(
    `[object.x].exists(x, object.rounds.exists(i, object.rounds.exists(j, dyn(${operation}) == null)))`,
    'bool',
  );
  const start = cpuMs();
  let [last, longest] = [start, 0];
  const check = (): void => {
    const now = cpuMs();
    [last, longest] = [now, Math.max(longest, now - last)];
    if (now - start > 1500) throw new EvaluationError('given up');
  };
  setInterrupt(check);
  let note = '';
  try {
    evaluate(createActivation({ object } as AdmissionRequest, LIMIT));
  } catch (error) {
    if (!(error instanceof EvaluationError)) throw error;
    if (!error.message.includes('cost limit')) note = ` (${error.message})`;
  }
  const end = cpuMs();
  console.log(`| ${name} | ${(end - start).toFixed(0)}${note} | ${Math.max(longest, end - last).toFixed(0)} |`);
}
