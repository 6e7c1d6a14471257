import { pino, type DestinationStream } from 'pino';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export interface LogMethod {
  (message: string): void;
  /** An `err` field is written as its message and stack alone. */
  (fields: object, message: string): void;
}

export type Logger = Readonly<Record<LogLevel, LogMethod>>;

/** One JSON object a line, on standard output unless `destination` says otherwise. */
export function createLogger(name: string, level: LogLevel = 'info', destination?: DestinationStream): Logger {
  return pino(
    {
      level,
      base: { name },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      // Pino's own serializer copies every field of an error, and libraries hang requests and credentials there.
      serializers: { err: (error: unknown) => ({ message: messageOf(error), stack: fieldOf(error, 'stack') }) },
    },
    destination,
  );
}

/** A logger that drops lines past a rate, since a fault that hits every review would spend the process on its log. */
export function limitRate(log: Logger, linesPerSecond: number): Logger {
  let second = 0;
  let count = 0;
  const limited =
    (level: LogLevel): LogMethod =>
    (first: object | string, message?: string) => {
      const now = Math.floor(performance.now() / 1000);
      count = now === second ? count + 1 : 1;
      second = now;
      if (count > linesPerSecond) return;
      if (typeof first === 'string') log[level](first);
      else log[level](first, message ?? '');
    };
  return { debug: limited('debug'), info: limited('info'), warn: limited('warn'), error: limited('error') };
}

/** The message of whatever was thrown. A thrown object is not printed, as it may be the one under review. */
export function messageOf(error: unknown): string {
  if (typeof error === 'string') return error;
  return fieldOf(error, 'message') ?? fieldOf(error, 'code') ?? 'an error with no message';
}

function fieldOf(error: unknown, field: string): string | undefined {
  const value = (error as Readonly<Record<string, unknown>> | null | undefined)?.[field];
  return typeof value === 'string' && value !== '' ? value : undefined;
}
