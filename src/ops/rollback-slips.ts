// What someone in a hurry gets wrong when they ask for a rollback.

import { didYouMean } from '../config/schema/explain.js';
import { UserError } from '../errors.js';
import type { Revision } from '../reconcile/revisions/history.js';

type Known = Pick<Revision, 'revision' | 'outcome'>;

/** `head` is the service's latest revision, and `folders` are the services of the tree. */
export function assertNoSlip(
  { service, to }: { readonly service: string; readonly to: number | undefined },
  head: Known | undefined,
  folders: readonly string[],
): void {
  const meant = head || folders.includes(service) ? undefined : didYouMean(service, folders);
  if (meant) throw new UserError(`There is no service ${service}`, `Did you mean ${meant}?`);
  if (head && head.revision === to) {
    throw new UserError(
      `${service} is at revision ${to} already`,
      `Give --to an earlier one. "aldente history ${service}" shows them.`,
    );
  }
}

export function warningAbout(service: string, { revision, outcome }: Known): string | undefined {
  if (outcome !== 'failed' && outcome !== 'rolled-back') return undefined;
  const fate = outcome === 'failed' ? 'failed' : 'was rolled back';
  return `Revision ${revision} of ${service} ${fate}. "aldente history ${service}" shows why, and which were healthy.`;
}
