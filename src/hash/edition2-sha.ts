import { hash } from 'node:crypto';
import stableStringify from 'fast-json-stable-stringify';

// The hashes of edition 2. Their form is frozen, since a change to it restarts every pod of every user.

/** Sixteen hex digits of the SHA-256 of the value's JSON, with its keys sorted. */
export function digest(value: unknown): string {
  return hash('sha256', stableStringify(value) ?? '').slice(0, 16);
}

/** A workload's config sha is made from its pod template. Any other object's is made from the whole object. */
export function edition2Sha(value: unknown): string {
  return `config${digest(value).slice(0, 12)}`;
}
