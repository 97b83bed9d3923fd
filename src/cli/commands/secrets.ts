import * as z from 'zod';
import type { SyncSecrets } from '../../daemon/secret-sync.js';
import { UserError } from '../../errors.js';
import { type SessionOptions, withClient } from '../../kube/session.js';
import type { Report } from '../../results.js';
import type { ProviderOptions } from '../../secrets/providers/provider.js';
import { setSecret } from '../../secrets/set.js';
import { type SyncOptions, syncSecrets } from '../../secrets/sync.js';
import { count } from '../../values.js';
import type { Handler, Invocation } from '../define.js';
import { outputOf, parseFlags, passOptions, sessionOptions, text, toggle, treeOptions } from '../options.js';
import { tally } from '../print/blocks.js';
import { logOutcome } from '../print/outcome.js';
import { logWarnings } from '../print/problems.js';
import { json, print, printable } from '../print/terminal.js';
import { blocksAsText } from '../print/text.js';
import { stopSignal } from '../signals.js';

export const sync: Handler = async (invocation) => {
  const scope = parseFlags(invocation, { namespace: text, onlyExtraNamespaces: toggle });
  const report = await syncAndPrint(invocation, { ...passOptions(invocation), ...scope, signal: stopSignal() });
  logWarnings(report);
  if (outputOf(invocation).output === 'json') print(json(report));
  return report.ok ? 0 : 1;
};

export const set: Handler = async (invocation) => {
  const [service = '', name = ''] = invocation.args;
  const { recipient, ...flags } = parseFlags(invocation, {
    provider: z.enum(['age', 'vault']).optional(),
    recipient: z.array(z.string()).optional(),
    dryRun: toggle,
  });
  if (process.stdin.isTTY) throw new UserError('A value typed here would show', 'Pipe it in, or redirect a file.');
  const options = { ...treeOptions(invocation), ...providerOptions(invocation), ...flags, ageRecipients: recipient };
  const result = await setSecret(process.stdin, { ...options, service, name });
  const { file, environment, provider, bytes, dryRun } = result;
  const line = `${dryRun ? 'Would write' : 'Wrote'} ${file}: ${count(bytes, 'byte')} for ${environment}, with ${provider}`;
  print(outputOf(invocation).output === 'json' ? json(result) : [printable(line)]);
  return 0;
};

/** Prints the text form. JSON is left to the caller, which may have more to put in the document. */
export async function syncAndPrint(
  invocation: Invocation,
  options: Omit<SyncOptions, 'env'> & SessionOptions,
): Promise<Report> {
  const { output, verbose } = outputOf(invocation);
  const { dryRun } = parseFlags(invocation, { dryRun: toggle });
  const report = await withClient(options, (client) =>
    syncSecrets(client, { ...options, ...providerOptions(invocation), dryRun }),
  );
  if (!dryRun) for (const secret of report.instances) logOutcome(secret);
  if (output === 'text') print(asText(report, verbose > 0));
  return report;
}

export function daemonSync(invocation: Invocation, options: Omit<SyncOptions, 'env'>): SyncSecrets {
  return async (client, selectors) => {
    const scope = { selectors, tolerateUnmatched: true };
    const report = await syncSecrets(client, { ...options, ...providerOptions(invocation), ...scope });
    for (const secret of report.instances) logOutcome(secret, false);
    return report.ok;
  };
}

function providerOptions(invocation: Invocation): ProviderOptions {
  const files = parseFlags(invocation, { ageIdentityFile: text, vaultTokenFile: text });
  return { ...files, requestTimeoutMs: sessionOptions(invocation).requestTimeoutMs, env: process.env };
}

function asText(report: Report, verbose: boolean): string[] {
  // With its writes, a rotation would be marked "no restart", which is true only until the next pass.
  const instances = report.instances.map((secret) => ({ ...secret, writes: [] }));
  return [
    ...blocksAsText({ instances }, { fields: report.dryRun || verbose, verbose, noun: 'secret' }),
    ...(report.stopped ? [`${printable(report.stopped)}. The next sync does what is left.`] : []),
    `${printable(report.cluster)} secrets: ${instances.length > 0 ? tally(report) : 'none in use'}`,
  ];
}
