/** A generator of numbers from 0 up to 1, which gives the same ones for the same seed. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
  };
}

const SCALARS = ['0', '1', '2', '80', '-3', '0.5', '"app"', '"web"', '"a"', '""', 'true', 'false', 'null'];
const READS = 'name off nothing ports labels containers absent half large ports[0] labels.app'.split(' ');
const COLLECTIONS = ['input.ports', 'input.labels', 'input.containers', 'data.stored.teams', 'data.stored.list'];
const UNARY = 'count sort max sum type_name is_string to_number object.keys json.marshal array.reverse abs'.split(' ');
const INFIX = '== != < >= + - * % | & in'.split(' ');

/** The rules of a module with a rule `p`. `id` hides types from OPA's type checker, which this package lacks. */
export function randomProgram(seed) {
  const random = seeded(seed);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const some = (most, make) => Array.from({ length: 1 + Math.floor(random() * most) }, make);
  const values = [];
  const collections = [...COLLECTIONS];
  const functions = ['id'];
  let count = 0;

  function term(names, depth) {
    const leaves = [() => pick(SCALARS), () => `input.${pick(READS)}`, () => pick([...values, '1'])];
    const variable = () => pick(names.length > 0 ? names : SCALARS);
    if (depth <= 0) return pick([...leaves, variable, variable, variable])();
    const inner = () => term(names, depth - 1 - Math.floor(random() * 2));
    const hidden = () => `id(${inner()})`;
    const comprehension = (open, head, close) => {
      const scope = [...names];
      const lines = body(scope, depth - 1);
      return `${open}${head(() => term(scope, 0))} | ${lines}${close}`;
    };
    return pick([
      variable,
      () => `[${some(3, inner).join(', ')}]`,
      () => `{${some(3, inner).join(', ')}}`,
      () => `{"a": ${inner()}, ${pick(['"b"', '1'])}: ${inner()}}`,
      () => `(${hidden()} ${pick(INFIX)} ${hidden()})`,
      () => `(${inner()} ${pick(['==', '!=', 'in'])} ${hidden()})`,
      () => `${pick(UNARY)}(${hidden()})`,
      () => `${pick(functions)}(${inner()})`,
      () => `id(${pick(collections)})[${inner()}]`,
      () => `sprintf("%v", [${inner()}])`,
      () => `$"<{${term(names, 0)}}>"`,
      () => `object.get(${hidden()}, "name", ${inner()})`,
      () => comprehension('[', (head) => head(), ']'),
      () => comprehension('{', (head) => head(), '}'),
      () => comprehension('{', (head) => `${head()}: ${head()}`, '}'),
    ])();
  }

  /** It adds the variables that it binds to `names`. */
  function body(names, depth) {
    const fresh = () => names[names.push(`v${count++}`) - 1];
    const value = () => term(names, depth);
    const domain = () => `id(${random() < 0.8 ? pick(collections) : value()})`;
    const binding = (source, write) => () => write(source());
    const line = () =>
      pick([
        binding(value, (right) => `${fresh()} := ${right}`),
        binding(domain, (right) => `some ${fresh()} in ${right}`),
        binding(domain, (right) => `some ${fresh()}, ${fresh()} in ${right}`),
        binding(domain, (right) => `${right}[${fresh()}] = ${fresh()}`),
        binding(domain, (right) => `${fresh()} := [${right}[_], id(${pick(collections)}[_])]`),
        binding(value, (right) => `[${fresh()}, 1] = [id(${right}), ${fresh()}]`),
        binding(value, (right) => `${fresh()} = [${fresh()}]; ${names.at(-1)} = ${right}`),
        binding(value, (right) => `${fresh()} := ${right} with input.${pick(['name', 'ports'])} as ${pick(SCALARS)}`),
        () => `id(${value()}) != ${value()}`,
        () => `not ${pick([...names, 'input.off', 'input.absent'].map((name) => `id(${name})`))} == ${value()}`,
        () => `not input.${pick(READS)} == ${value()}`,
        () => `not ${pick(functions)}(${value()})`,
        () => `every e${count} in ${pick(COLLECTIONS)} { id(e${count++}) != ${term(names, 0)} }`,
      ])();
    return some(3, line).join('; ');
  }

  const definition = (head, names = []) => {
    const lines = body(names, 2);
    return `${head(() => term(names, 1))} if { ${lines} }`;
  };
  const rules = ['id(x) := object.get({"x": x}, "x", 0)'];
  for (const name of ['q', 'r', 's']) {
    const kind = pick(['set', 'object', 'value', 'function']);
    if (kind === 'set') rules.push(...some(2, () => definition((value) => `${name} contains ${value()}`)));
    if (kind === 'object') rules.push(definition((value) => `${name}[id(${value()})] contains ${value()}`));
    if (kind === 'value') rules.push(`${definition((value) => `${name} := ${value()}`)} else := ${pick(SCALARS)}`);
    if (kind === 'function') rules.push(definition((value) => `${name}(x) := ${value()}`, ['x']));
    (kind === 'function' ? functions : kind === 'value' ? values : collections).push(name);
  }
  const results = some(4, () => definition((value) => `p contains json.marshal(${value()})`));
  return [...rules, ...results].join('\n');
}
