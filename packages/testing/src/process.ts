import { spawn, type SpawnOptions } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { eventually } from './wait.ts';

export interface RunningProcess {
  readonly pid: number | undefined;
  /** The end of what it has printed, on either stream. */
  output(): string;
  /** Resolves to its exit code, or to null when a signal ended it or it could not start. */
  readonly exited: Promise<number | null>;
  /** Waits until `check` stops throwing. Fails at once, with the output, if the process ends first. */
  until(check: () => unknown, timeoutMs?: number): Promise<void>;
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

const KEPT_OUTPUT = 256 * 1024;

/** Starts a program that ends, at the latest, when this process does. */
export function startProcess(command: string, args: readonly string[], options?: SpawnOptions): RunningProcess {
  const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  let ended = false;
  const keep = (text: string): void => void (output = (output + text).slice(-KEPT_OUTPUT));
  child.stdout.setEncoding('utf8').on('data', keep);
  child.stderr.setEncoding('utf8').on('data', keep);
  child.once('error', (error) => keep(error.message));

  const kill = (): void => void child.kill('SIGKILL');
  process.once('exit', kill);
  const exited = new Promise<number | null>((resolve) => {
    child.once('close', (code) => {
      ended = true;
      process.off('exit', kill);
      resolve(code !== null && code >= 0 ? code : null);
    });
  });

  return {
    pid: child.pid,
    output: () => output,
    exited,
    async until(check, timeoutMs = 90_000) {
      await eventually(() => (ended ? undefined : check()), timeoutMs);
      if (ended) throw new Error(`${command} ended before it was ready:\n${output.slice(-4000)}`);
    },
    stop(signal = 'SIGKILL') {
      child.kill(signal);
      return exited;
    },
  };
}

/**
 * A free loopback port, below the range from which the kernel gives ports to outgoing connections. No other call gets
 * it, in any process, while this one lives.
 */
export function freePort(): Promise<number> {
  return eventually(async () => {
    const port = randomInt(16_000, 32_000);
    // The TCP port stays open to anyone until its server starts, so the UDP port of that number serves as its lock.
    const lock = createSocket('udp4').unref();
    try {
      await once(lock.bind(port, '127.0.0.1'), 'listening');
      const server = createServer().listen(port, '127.0.0.1');
      await once(server, 'listening');
      await once(server.close(), 'close');
      return port;
    } catch (error) {
      lock.close();
      throw error;
    }
  });
}
