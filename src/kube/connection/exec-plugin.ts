import { type ChildProcess, spawn } from 'node:child_process';
import { isatty } from 'node:tty';
import * as z from 'zod';
import { codeOf, UserError } from '../../errors.js';
import type { Credential } from './credential.js';
import type { Endpoint } from './endpoint.js';
import type { ClusterEntry, ExecConfig } from './kubeconfig-file.js';

// client-node's runner has no timeout and no KUBERNETES_EXEC_INFO, runs once per concurrent request, never keeps a
// token that has no expiry, and quotes bad output in its errors.

export interface PluginContext {
  readonly cluster: ClusterEntry;
  readonly endpoint: Endpoint;
  readonly env: NodeJS.ProcessEnv;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

/** Time for a person to log in. */
const INTERACTIVE_TIMEOUT_MS = 120_000;
const LONGEST_OUTPUT = 2 ** 20;
const TRY_IT = 'Run it yourself to see why; you may need to log in again.';

const ExecCredential = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

export async function runExecPlugin(exec: ExecConfig, context: PluginContext): Promise<Credential> {
  const output = await outputOf(exec, context);
  try {
    const { status } = ExecCredential.parse(JSON.parse(output));
    return {
      authorization: status.token ? `Bearer ${status.token.trim()}` : undefined,
      cert: status.clientCertificateData || undefined,
      key: status.clientKeyData || undefined,
      expiresAt: status.expirationTimestamp ? Date.parse(status.expirationTimestamp) : undefined,
    };
  } catch {
    throw pluginError(exec, 'did not print an ExecCredential with a token or a certificate');
  }
}

function outputOf(exec: ExecConfig, context: PluginContext): Promise<string> {
  const { signal } = context;
  const interactive = exec.interactiveMode !== 'Never' && isatty(0) && isatty(2);
  if (exec.interactiveMode === 'Always' && !interactive) {
    throw pluginError(exec, 'needs a terminal', 'Run from one, or use credentials that need no person.');
  }
  signal.throwIfAborted();
  const timeoutMs = interactive ? Math.max(context.timeoutMs, INTERACTIVE_TIMEOUT_MS) : context.timeoutMs;
  const child = spawn(exec.command, exec.args, {
    env: {
      ...context.env,
      ...Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: execInfo(exec, context, interactive),
    },
    stdio: interactive ? ['inherit', 'pipe', 'inherit'] : ['ignore', 'pipe', 'pipe'],
    // A process group of its own, so that a wrapper script's children can be ended with it.
    detached: !interactive && process.platform !== 'win32',
  });

  return new Promise((resolve, reject) => {
    let stdout = '';
    let stderr = '';
    const giveUp = (error: unknown): void => {
      stopWatching();
      kill(child);
      reject(error);
    };
    const onAbort = (): void => giveUp(signal.reason);
    const onTimeout = (): void => giveUp(pluginError(exec, `did not finish in ${timeoutMs / 1000} s${quote(stderr)}`));
    const timer = setTimeout(onTimeout, timeoutMs);
    const stopWatching = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', onAbort);
    };

    signal.addEventListener('abort', onAbort);
    child.stdout?.setEncoding('utf8').on('data', (chunk: string) => {
      stdout += chunk;
      if (stdout.length > LONGEST_OUTPUT) giveUp(pluginError(exec, 'printed more than 1 MiB'));
    });
    child.stderr?.setEncoding('utf8').on('data', (chunk: string) => {
      stderr = (stderr + chunk).slice(-LONGEST_OUTPUT);
    });
    child.on('error', (error) => {
      giveUp(pluginError(exec, `could not be run (${codeOf(error)})`, exec.installHint ?? 'Install it, or fix $PATH.'));
    });
    child.on('close', (code, killedBy) => {
      stopWatching();
      if (code === 0) resolve(stdout);
      else reject(pluginError(exec, `failed (${killedBy ?? `exit status ${code}`})${quote(stderr)}`));
    });
  });
}

function execInfo(exec: ExecConfig, { cluster, endpoint }: PluginContext, interactive: boolean): string {
  const clusterInfo = {
    server: endpoint.server,
    'tls-server-name': endpoint.serverName,
    'insecure-skip-tls-verify': endpoint.insecure || undefined,
    'certificate-authority-data': endpoint.ca && Buffer.from(endpoint.ca).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
  const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo : undefined };
  return JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec });
}

function kill(child: ChildProcess): void {
  child.stdout?.destroy();
  child.stderr?.destroy();
  if (child.pid === undefined) return;
  try {
    process.kill(-child.pid, 'SIGKILL');
  } catch {
    // It leads no group.
    child.kill('SIGKILL');
  }
}

/** The end of stderr usually says how to log in. Anything long enough to be a token is hidden. */
function quote(stderr: string): string {
  const words = stderr.replace(/[\w.~+=-]{32,}/g, '[hidden]').replace(/\s+/g, ' ');
  return words.trim() === '' ? '' : `: ${words.trim().slice(-400)}`;
}

function pluginError({ command }: ExecConfig, problem: string, fix = TRY_IT): UserError {
  return new UserError(`The kubeconfig's credential plugin ${command} ${problem}`, fix);
}
