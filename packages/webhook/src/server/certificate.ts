import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import { messageOf } from './log.ts';

/** A certificate, with any chain, and its private key, both in PEM. */
export interface ServingCertificate {
  readonly cert: string;
  readonly key: string;
}

export interface CertificateFileOptions {
  readonly certFile: string;
  readonly keyFile: string;
  /** Hears of the first certificate, and of each good one after it. */
  readonly onChange: (certificate: ServingCertificate) => void;
  /** Hears once of each fault in the files, and `undefined` when they are good again. */
  readonly onProblem: (problem: string | undefined) => void;
}

/** Polling sees every way of replacing a file, a mounted Secret's swap of links included. */
const POLL_MS = 1000;

/** In seconds since 1970. */
export function validityOf({ cert }: ServingCertificate): { readonly from: number; readonly to: number } {
  const { validFrom, validTo } = new X509Certificate(cert);
  return { from: Date.parse(validFrom) / 1000, to: Date.parse(validTo) / 1000 };
}

/** Rejects if the files are of no use now. Resolves to the function that ends the watch. */
export async function watchCertificateFiles(options: CertificateFileOptions): Promise<() => void> {
  let current = await readCertificate(options);
  let problem: string | undefined;
  options.onChange(current);

  const report = (next: string | undefined): void => {
    if (next !== problem) options.onProblem((problem = next));
  };
  const timer = setInterval(() => {
    readCertificate(options, current)
      .then((next) => {
        if (next !== current) options.onChange((current = next));
        report(undefined);
      })
      .catch((error: unknown) => report(messageOf(error)));
  }, POLL_MS).unref();
  return () => clearInterval(timer);
}

async function readCertificate(
  { certFile, keyFile }: CertificateFileOptions,
  known?: ServingCertificate,
): Promise<ServingCertificate> {
  const [cert, key] = await Promise.all([readFile(certFile, 'utf8'), readFile(keyFile, 'utf8')]);
  if (known?.cert === cert && known.key === key) return known;

  const leaf = explained(`${certFile} holds no PEM certificate`, () => new X509Certificate(cert));
  const privateKey = explained(`${keyFile} holds no unencrypted PEM private key`, () => createPrivateKey(key));
  if (!leaf.checkPrivateKey(privateKey)) throw new Error(`the key in ${keyFile} does not belong to ${certFile}`);
  explained(`TLS cannot use the chain in ${certFile}`, () => createSecureContext({ cert, key }));
  return { cert, key };
}

function explained<T>(problem: string, parse: () => T): T {
  try {
    return parse();
  } catch (cause) {
    throw new Error(`${problem} (${messageOf(cause)})`, { cause });
  }
}
