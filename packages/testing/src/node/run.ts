import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Runs a program to its end, and resolves to what it printed. An error has the command and its standard error. */
export async function run(command: string, args: readonly string[], cwd?: string): Promise<string> {
  const { stdout } = await promisify(execFile)(command, args, { cwd, maxBuffer: 1 << 26 });
  return stdout;
}
