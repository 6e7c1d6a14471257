import { ApiError } from './api.ts';
import { ServiceWait } from './service-wait.ts';

const clientConfig = { service: { name: 'a', namespace: 'b' }, caBundle: 'CA' };
const slices = (...states) => ({
  items: [{ endpoints: null }, { endpoints: states.map((ready) => ({ conditions: { ready } })) }],
});
const forbidden = () => Promise.reject(new ApiError(403, 'forbidden'));
const fresh = () => [{ clientConfig }];

/** The first second at which the rules may be written. Both functions take the present one. */
async function endOf(list, entries) {
  let second = 0;
  const wait = new ServiceWait({ call: async () => list(second) }, () => second * 1000);
  while (second < 100 && !(await wait.isOver(entries(second)))) second++;
  // Rules that are wiped later are repaired at once.
  expect(await wait.isOver(fresh())).toBe(true);
  return second;
}

test.each([
  ['3 s after an endpoint is ready', 8, (second) => slices(false, second >= 5), fresh],
  ['after 30 s if none ever is', 30, () => slices(false), fresh],
  ['after 10 s without the right to look', 10, forbidden, fresh],
  ['at once for a URL', 0, () => slices(), () => [{ clientConfig: { url: 'https://a.example' } }]],
  ['at once if any entry has a rule', 0, () => slices(), () => [{ clientConfig }, { clientConfig, rules: [{}] }]],
  [
    '3 s after the caBundle is there',
    10,
    () => slices(true),
    (second) => [{ clientConfig: second < 7 ? { service: clientConfig.service } : clientConfig }],
  ],
])('the wait ends %s', async (_, second, list, entries) => expect(await endOf(list, entries)).toBe(second));
