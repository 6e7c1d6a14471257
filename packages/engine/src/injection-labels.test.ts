import { parseInjectionLabels } from './injection-labels.ts';

test('a key may have a prefix, and may come twice', () => {
  expect(parseInjectionLabels('istio.io/rev=1-2, istio.io/rev=b')).toEqual([
    { 'istio.io/rev': '1-2' },
    { 'istio.io/rev': 'b' },
  ]);
});

test.each(['', 'a', 'a=', 'a=b,', 'a!=b', 'a==b', 'a=b c=d'])('%j is refused', (text) => {
  expect(() => parseInjectionLabels(text)).toThrow('is not KEY=VALUE');
});
