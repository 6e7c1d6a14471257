import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { temporaryFolder, type TemporaryFolder } from '../files.ts';
import { startProcess, type RunningProcess } from '../process.ts';
import { run } from './run.ts';

/** A network namespace with no route out. Its processes and its folder go when this process ends, in whatever way. */
export interface Network {
  /** The address at which nodes and Pods reach the programs that `start` runs. */
  readonly address: string;
  /** For files that must not outlast the test. */
  readonly folder: TemporaryFolder;
  /** Starts a program inside. */
  start(command: string, args: readonly string[], options?: SpawnOptions): RunningProcess;
  /** Runs a program inside to its end, and resolves to what it printed. */
  run(command: string, args: readonly string[]): Promise<string>;
  /** Makes a port of the loopback inside answer on this machine's loopback too. */
  expose(port: number): Promise<void>;
  stop(): Promise<void>;
}

const ADDRESS = '10.250.0.1';

/** The device that a guest plugs into. */
export const TAP = 'tap0';

/** Needs root. */
export async function createNetwork(): Promise<Network> {
  const folder = temporaryFolder();
  // The keeper is TypeScript in the repository, and JavaScript in the packed package.
  const program = fileURLToPath(new URL(`network-keeper${extname(import.meta.url)}`, import.meta.url));
  // In a process group of its own, it outlives a Ctrl-C for long enough to remove the folder.
  const keeper = spawn('unshare', ['--net', process.execPath, program, folder.path], {
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const ended = new Promise<void>((resolve) => {
    for (const event of ['exit', 'error']) keeper.once(event, () => resolve());
  });
  const answer = async (): Promise<void> => {
    if (await Promise.race([once(keeper, 'message'), ended])) return;
    throw new Error('cannot keep a network namespace, which takes root and `unshare`');
  };

  const enter = `--net=/proc/${keeper.pid ?? 0}/ns/net`;
  const processes: RunningProcess[] = [];
  const network: Network = {
    address: ADDRESS,
    folder,
    start(command, args, options) {
      // With setpriv, the kernel kills the program when this process dies.
      const started = startProcess('setpriv', ['--pdeathsig=KILL', 'nsenter', enter, command, ...args], options);
      processes.push(started);
      return started;
    },
    run: (command, args) => run('nsenter', [enter, command, ...args]),
    async expose(port) {
      const server = createServer().listen(port, '127.0.0.1');
      await once(server, 'listening');
      keeper.send(port, server);
      await answer().finally(() => server.close());
    },
    async stop() {
      await Promise.all(processes.map((running) => running.stop()));
      if (keeper.connected) keeper.disconnect();
      await ended;
      folder.remove();
    },
  };

  try {
    await answer();
    await network.run('ip', ['link', 'set', 'lo', 'up']);
    await network.run('ip', ['tuntap', 'add', TAP, 'mode', 'tap']);
    await network.run('ip', ['address', 'add', `${ADDRESS}/24`, 'dev', TAP]);
    await network.run('ip', ['link', 'set', TAP, 'up']);
    return network;
  } catch (error) {
    await network.stop();
    throw error;
  }
}
