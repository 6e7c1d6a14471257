import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readLibrary } from '../../../../tools/bench/gatekeeper-library.ts';
import { compileRego } from './index.ts';
import { startOpa } from './opa.fixture.ts';
import { outsideFolder } from './outside.fixture.ts';

const folder = outsideFolder('GATEKEEPER_LIBRARY', 'a checkout of open-policy-agent/gatekeeper-library');

(folder ? describe : describe.skip)('gatekeeper-library', () => {
  test('its Rego unit tests pass', () => {
    const folders = new Set(globSync(join(folder, 'src/**/*_test.rego')).map(dirname));
    const results = [...folders].flatMap((parent) => {
      // `opa test` runs each of several tests with one name, so they get names of their own.
      let count = 0;
      const numbered = (file) => readFileSync(file, 'utf8').replace(/^test_\w+/gm, (name) => `${name}_${count++}`);
      const sources = globSync(join(parent, '*.rego')).map((file) => ({ file, text: numbered(file) }));
      const program = compileRego(sources, { version: 'v0' });
      return program.rules
        .filter(({ path, kind }) => path.at(-1).startsWith('test_') && kind === 'value')
        .map(({ path }) => `data.${path.join('.')}`)
        .map((name) => ({ name, value: program.evaluate(name) }));
    });
    process.stderr.write(`Ran ${results.length} unit tests of gatekeeper-library.\n`);
    expect(results.filter(({ value }) => value !== true)).toEqual([]);
    expect(results.length).toBeGreaterThan(1000);
  });

  test("its suites' cases give the violations that opa gives", async () => {
    const opa = await startOpa('v0');
    const counts = { cases: 0, violating: 0 };
    try {
      for (const { name, modules, query, cases } of readLibrary(folder)) {
        const program = compileRego(modules, { version: 'v0' });
        for (const { name: caseName, input, data } of cases) {
          const theirs = await opa.outcomeOf(modules, query.split('.').slice(1).join('/'), input, data);
          const value = program.evaluate(query, { input, data });
          expect({ name, caseName, value }).toEqual({ name, caseName, ...theirs });
          counts.cases++;
          if (value.length > 0) counts.violating++;
        }
      }
    } finally {
      await opa.stop();
    }
    process.stderr.write(
      `Compared ${counts.cases} cases of gatekeeper-library, ${counts.violating} with violations.\n`,
    );
    expect(counts.violating).toBeGreaterThan(100);
  });
});
