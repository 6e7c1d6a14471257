import type { Command } from 'commander';
import type { Terminal } from './terminal.ts';

/** Gives a command its flags, its example and its action. */
export type Define = (command: Command, terminal: Terminal) => void;
