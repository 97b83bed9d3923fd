import type { Entry, Sealed } from './file.js';
import { AGE_PREFIX } from './providers/provider.js';

/** `unknown` is for a value of an earlier release whose header shows no other number of recipients. */
export type RecipientsState = 'current' | 'changed' | 'unknown';

export function normalRecipients(recipients: readonly string[]): string[] {
  return [...new Set(recipients)].sort();
}

/** `undefined` if the value is not age's, or no recipients are set. */
export function recipientsOfValue(
  { ciphertext, recipients }: Sealed,
  wanted: readonly string[] | undefined,
): RecipientsState | undefined {
  if (!wanted || !ciphertext.startsWith(AGE_PREFIX)) return undefined;
  if (!recipients) return [0, wanted.length].includes(countStanzas(ciphertext)) ? 'unknown' : 'changed';
  return normalRecipients(recipients).join() === normalRecipients(wanted).join() ? 'current' : 'changed';
}

/** The worst state among its values. */
export function recipientsOfEntry(entry: Entry, wanted: readonly string[] | undefined): RecipientsState | undefined {
  const states = Object.values(entry.values).map((sealed) => recipientsOfValue(sealed, wanted));
  return (['changed', 'unknown', 'current'] as const).find((state) => states.includes(state));
}

/** An age header has a line that starts with an arrow for each recipient, and ends at three dashes. */
function countStanzas(ciphertext: string): number {
  const [header = ''] = Buffer.from(ciphertext.slice(AGE_PREFIX.length), 'base64').toString('latin1').split('\n---', 1);
  return header.split('\n').filter((line) => line.startsWith('-> ')).length;
}
