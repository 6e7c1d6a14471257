import { createAuthority, issueCertificate } from '@kube-usher/cluster';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export interface TemporaryFolder {
  readonly path: string;
  /** Writes a file, with any folders that it needs, and returns its path. */
  write(name: string, content: string | Uint8Array): string;
  remove(): void;
}

export function temporaryFolder(
  files: Readonly<Record<string, string | Uint8Array>> = {},
  parent = tmpdir(),
): TemporaryFolder {
  const path = mkdtempSync(join(parent, 'kube-usher-'));
  const folder: TemporaryFolder = {
    path,
    write(name, content) {
      const file = join(path, name);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content);
      return file;
    },
    remove: () => rmSync(path, { recursive: true, force: true }),
  };
  for (const [name, content] of Object.entries(files)) folder.write(name, content);
  return folder;
}

export interface TestCertificate {
  /** The authority that signed it, in PEM. */
  readonly ca: string;
  readonly caFile: string;
  readonly certFile: string;
  readonly keyFile: string;
}

/** Writes `ca.crt`, `tls.crt` and `tls.key`, valid for a day, for loopback and any further hosts. */
export async function writeCertificate(
  folder: TemporaryFolder,
  hosts: readonly string[] = [],
): Promise<TestCertificate> {
  const validity = { lifetimeMs: 24 * 60 * 60 * 1000 };
  const authority = await createAuthority('kube-usher test CA', validity);
  const { cert, key } = await issueCertificate(authority, ['localhost', '127.0.0.1', ...hosts], validity);
  return {
    ca: authority.cert,
    caFile: folder.write('ca.crt', authority.cert),
    certFile: folder.write('tls.crt', cert),
    keyFile: folder.write('tls.key', key),
  };
}
