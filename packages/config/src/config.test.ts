import { eventually, mountConfigMap, temporaryFolder } from '@kube-usher/testing';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readlinkSync, renameSync, rmSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { LIMITS, readConfiguration, watchConfiguration } from './index.ts';
import { takeSnapshot } from './snapshot.ts';

const document = (name, more = '') => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\n${more}`;
const namesIn = ({ documents }) => documents.map(({ value }) => value.metadata.name);
const textOf = (configuration, name) =>
  Buffer.from(configuration.readFile(configuration.documents[0], name).bytes).toString();

let folder;
let stop;
beforeEach(() => void (folder = temporaryFolder()));
afterEach(() => {
  stop?.();
  folder.remove();
});

const BLANKS = [
  ['no bytes', ''],
  ['white space', ' \r\n\t\n'],
  ['NUL bytes', '\0'.repeat(4096)],
  ['a byte order mark', '\uFEFF'],
  ['a UTF-16 line end', Buffer.from('\uFEFF\r\n', 'utf16le')],
];

describe('readConfiguration', () => {
  test('lets its caller name an empty file, as long as another has documents', () => {
    const [named, empty] = [[], folder.write('a.yaml', '')];
    const read = () => readConfiguration(folder.path, ({ file }) => named.push(file));
    folder.write('b.yaml', '# Nothing yet.');
    expect(read).toThrow('a.yaml: it is empty');
    folder.write('c.yaml', document('c'));
    expect([namesIn(read()), named]).toEqual([['c'], [empty]]);
  });

  test.each(BLANKS)('refuses a named file with %s', (_, blank) => {
    folder.write('a.yaml', document('a'));
    folder.write('t.hbs', blank);
    expect(() => textOf(readConfiguration(folder.path), 't.hbs')).toThrow('t.hbs: it is empty');
  });

  test('reads subfolders in order of path, and leaves hidden entries and other files', () => {
    folder.write('b.yml', `${document('b1')}---\n# nothing\n---\n${document('b2')}`);
    folder.write('a/deep/z.JSON', JSON.stringify({ apiVersion: 'v1', kind: 'X', metadata: { name: 'z' } }));
    for (const name of ['.git/x.yaml', '.b.yaml.swp', 'README.md', 'proxy.yaml.hbs']) folder.write(name, '{{');
    expect(namesIn(readConfiguration(folder.path))).toEqual(['z', 'b1', 'b2']);
  });

  test('a template that is named as a document is told so', () => {
    folder.write('proxy.yaml', 'args:\n  - a\n  {{#if params.debug}}\n  - b\n  {{/if}}\n');
    expect(() => readConfiguration(folder.path)).toThrow(/proxy.yaml:3: .*If this is a template, end its name in .hbs/);
  });

  test('reads one file, when given that', () => {
    expect(namesIn(readConfiguration(folder.write('policies.txt', document('a'))))).toEqual(['a']);
  });

  test('reads each file once, through links and loops', () => {
    folder.write('a.yaml', document('a'));
    symlinkSync('a.yaml', join(folder.path, 'again.yaml'));
    symlinkSync('.', join(folder.path, 'loop'));
    expect(namesIn(readConfiguration(folder.path))).toEqual(['a']);
  });

  test('reads a mounted ConfigMap once, under its visible names', () => {
    mountConfigMap(folder.path, { 'a.yaml': document('a'), 'sub/b.yaml': document('b'), 't.hbs': 'text' });
    const configuration = readConfiguration(folder.path);
    expect(configuration.documents.map(({ file }) => file)).toEqual([
      join(folder.path, 'a.yaml'),
      join(folder.path, 'sub/b.yaml'),
    ]);
    expect(textOf(configuration, 't.hbs')).toBe('text');
  });

  test('sees a whole ConfigMap between the swap and the update of the visible links', () => {
    mountConfigMap(folder.path, { 'old.yaml': document('old') });
    folder.write('..next/new.yaml', document('new'));
    symlinkSync('..next', join(folder.path, '..tmp'));
    renameSync(join(folder.path, '..tmp'), join(folder.path, '..data'));
    expect(namesIn(readConfiguration(folder.path))).toEqual(['new']);
  });

  test('never mixes two versions, while another process swaps them', async () => {
    const files = (name) => Object.fromEntries([...'abcdef'].map((file) => [`${file}.yaml`, document(name)]));
    mountConfigMap(folder.path, files('one'));
    for (const [file, text] of Object.entries(files('two'))) folder.write(`..two/${file}`, text);
    const script = `const fs = require('fs'); let n = 0; setTimeout(process.exit, 60000); setInterval(() => {
      fs.symlinkSync(process.argv[1 + (n++ % 2)], '..tmp'); fs.renameSync('..tmp', '..data'); }, 11);`;
    const versions = ['..two', readlinkSync(join(folder.path, '..data'))];
    const swapper = spawn(process.execPath, ['-e', script, ...versions], { cwd: folder.path });
    const seen = [];
    try {
      for (let changes = 0; changes < 40 && swapper.exitCode === null;) {
        try {
          const version = [...new Set(namesIn(readConfiguration(folder.path)))].join('+');
          if (version !== seen.at(-1)) changes = seen.push(version);
        } catch (error) {
          expect(error.message).toMatch(/keep changing/);
        }
        await new Promise(setImmediate);
      }
    } finally {
      if (swapper.kill()) await once(swapper, 'exit');
    }
    expect(new Set(seen)).toEqual(new Set(['one', 'two']));
  });

  test('notices a swap there and back, which could have come between two files', async () => {
    mountConfigMap(folder.path, { 'a.yaml': document('a') });
    folder.write('..other/a.yaml', document('b'));
    const versions = ['..other', readlinkSync(join(folder.path, '..data'))];
    const snapshot = takeSnapshot(folder.path);
    // A file system's clock may take some milliseconds to move.
    await eventually(() => {
      for (const version of versions) {
        symlinkSync(version, join(folder.path, '..tmp'));
        renameSync(join(folder.path, '..tmp'), join(folder.path, '..data'));
      }
      expect(snapshot.change()).toBeDefined();
    });
  });

  test('refuses to give a document the template of a later version', () => {
    mountConfigMap(folder.path, { 'a.yaml': document('a'), 't.hbs': 'one' });
    const configuration = readConfiguration(folder.path);
    mountConfigMap(folder.path, { 'a.yaml': document('b'), 't.hbs': 'two' });
    expect(() => textOf(configuration, 't.hbs')).toThrow('the folder changed while it was being read');
  });

  test.each([
    ['a byte order mark and CRLF', Buffer.from(`\uFEFF${document('é').replaceAll('\n', '\r\n')}`)],
    ['UTF-16LE', Buffer.from(`\uFEFF${document('é')}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\uFEFF${document('é')}`, 'utf16le').swap16()],
  ])('reads %s', (_, bytes) => {
    folder.write('a.yaml', bytes);
    expect(namesIn(readConfiguration(folder.path))).toEqual(['é']);
  });

  test('finds a named file beside its document, or by an absolute path', () => {
    folder.write('team/a.yaml', document('a'));
    folder.write('shared/t.hbs', 'relative');
    const configuration = readConfiguration(folder.path);
    expect(textOf(configuration, '../shared/t.hbs')).toBe('relative');
    expect(textOf(configuration, folder.write('p.wasm', 'absolute'))).toBe('absolute');
    expect(() => textOf(configuration, 'no.hbs')).toThrow(`${folder.path}/team/no.hbs: there is no such file`);
  });

  test('reports the mistakes of every file, with their lines', () => {
    folder.write('a.yaml', 'a: 1\na: 2\n');
    folder.write('b.yaml', '\n\nb: [\n');
    expect(() => readConfiguration(folder.path)).toThrow(/a\.yaml:2: .*\n.*b\.yaml:\d: /);
  });

  test.each([
    ['a missing folder', () => folder.remove(), /: there is no such file or folder$/],
    ['a dangling link', () => symlinkSync('gone', join(folder.path, 'a.yaml')), /a\.yaml: there is no such file/],
    ['a pipe', () => execFileSync('mkfifo', [join(folder.path, 'a.yaml')]), /a\.yaml: it is not a regular file/],
    ['Latin-1', () => folder.write('a.yaml', Buffer.from(document('é'), 'latin1')), /a\.yaml: it is not valid UTF-8/],
    [
      'an empty file',
      () => folder.write('a.yaml', ''),
      /a\.yaml: it is empty\. Restore it, delete it, or write a comment/,
    ],
    ['too much', () => truncateSync(folder.write('a.yaml', ''), LIMITS.documentBytes + 1), /larger than 16 MiB/],
  ])('names the cause for %s', (_, arrange, message) => {
    arrange();
    expect(() => readConfiguration(folder.path)).toThrow(message);
  });
});

