import { isUtf8 } from 'node:buffer';
import { UserError } from '../../errors.js';
import { formsOf, listSecrets } from '../../offline/secrets/list.js';
import type { SecretChoice } from '../../secrets/choose.js';
import { getSecret } from '../../secrets/get.js';
import { rekeySecrets } from '../../secrets/rekey.js';
import { setSecret } from '../../secrets/set.js';
import { count } from '../../values.js';
import type { Handler, Invocation } from '../define.js';
import { log } from '../log.js';
import { encryptOptions, outputOf, parseFlags, text, toggle, treeOptions } from '../options.js';
import { logOutcome, logProblems, logWarnings, omittedFromLog } from '../print/log-lines.js';
import { listAsText, logRekeyFailures, rekeyAsText } from '../print/secrets.js';
import { json, print, printable, printableLines } from '../print/terminal.js';
import { secretsAsText } from '../print/text.js';
import { syncPart } from '../sync-part.js';

export const sync: Handler = async (invocation) => {
  const { output, verbose } = outputOf(invocation);
  const scope = parseFlags(invocation, { namespace: text, onlyExtraNamespaces: toggle });
  const report = await syncPart(invocation, { ...scope, only: 'secrets' });
  logWarnings(report);
  if (!report.dryRun) for (const secret of report.instances) logOutcome(secret, omittedFromLog(invocation));
  print(output === 'json' ? json(report) : secretsAsText(report, verbose > 0));
  return report.ok ? 0 : 1;
};

export const set: Handler = async (invocation) => {
  if (process.stdin.isTTY) throw new UserError('A value typed here would show', 'Pipe it in, or redirect a file.');
  const choice = choiceOf(invocation);
  const flags = parseFlags(invocation, { dryRun: toggle });
  const forms = formsOf(choice);
  const result = await setSecret(process.stdin, { ...choice, ...encryptOptions(invocation), ...flags, forms });
  const { file, environment, provider, bytes, dryRun, warnings = [] } = result;
  for (const warning of warnings) log.warn({ file }, warning);
  const line = `${dryRun ? 'Would write' : 'Wrote'} ${file}: ${count(bytes, 'byte')} for ${environment}, with ${provider}`;
  print(outputOf(invocation).output === 'json' ? json(result) : [printable(line)]);
  return 0;
};

export const get: Handler = async (invocation) => {
  const { value, ...about } = await getSecret({ ...choiceOf(invocation), ...encryptOptions(invocation) });
  const asText = isUtf8(value) ? value.toString() : null;
  if (outputOf(invocation).output === 'json')
    print(json({ ...about, value: asText, base64: value.toString('base64') }));
  else if (!process.stdout.isTTY) process.stdout.write(value);
  else if (asText !== null) print(printableLines(asText));
  else throw new UserError('The value is not text', 'Redirect the output to a file, or give -o json.');
  return 0;
};

export const list: Handler = async (invocation) => {
  const listed = listSecrets({ ...treeOptions(invocation), selectors: invocation.args });
  logProblems(listed.problems);
  print(outputOf(invocation).output === 'json' ? json(listed) : listAsText(listed));
  return listed.ok ? 0 : 1;
};

export const rekey: Handler = async (invocation) => {
  const flags = parseFlags(invocation, { group: text, dryRun: toggle });
  const options = { ...treeOptions(invocation), ...encryptOptions(invocation), ...flags };
  const report = await rekeySecrets({ ...options, selectors: invocation.args });
  logRekeyFailures(report);
  print(outputOf(invocation).output === 'json' ? json(report) : rekeyAsText(report));
  return report.ok ? 0 : 1;
};

function choiceOf(invocation: Invocation): SecretChoice {
  const [service = '', name = ''] = invocation.args;
  return { ...treeOptions(invocation), ...parseFlags(invocation, { key: text, group: text }), service, name };
}
