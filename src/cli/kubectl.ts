import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, devNull } from 'node:os';
import { delimiter } from 'node:path';
import { codeOf, messageOf, UserError } from '../errors.js';
import type { KubeconfigTarget } from '../kube/connection/kubeconfig.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;

export interface KubectlCall {
  readonly args: readonly string[];
  /** What differs from our own environment. */
  readonly env: Readonly<Record<string, string>>;
}

/** Leads kubectl to the server that we have talked to, which by its own rules it might not choose. */
export function kubectlCall({ origin }: KubeconfigTarget, args: readonly string[]): KubectlCall {
  // With an empty kubeconfig, kubectl uses the pod's service account.
  if (!origin) return { args, env: { KUBECONFIG: devNull } };
  const [file, another] = origin.files;
  const context = `--context=${origin.context}`;
  // Only the variable can name several files.
  return another === undefined
    ? { args: [`--kubeconfig=${file}`, context, ...args], env: {} }
    : { args: [context, ...args], env: { KUBECONFIG: origin.files.join(delimiter) } };
}

/** Gives kubectl's exit status, or as a shell does 128 and the number of the signal that ended it. */
export async function runKubectl({ args, env }: KubectlCall, output: NodeJS.WriteStream): Promise<number> {
  const child = spawn('kubectl', args, { stdio: ['inherit', output, 'inherit'], env: { ...process.env, ...env } });
  const forward = (signal: NodeJS.Signals): boolean => child.kill(signal);
  for (const signal of SIGNALS) process.on(signal, forward);
  try {
    await once(child, 'exit');
    return child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 0);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT')
      throw new UserError(`Could not run kubectl (${messageOf(error)})`, 'Check its file.');
    throw new UserError(
      'kubectl is not in $PATH, and this command needs it',
      'Install it: https://kubernetes.io/docs/tasks/tools/',
    );
  } finally {
    for (const signal of SIGNALS) process.off(signal, forward);
  }
}
