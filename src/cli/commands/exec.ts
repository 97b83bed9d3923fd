// `exec` and `port-forward` only choose the pod. kubectl does the rest.

import { isatty } from 'node:tty';
import { UserError } from '../../errors.js';
import { targetFor } from '../../kube/connect.js';
import { withClient } from '../../kube/session.js';
import type { ReadyPod } from '../../ops/pods/ready-pod.js';
import { chooseReadyPod } from '../../ops/pods/ready-pod.js';
import { quoted } from '../../values.js';
import type { Handler, Invocation } from '../define.js';
import { kubectlCall, runKubectl } from '../kubectl.js';
import { outputOf, parseFlags, sessionOptions, text, toggle, treeOptions } from '../options.js';
import { exitOneIfFailed } from '../print/status-output.js';
import { json, print, printable } from '../print/terminal.js';

export const exec: Handler = exitOneIfFailed((invocation) => {
  const [, ...command] = invocation.args;
  const isTerminal = isatty(0) && isatty(1);
  const { stdin = isTerminal, tty = isTerminal } = parseFlags(invocation, { stdin: toggle, tty: toggle });
  if (command.length === 0 && !stdin) throw new UserError('No command is given', 'Put one after --, as in "-- ls /".');
  return handOver(invocation, ({ namespace, pod, container }) => [
    ...['exec', `--namespace=${namespace}`, pod, `--container=${container}`],
    ...[...(stdin ? ['--stdin'] : []), ...(tty ? ['--tty'] : [])],
    ...['--', ...(command.length > 0 ? command : ['sh'])],
  ]);
});

export const portForward: Handler = exitOneIfFailed(async (invocation) => {
  const [, ...ports] = invocation.args;
  const { address } = parseFlags(invocation, { address: text });
  const bad = ports.find((port) => !isPortPair(port));
  if (bad !== undefined)
    throw new UserError(`${JSON.stringify(bad)} is not a port`, 'Write it as 8080, 9000:8080, 9000:http or :8080.');
  return handOver(invocation, ({ namespace, pod }) => [
    ...['port-forward', `--namespace=${namespace}`, `pod/${pod}`],
    ...(address === undefined ? [] : [`--address=${address}`]),
    ...ports,
  ]);
});

function isPortPair(typed: string): boolean {
  const [, local = '', remote] = /^(?:(\d*):)?([a-z0-9][a-z0-9-]*)$/.exec(typed) ?? [];
  if (remote === undefined || Number(local) > 65_535) return false;
  return !/^\d+$/.test(remote) || (Number(remote) > 0 && Number(remote) <= 65_535);
}

async function handOver(invocation: Invocation, argsFor: (pod: ReadyPod) => string[]): Promise<number> {
  const [selector = ''] = invocation.args;
  const { container, dryRun } = parseFlags(invocation, { container: text, dryRun: toggle });
  const session = sessionOptions(invocation);
  const target = targetFor(session);
  const choice = { ...treeOptions(invocation), selector, container };
  const chosen = await withClient(session, (client) => chooseReadyPod(client, choice));
  const call = kubectlCall(target, argsFor(chosen));
  const isJson = outputOf(invocation).output === 'json';
  if (isJson)
    print(json({ ...chosen, context: target.origin?.context, command: ['kubectl', ...call.args], env: call.env }));
  else if (dryRun) {
    const variables = Object.entries(call.env).map(([name, value]) => `${name}=${quoted(value)}`);
    print(printable([...variables, 'kubectl', ...call.args.map(quoted)].join(' ')));
  }
  return dryRun ? 0 : runKubectl(call, isJson ? process.stderr : process.stdout);
}
