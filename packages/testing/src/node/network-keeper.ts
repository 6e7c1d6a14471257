// The program that holds a network namespace open for `createNetwork`. Its argument is a folder to remove at the end.
import { rmSync } from 'node:fs';
import { connect, type Server } from 'node:net';

// A listening socket stays in the namespace where it was made, so those that the parent sends lead in from outside.
process.on('message', (port: number, server: Server) => {
  server.on('connection', (outside) => {
    const inside = connect({ host: '127.0.0.1', port, noDelay: true });
    outside.setNoDelay();
    outside.on('error', () => inside.destroy()).pipe(inside);
    inside.on('error', () => outside.destroy()).pipe(outside);
  });
  process.send?.('listening');
});

// The channel closes however the parent ends, even by SIGKILL.
process.on('disconnect', () => {
  const [, , folder] = process.argv;
  // The parent's other children may be writing their last files.
  if (folder) rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  process.exit();
});

process.send?.('ready');
