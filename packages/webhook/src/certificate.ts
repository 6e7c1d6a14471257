import type { Settings } from './flags.ts';
import { watchCertificateFiles } from './server/index.ts';
import type { Logger, Metrics, ServingCertificate } from './server/index.ts';

/** Passes certificates from wherever they come to a server that can start only once there is one. */
export class CertificateFeed {
  #latest: ServingCertificate | undefined;
  #listener: ((certificate: ServingCertificate) => void) | undefined;

  readonly push = (certificate: ServingCertificate): void => {
    this.#latest = certificate;
    this.#listener?.(certificate);
  };

  first(): Promise<ServingCertificate> {
    return new Promise((resolve) => this.follow(resolve));
  }

  /** Calls `listener` with the latest certificate, unless that is `known`, and with each one after it. */
  follow(listener: (certificate: ServingCertificate) => void, known?: ServingCertificate): void {
    this.#listener = listener;
    if (this.#latest && this.#latest !== known) listener(this.#latest);
  }
}

/** Feeds from the files that the flags name, if they name any. */
export async function feedFromFiles(
  feed: CertificateFeed,
  { tlsCertFile: certFile, tlsPrivateKeyFile: keyFile }: Settings,
  log: Logger,
  metrics: Metrics,
): Promise<void> {
  if (certFile === undefined || keyFile === undefined) return;
  let isGood = true;
  await watchCertificateFiles({
    certFile,
    keyFile,
    onChange: feed.push,
    onProblem(problem) {
      isGood = problem === undefined;
      if (problem !== undefined) log.error(`keeping the last good certificate: ${problem}`);
    },
  });
  metrics.define({
    name: 'kube_usher_certificate_last_reload_successful',
    help: 'Whether the certificate files as they are now could be loaded. If not, the last good pair is served.',
    read: () => Number(isGood),
  });
}
