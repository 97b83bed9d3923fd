import { UserError } from '../errors.js';
import type { SessionOptions } from '../kube/session.js';
import type { ReconcileOptions } from '../options.js';
import type { Report } from '../results.js';
import type { Invocation } from './define.js';
import { outputOf } from './options.js';
import { print } from './print/terminal.js';

type Options = ReconcileOptions & SessionOptions;

/** Runs `pass`, and with `--sync-secrets` a sync before it. A failed secret fails the report, and stops nothing. */
export async function afterSecrets(
  invocation: Invocation,
  options: Options,
  pass: (remaining: Options) => Promise<Report>,
): Promise<Report> {
  if (!invocation.flags.syncSecrets) return pass(options);
  const { output } = outputOf(invocation);
  if (output !== 'text' && output !== 'json') {
    throw new UserError(`-o ${output} cannot show secrets`, 'Use text or json, or leave out --sync-secrets.');
  }
  const started = performance.now();
  const { syncAndPrint } = await import('./commands/secrets.js');
  const secrets = await syncAndPrint(invocation, options);
  if (output === 'text') print(['']);
  const timeoutMs = options.timeoutMs && Math.max(1, Math.round(options.timeoutMs - (performance.now() - started)));
  const report = await pass({ ...options, timeoutMs });
  return { ...report, ok: report.ok && secrets.ok, secrets };
}