describe('watchConfiguration', () => {
  async function watch(compile = namesIn) {
    const heard = { loads: [], digests: [], errors: [], discarded: [] };
    stop = await watchConfiguration(folder.path, {
      compile,
      pollMs: 20,
      onLoad: (value, digest) => heard.digests.push(digest) && heard.loads.push(value),
      onError: (error) => heard.errors.push(error.message),
      discard: (value) => heard.discarded.push(value),
    });
    return heard;
  }

  test('rejects when the folder is broken at the start', async () => {
    folder.write('a.yaml', 'kind: [');
    await expect(watch()).rejects.toThrow(/a\.yaml:1/);
  });

  test('follows added, changed and removed files, and gives equal files an equal digest', async () => {
    folder.write('a.yaml', document('a'));
    const { loads, digests } = await watch();
    folder.write('sub/b.yaml', document('b'));
    await eventually(() => expect(loads.at(-1)).toEqual(['a', 'b']));
    folder.write('sub/b.yaml', document('c'));
    await eventually(() => expect(loads.at(-1)).toEqual(['a', 'c']));
    rmSync(join(folder.path, 'sub'), { recursive: true });
    await eventually(() => expect(loads).toEqual([['a'], ['a', 'b'], ['a', 'c'], ['a']]));
    expect(new Set(digests).size).toBe(3);
  });

  test('reports a broken change once, and recovers', async () => {
    mountConfigMap(folder.path, { 'a.yaml': document('a') });
    const { loads, errors } = await watch();
    mountConfigMap(folder.path, { 'a.yaml': 'kind: [' });
    await eventually(() => expect(errors).toHaveLength(1));
    folder.remove();
    await eventually(() => expect(errors.at(-1)).toMatch('there is no such file or folder'));
    mountConfigMap(folder.path, { 'b.yaml': document('b') });
    await eventually(() => expect(loads).toEqual([['a'], ['b']]));
    expect(errors).toHaveLength(2);
  });

  test.each(BLANKS)('a key that is left with %s breaks each reload, until it has a comment', async (_, blank) => {
    mountConfigMap(folder.path, { 'a.yaml': document('a'), 'b.yaml': document('b') });
    const { loads, errors } = await watch();
    for (const [count, name] of ['b', 'c'].entries()) {
      mountConfigMap(folder.path, { 'a.yaml': blank, 'b.yaml': document(name) });
      await eventually(() => expect(errors).toHaveLength(count + 1));
      expect(errors[count]).toMatch(/a.yaml: it (had documents, and )?is empty/);
    }
    mountConfigMap(folder.path, { 'a.yaml': '# None.', 'b.yaml': document('c') });
    await eventually(() => expect(loads).toEqual([['a', 'b'], ['c']]));
  });

  test('a truncated file can be deleted', async () => {
    folder.write('a.yaml', document('a'));
    const file = folder.write('b.yaml', document('b'));
    const { loads, errors } = await watch();
    truncateSync(file);
    await eventually(() => expect(errors).toEqual([expect.stringContaining('b.yaml: it had documents')]));
    rmSync(file);
    await eventually(() => expect(loads).toEqual([['a', 'b'], ['a']]));
  });

  test('a folder may start with no file, but not lose its last', async () => {
    mountConfigMap(folder.path, {});
    const { loads, errors } = await watch();
    mountConfigMap(folder.path, { 'a.yaml': document('a') });
    await eventually(() => expect(loads).toEqual([[], ['a']]));
    mountConfigMap(folder.path, { 'README.md': 'text' });
    await eventually(() => expect(errors).toEqual([expect.stringContaining('has no file of them left')]));
    mountConfigMap(folder.path, { 'none.yaml': '# None.' });
    await eventually(() => expect(loads).toEqual([[], ['a'], []]));
  });

  test('a subfolder that is emptied breaks the reload, until it is deleted', async () => {
    folder.write('a.yaml', document('a'));
    const team = join(folder.path, 'team');
    mountConfigMap(team, { 'b.yaml': document('b') });
    const { loads, errors } = await watch();
    mountConfigMap(team, {});
    await eventually(() =>
      expect(errors).toEqual([expect.stringContaining(`${team}: it had documents, and is empty`)]),
    );
    rmSync(team, { recursive: true });
    await eventually(() => expect(loads).toEqual([['a', 'b'], ['a']]));
  });

  test('an empty file that never had documents is passed to each compile', async () => {
    folder.write('a.yaml', document('a'));
    const empty = folder.write('new.yaml', '');
    const { loads } = await watch((configuration, files) => [
      ...namesIn(configuration),
      ...files.map(({ file }) => file),
    ]);
    folder.write('a.yaml', document('b'));
    await eventually(() =>
      expect(loads).toEqual([
        ['a', empty],
        ['b', empty],
      ]),
    );
  });

  test('reloads when a named file changes, goes and comes back, even outside the folder', async () => {
    const outside = temporaryFolder();
    const file = outside.write('p.wasm', 'one');
    folder.write('a.yaml', document('a'));
    const { loads, errors } = await watch((configuration) => textOf(configuration, file));
    rmSync(file);
    await eventually(() => expect(errors).toEqual([`cannot read ${file}: there is no such file or folder`]));
    outside.write('p.wasm', 'two');
    await eventually(() => expect(loads).toEqual(['one', 'two']));
    stop();
    outside.remove();
  });

  test('discards a result whose files were swapped while it was compiled', async () => {
    mountConfigMap(folder.path, { 'a.yaml': document('one') });
    const { loads, discarded } = await watch(async (configuration) => {
      if (namesIn(configuration)[0] === 'one') mountConfigMap(folder.path, { 'a.yaml': document('two') });
      return namesIn(configuration);
    });
    expect({ loads, discarded }).toEqual({ loads: [['two']], discarded: [['one']] });
  });

  test('is not held up by a compile that never ends', async () => {
    folder.write('a.yaml', document('one'));
    const started = [];
    const { loads } = await watch((configuration) => {
      started.push(...namesIn(configuration));
      return started.at(-1) === 'stuck' ? new Promise(() => {}) : started.at(-1);
    });
    folder.write('a.yaml', document('stuck'));
    await eventually(() => expect(started).toContain('stuck'));
    folder.write('a.yaml', document('two'));
    await eventually(() => expect(loads).toEqual(['one', 'two']));
  });
});
