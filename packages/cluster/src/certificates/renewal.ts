import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { BACKDATE_MS, createAuthority, issueCertificate, type KeyPair } from './issue.ts';

/** A serving certificate, and the authorities that its clients are to trust: its own, and any that are retiring. */
export interface Credentials extends KeyPair {
  readonly bundle: string;
}

export interface RenewalOptions {
  readonly hosts: readonly string[];
  readonly lifetimeMs: number;
  /** Authorities that clients trust now, in PEM. A server may still be using one, so a renewal keeps them for a while. */
  readonly trusted?: string;
  /** The time by the clients' clock, since it is they who judge a certificate's dates. */
  readonly now?: Date;
}

export interface Renewal {
  /** The very object that was given, when nothing is due. */
  readonly credentials: Credentials;
  /** The one authority that signed the certificate. */
  readonly authority: string;
  readonly issuedAt: Date;
  /** When to ask again. */
  readonly nextAt: Date;
}

/** How long an old authority stays trusted. Servers move on within seconds, unless they are cut off. */
const OVERLAP_MS = 60 * 60 * 1000;
const MAX_RETIRING = 8;

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/**
 * Brings credentials up to date. They are replaced when two thirds of their life is over, and when they are damaged,
 * not yet valid, or lack a host. Each certificate gets a new authority, whose key signs once and is never stored.
 *
 * What is due depends on the credentials' own dates, so servers with different settings do not undo each other's work.
 */
export async function renew(stored: Credentials | undefined, options: RenewalOptions): Promise<Renewal> {
  const { hosts, now = new Date() } = options;
  const found = stored && inspect(stored);
  if (!stored || !found || !hosts.every((host) => covers(found.leaf, host))) return replace(stored, options);
  if (!isValidAt(found.leaf, now) || !isValidAt(found.authority, now)) return replace(stored, options);

  const issuedAt = Date.parse(found.leaf.validFrom) + BACKDATE_MS;
  const lifetime = Date.parse(found.leaf.validTo) - issuedAt;
  const renewAt = issuedAt + (lifetime * 2) / 3;
  if (now.getTime() >= renewAt) return replace(stored, options);

  const authority = found.authority.toString();
  const retireAt = issuedAt + Math.min(OVERLAP_MS, lifetime / 2);
  const isRetiring = now.getTime() < retireAt;
  return {
    credentials: isRetiring || stored.bundle === authority ? stored : { ...stored, bundle: authority },
    authority,
    issuedAt: new Date(issuedAt),
    nextAt: new Date(isRetiring ? retireAt : renewAt),
  };
}

async function replace(stored: Credentials | undefined, options: RenewalOptions): Promise<Renewal> {
  const { hosts, lifetimeMs, trusted = '', now = new Date() } = options;
  // Certificates state whole seconds.
  const issuedAt = new Date(Math.floor(now.getTime() / 1000) * 1000);
  const validity = { lifetimeMs, now: issuedAt };
  const signer = await createAuthority(`kube-usher CA ${now.toISOString()}`, validity);
  const authority = new X509Certificate(signer.cert).toString();
  const retiring = certificatesIn(trusted + (stored?.bundle ?? ''))
    .filter((certificate) => isValidAt(certificate, now))
    .map(String);
  const bundle = [authority, ...[...new Set(retiring)].slice(0, MAX_RETIRING)].join('');
  return {
    credentials: { ...(await issueCertificate(signer, hosts, validity)), bundle },
    authority,
    issuedAt,
    nextAt: new Date(issuedAt.getTime() + Math.min(OVERLAP_MS, lifetimeMs / 2)),
  };
}

/** Undefined unless certificate, key and one of the authorities belong together. */
function inspect({
  cert,
  key,
  bundle,
}: Credentials): { leaf: X509Certificate; authority: X509Certificate } | undefined {
  try {
    const leaf = new X509Certificate(cert);
    const authority = certificatesIn(bundle).find(({ publicKey }) => leaf.verify(publicKey));
    return authority && leaf.checkPrivateKey(createPrivateKey(key)) ? { leaf, authority } : undefined;
  } catch {
    return undefined;
  }
}

function isValidAt({ validFrom, validTo }: X509Certificate, now: Date): boolean {
  return Date.parse(validFrom) <= now.getTime() && now.getTime() < Date.parse(validTo);
}

function covers(leaf: X509Certificate, host: string): boolean {
  return (isIP(host) ? leaf.checkIP(host) : leaf.checkHost(host, { subject: 'never' })) !== undefined;
}

function certificatesIn(pem: string): X509Certificate[] {
  return (pem.match(PEM_CERTIFICATE) ?? []).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}
