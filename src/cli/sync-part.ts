import { withClient } from '../kube/session.js';
import { runDiff } from '../reconcile/diff.js';
import type { SourceOptions } from '../reconcile/read/sources.js';
import { runReconcile } from '../reconcile/reconcile.js';
import type { Report } from '../results.js';
import { untilAborted } from '../timing.js';
import type { Invocation } from './define.js';
import { parseFlags, passOptions, toggle } from './options.js';
import { stopSignal } from './signals.js';

/** Runs a pass over the secrets alone, or over the custom resources alone. */
export async function syncPart(invocation: Invocation, scope: SourceOptions): Promise<Report> {
  const { dryRun } = parseFlags(invocation, { dryRun: toggle });
  const options = { ...passOptions(invocation), ...scope, signal: stopSignal() };
  if (!dryRun) return runReconcile(options);
  return withClient(options, async (client) => (await untilAborted(runDiff(client, options), options.signal)).report);
}
