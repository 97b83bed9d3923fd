import { hash } from 'node:crypto';
import stableStringify from 'fast-json-stable-stringify';

export interface StandaloneHashInput {
  /** The pod template, with no config sha label and no `PAASTA_SOA_CONFIGS_SHA`. */
  readonly template: object;
  /** Maps the name of each signature's ConfigMap to the signature, for every secret that pods use. */
  readonly signatures: Readonly<Record<string, string | null>>;
  readonly forceBounce: string | undefined;
}

/** The shape of the hashed document is frozen: a change to it restarts every pod of every user. */
export function standaloneSha({ template, signatures, forceBounce }: StandaloneHashInput): string {
  const text = stableStringify({ template, signatures, force_bounce: forceBounce ?? null });
  return `config${hash('sha256', text).slice(0, 10)}`;
}
