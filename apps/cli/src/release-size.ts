// Whether a configuration fits the places in which an install stores it. The ConfigMap itself is the roomiest of them.
import { gzipSync } from 'node:zlib';

export interface ConfigValues {
  readonly files: Readonly<Record<string, string>>;
  readonly binaryFiles: Readonly<Record<string, string>>;
}

export interface Install {
  /** How many apps get the configuration. */
  readonly apps: number;
  readonly isServerSide: boolean;
}

const KIB = 1024;
/** Helm keeps a release in a Secret of 1 MiB, compressed and then in base64. The chart and its other objects get 68 KiB. */
const RELEASE_BYTES = 700 * KIB;
/** An app's ConfigMaps in the upgrade that mends a stalled rollout: the serving one, the stalled one and the new one. */
const GENERATIONS = 3;
/** A client-side apply copies each object into an annotation, and an object's annotations can have 256 KiB. */
const APPLIED_BYTES = 240 * KIB;
/** A file in a subfolder has a hash in its key, and an entry in the Deployment that names both key and path. */
const PER_FILE = { compressed: 16, applied: 32 };

/** Undefined if it fits. */
export function whyTooLarge(config: ConfigValues, { apps, isServerSide }: Install): string | undefined {
  const paths = [...Object.keys(config.files), ...Object.keys(config.binaryFiles)];
  const json = JSON.stringify(config).replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
  const inKiB = (bytes: number): string => `${Math.ceil(bytes / KIB)} KiB`;

  // The release holds the values and each ConfigMap, too far apart for gzip to see that they are alike.
  const limit = RELEASE_BYTES / (1 + apps * GENERATIONS);
  const compressed = gzipSync(JSON.stringify(json), { level: 9 }).length + paths.length * PER_FILE.compressed;
  if (compressed > limit) {
    const remedy = `${apps > 1 ? 'give it to one app with --app, ' : ''}use config.existingConfigMap, or mount its large files with extraVolumes`;
    return `it is ${inKiB(compressed)} compressed, and Helm's record of a release has room for ${inKiB(limit)}; ${remedy}`;
  }

  const applied = Buffer.byteLength(json) + Buffer.byteLength(paths.join('')) + paths.length * PER_FILE.applied;
  if (isServerSide || applied <= APPLIED_BYTES) return undefined;
  return `it is ${inKiB(applied)} as JSON, and a client-side kubectl apply has room for ${inKiB(APPLIED_BYTES)}; if Helm, Flux, Argo CD or a server-side apply installs the chart, add --server-side`;
}
