import { type ChildProcess, spawn } from 'node:child_process';
import { Socket } from 'node:net';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { isatty } from 'node:tty';
import * as z from 'zod';
import { codeOf, UserError } from '../../errors.js';
import { describeSpan } from '../../values.js';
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
  readonly onWarning: ((message: string) => void) | undefined;
}

/** A person gets this long to log in. */
const LOGIN_TIMEOUT_MS = 600_000;
const LONGEST_OUTPUT = 2 ** 20;
const URL_CREDENTIAL = /(token|secret|password|signature)"?[=:]|\/\/[^/]*@/i;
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
  if (exec.command === '') {
    throw new UserError("The kubeconfig's credential plugin has no command", 'Set exec.command for its user.');
  }
  const interactive = exec.interactiveMode !== 'Never' && isatty(0);
  if (exec.interactiveMode === 'Always' && !interactive) {
    throw pluginError(exec, 'needs a terminal', 'Run from one, or use credentials that need no person.');
  }
  signal.throwIfAborted();
  // `interactiveMode` is only about stdin. A plugin that never reads it may still show a code, or open a browser.
  const onTerminal = interactive || isatty(2);
  const child = spawn(exec.command, exec.args, {
    env: {
      ...context.env,
      ...Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: execInfo(exec, context, interactive),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', onTerminal ? 'inherit' : 'pipe'],
    // The plugin gets a process group of its own, so that a wrapper script's children can be ended with it.
    detached: !onTerminal && process.platform !== 'win32',
  });
  if (child.stderr) relay(child.stderr.setEncoding('utf8'), exec, context);

  return new Promise((resolve, reject) => {
    let stdout = '';
    let stderr = '';
    const giveUp = (error: unknown): void => {
      stopWatching();
      kill(child);
      reject(error);
    };
    const onAbort = (): void => giveUp(signal.reason);
    const timeOut = (ms: number): void =>
      giveUp(pluginError(exec, `did not finish in ${describeSpan(ms)}${quote(stderr)}`));
    let timer = setTimeout(() => {
      const moreMs = LOGIN_TIMEOUT_MS - context.timeoutMs;
      // A plugin that has printed something may be waiting for a person who reads the log.
      if (moreMs > 0 && (onTerminal || stderr !== '')) timer = setTimeout(timeOut, moreMs, LOGIN_TIMEOUT_MS);
      else timeOut(context.timeoutMs);
    }, context.timeoutMs);
    const stopWatching = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', onAbort);
    };

    signal.addEventListener('abort', onAbort);
    child.stdout?.setEncoding('utf8').on('data', (chunk: string) => {
      stdout += chunk;
      if (stdout.length > LONGEST_OUTPUT) giveUp(pluginError(exec, 'printed more than 1 MiB'));
    });
    child.stderr?.on('data', (chunk: string) => {
      stderr = (stderr + chunk).slice(-LONGEST_OUTPUT);
    });
    child.on('error', (error) => {
      giveUp(pluginError(exec, `could not be run (${codeOf(error)})`, exec.installHint ?? 'Install it, or fix $PATH.'));
    });
    // A success doesn't wait for stderr to end, since a browser that the plugin opened may keep it.
    const resolveIfDone = (): void => {
      if (child.exitCode !== 0 || !child.stdout?.readableEnded) return;
      stopWatching();
      if (child.stderr instanceof Socket) child.stderr.unref();
      resolve(stdout);
    };
    child.on('exit', resolveIfDone).stdout?.on('end', resolveIfDone);
    child.on('close', (code, killedBy) => {
      stopWatching();
      if (code !== 0) reject(pluginError(exec, `failed (${killedBy ?? `exit status ${code}`})${quote(stderr)}`));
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

/** Passes stderr on as it comes. A word is held back until it is whole, so that no token is shown in two halves. */
function relay(stderr: Readable, { command }: ExecConfig, { onWarning }: PluginContext): void {
  const show = (text: string): void => {
    if (!onWarning) process.stderr.write(hideTokens(text));
    else if (text.trim() !== '') onWarning(`${path.basename(command)}: ${hideTokens(text).trim()}`);
  };
  let held = '';
  stderr.on('data', (chunk: string) => {
    const text = held + chunk;
    const end = Math.max(text.lastIndexOf(' '), text.lastIndexOf('\n')) + 1;
    held = text.slice(end).slice(0, LONGEST_OUTPUT);
    show(text.slice(0, end));
  });
  stderr.on('end', () => show(held));
}

/** Hides anything long enough to be a token. A URL stays whole, for a person to open, unless it has a credential. */
function hideTokens(text: string): string {
  return text.replace(/\S+/g, (word) =>
    /https?:\/\//.test(word) && !URL_CREDENTIAL.test(word) ? word : word.replace(/[\w.~+=-]{32,}/g, '[hidden]'),
  );
}

/** The end of stderr usually says how to log in. */
function quote(stderr: string): string {
  const words = hideTokens(stderr).replace(/\s+/g, ' ');
  return words.trim() === '' ? '' : `: ${words.trim().slice(-400)}`;
}

function pluginError({ command }: ExecConfig, problem: string, fix = TRY_IT): UserError {
  return new UserError(`The kubeconfig's credential plugin ${command} ${problem}`, fix);
}
