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

/** The message of whatever was thrown. A thrown object is not printed, as it may be the one under review. */
export function messageOf(error: unknown): string {
  if (typeof error === 'string') return error;
  return fieldOf(error, 'message') ?? fieldOf(error, 'code') ?? 'an error with no message';
}

function fieldOf(error: unknown, field: string): string | undefined {
  const value = (error as Readonly<Record<string, unknown>> | null | undefined)?.[field];
  return typeof value === 'string' && value !== '' ? value : undefined;
}
