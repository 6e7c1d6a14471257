import { temporaryFolder } from '@kube-usher/testing';
import { document, usher, yamlOf } from './usher.fixture.ts';
import { barePod } from './workloads.fixture.ts';

test('two checks that fail with the same message are two findings', async () => {
  const validations = ['first', 'second'].map((name) => ({ name, expression: 'false', message: 'no' }));
  const folder = temporaryFolder({ 'c.yaml': yamlOf(document('Policy', 'p', { validations })) });
  const { code, out } = await usher(['audit', '-c', folder.path, '-f', '-'], {
    input: yamlOf(barePod('a', {}, 'shop')),
  });
  folder.remove();
  expect([code, out.match(/\b(?:first|second)\b/g)]).toEqual([1, expect.arrayContaining(['first', 'second'])]);
});
