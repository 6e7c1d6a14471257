import type { KubernetesObject } from '@kube-usher/admission-types';
import { CommanderError } from 'commander';
import type { AnyDefinition, WebhookDefinition } from './definition.ts';
import { parseFlags } from './flags.ts';
import { createLogger, messageOf } from './server/index.ts';
import { startWebhook, type RunningWebhook } from './start.ts';

export type Program = Pick<NodeJS.Process, 'argv' | 'env' | 'stderr' | 'on' | 'exit'>;

/**
 * Runs a webhook as the whole of a program, and resolves when it is ready. The program exits with 0 after a drain,
 * with 1 if it cannot start, and with 2 for a mistake in its flags.
 */
export async function runWebhook<T = KubernetesObject, Flag extends string = never>(
  webhook: WebhookDefinition<T, Flag>,
  program: Program,
): Promise<void> {
  const definition = webhook as unknown as AnyDefinition;
  try {
    const settings = parseFlags(definition, program.argv.slice(2));
    const log = createLogger(definition.name, settings.logLevel);
    const state: { running?: RunningWebhook; isStopping?: boolean } = {};

    const stop = (signal: NodeJS.Signals): void => {
      // Someone at a terminal wants it over with; the kubelet wants no call to fail.
      const isByHand = signal === 'SIGINT';
      if (!state.running || (state.isStopping && isByHand)) return program.exit(0);
      if (state.isStopping) return;
      state.isStopping = true;
      log.info({ signal }, 'draining');
      void state.running.drain(isByHand ? 0 : settings.shutdownDelay).then(() => {
        log.info('stopped');
        program.exit(0);
      });
    };
    program.on('SIGTERM', stop).on('SIGINT', stop);
    // A promise that one handler forgot to await is no reason to fail every other review.
    program.on('unhandledRejection', (error) => log.error({ err: error }, 'a promise was rejected and not handled'));

    state.running = await startWebhook(definition, settings, program.env, log);
  } catch (error) {
    if (error instanceof CommanderError) program.exit(error.exitCode === 0 ? 0 : 2);
    const isBug = error instanceof TypeError || error instanceof ReferenceError;
    const report = `${definition.name} cannot start:\n${(isBug ? error.stack : undefined) ?? messageOf(error)}\n`;
    await new Promise((resolve) => program.stderr.write(report, resolve));
    program.exit(1);
  }
}
