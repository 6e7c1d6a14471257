// What the worst review of each shape costs to parse: the largest one that the limits let through, and one of 6 MiB.
// Each is parsed in a process of its own, with the images' flags.
import { parseReview, ReviewTooLargeError } from '@kube-usher/admission-types';
import { reviewFor, temporaryFolder } from '@kube-usher/testing';
import { execFileSync } from 'node:child_process';
import { nodeOptionsOf } from './servers.ts';
import { printTable } from './table.ts';

const BYTES = 6 * 2 ** 20;
const name = (at: number): string => `k${at.toString(36)}`;
const objectOf = (keys: number, fieldAt: (at: number) => string): string =>
  `{${Array.from({ length: keys }, (_, at) => fieldAt(at)).join()}}`;

/** Each gives one entry of a list or, where it starts with a key, of a map. */
const SHAPES: Record<string, (at: number) => string> = {
  containers: (at) => `{"name":"c${at}","image":"a","resources":{},"terminationMessagePath":"/dev/termination-log"}`,
  zeros: () => '0',
  fractions: () => '0.5',
  'empty objects': () => '{}',
  'short strings': (at) => `"${name(at)}"`,
  'longer strings': (at) => `"${name(at).padEnd(11, '-')}"`,
  'escaped quotes': () => `"${'\\"'.repeat(1000)}"`,
  'large integers': () => '9007199254740993',
  'one map': (at) => `"${name(at)}":0`,
  'keys of 16,000 characters': (at) => `"${name(at).padStart(16_000, 'a')}":0`,
  'keys of 190,000 characters': (at) => `"${name(at).padStart(190_000, 'a')}":0`,
  'keys that are numbers': () => '{"34":0}',
  'maps of 1 key': (at) => `{"${name(at)}":0}`,
  'maps of 10 keys': (at) => objectOf(10, (key) => `"${name(at * 10 + key)}":0`),
  'maps of 127 keys': (at) => objectOf(127, (key) => `"${name(at * 127 + key)}":0`),
  'like objects of 127 keys': () => objectOf(127, (key) => `"${name(key)}":0`),
  'like objects, after 1,600 others': (at) =>
    objectOf(4, (key) => `"${name(key > 0 ? key : 4 + Math.min(at, 1600 + (at % 2)))}":0`),
  'fields that become fractions': (at) =>
    objectOf(127, (key) => `"${name(key + (at >> 7))}":${key < at % 128 ? 0.5 : 0}`),
  'fields that become strings': (at) =>
    objectOf(127, (key) => `"${name(key + (at >> 7))}":${key < at % 128 ? '""' : 0}`),
};

/** A large integer makes the parser visit every value once more. */
function reviewOf(entries: readonly string[]): string {
  const data = /^"\w+":/.test(entries[0] ?? '') ? `{${entries.join()}}` : `[${entries.join()}]`;
  const frame = JSON.stringify(reviewFor({ apiVersion: 'v1', kind: 'Pod', spec: 'HERE' }));
  return frame.replace('"HERE"', () => `[9007199254740993,${data}]`);
}

function isAccepted(text: string): boolean {
  try {
    parseReview(text);
    return true;
  } catch (error) {
    if (error instanceof ReviewTooLargeError) return false;
    throw error;
  }
}

const MEASURE = `
  import { parseReview } from '@kube-usher/admission-types';
  import { readFileSync, writeFileSync } from 'node:fs';
  const text = readFileSync(process.argv[1], 'utf8');
  writeFileSync('/proc/self/clear_refs', '5');
  const [memory, start] = [process.memoryUsage.rss(), process.cpuUsage()];
  try { parseReview(text); } catch {}
  const { user, system } = process.cpuUsage(start);
  const peak = /VmHWM:\\s*(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1] * 1024;
  console.log(Math.round((user + system) / 1000), 'ms,', Math.round((peak - memory) / 2 ** 20), 'MiB');`;

const folder = temporaryFolder();
function costOf(text: string): string {
  const args = ['-c', '0', process.execPath, '--input-type=module', '--eval', MEASURE, folder.write('review', text)];
  return execFileSync('taskset', args, {
    encoding: 'utf8',
    env: { ...process.env, NODE_OPTIONS: nodeOptionsOf('validator') },
  }).trim();
}

try {
  printTable(
    Object.entries(SHAPES).map(([shape, entryAt]) => {
      const entries: string[] = [];
      for (let bytes = 0; bytes < BYTES; bytes += (entries.at(-1)?.length ?? 0) + 1)
        entries.push(entryAt(entries.length));
      const whole = reviewOf(entries);
      if (isAccepted(whole)) return { Shape: shape, Entries: entries.length, Parsed: costOf(whole), Refused: '' };
      let [accepted, refused] = [0, entries.length];
      while (refused - accepted > Math.max(1, accepted / 16)) {
        const count = (accepted + refused) >> 1;
        if (isAccepted(reviewOf(entries.slice(0, count)))) accepted = count;
        else refused = count;
      }
      const largest = reviewOf(entries.slice(0, accepted));
      return { Shape: shape, Entries: accepted, Parsed: costOf(largest), Refused: costOf(whole) };
    }),
  );
} finally {
  folder.remove();
}
