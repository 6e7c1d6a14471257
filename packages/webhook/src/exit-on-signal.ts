// Load this before anything else, as with `node --import @kube-usher/webhook/exit-on-signal main.ts`.
//
// The first process of a container gets only the signals that it has a handler for. Without one, a SIGTERM that comes
// while the imports load is lost, and the kubelet waits out the grace period.
for (const signal of ['SIGTERM', 'SIGINT'] as const) {
  process.on(signal, () => {
    // Once `runWebhook` listens too, it decides.
    if (process.listenerCount(signal) === 1) process.exit(0);
  });
}
