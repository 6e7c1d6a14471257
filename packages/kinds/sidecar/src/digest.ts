import { hash } from 'node:crypto';

export { canonicalJson as canonical } from '@kube-usher/admission-types';

/** 96 bits of SHA-256. It tells versions apart, and proves nothing: anyone can write a status. */
export function digest(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, 16);
}

/** 32 bits of FNV-1a, for short texts, where a call into OpenSSL would cost more than the hashing. */
export function checksum(text: string): string {
  let sum = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) sum = Math.imul(sum ^ text.charCodeAt(at), 0x01000193);
  return (sum >>> 0).toString(36);
}
