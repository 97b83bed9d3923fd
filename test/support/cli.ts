import { type ChildProcess, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import type { Json } from './api.js';

export const ROOT = path.resolve(import.meta.dirname, '../..');

export interface Outcome {
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
  /** Parsed from stdout. */
  readonly json: Json;
}

export interface RunOptions {
  readonly program?: string;
  readonly env?: Record<string, string>;
  readonly cwd?: string;
  readonly input?: string | Buffer;
}

export interface Started {
  readonly child: ChildProcess;
  /** So far. */
  readonly output: { stdout: string; stderr: string };
  readonly done: Promise<Outcome>;
}

/** The CLI gets none of the caller's environment, and so no ambient kubeconfig. */
const ISOLATED = {
  PATH: process.env.PATH,
  HOME: '/dev/null',
  XDG_CACHE_HOME: '/dev/null',
  KUBECONFIG: '/dev/null/none',
};

const fileOf = (program = 'aldente') => path.join(ROOT, 'dist', `${program}.js`);

/** Starts the built CLI in a process of its own. */
export function startCli(args: readonly string[], { program, env, cwd, input }: RunOptions = {}): Started {
  // Such a run is too short for V8's optimising compiler to pay for itself.
  const child = spawn(process.execPath, ['--no-opt', fileOf(program), ...args], { env: { ...ISOLATED, ...env }, cwd });
  onTestFinished(() => void child.kill('SIGKILL'));
  child.stdin.on('error', () => {}).end(input);
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const done = once(child, 'close').then(([status]) => outcomeOf({ status, ...output }));
  return { child, output, done };
}

/** Runs the built CLI to its end. Starting Node is most of a run, so a run that needs no process of its own gets a used one. */
export function cli(args: readonly string[], options: RunOptions = {}): Promise<Outcome> {
  const { program, env = {}, cwd = process.cwd(), input } = options;
  const needsOwnProcess = input !== undefined || Object.keys(env).some((name) => name.startsWith('NODE_'));
  if (needsOwnProcess) return startCli(args, options).done;
  return runWarm({ file: fileOf(program), args, env: { ...ISOLATED, ...env }, cwd });
}

const idleRunners: ChildProcess[] = [];

async function runWarm(request: object): Promise<Outcome> {
  const script = path.join(import.meta.dirname, 'warm-cli.mjs');
  const runner = idleRunners.pop() ?? fork(script, { env: ISOLATED, execArgv: [], silent: true });
  runner.stdin?.end();
  let isRunning = true;
  onTestFinished(() => void (isRunning && runner.kill('SIGKILL')));
  const { isReusable, ...result } = await new Promise<Json>((resolve) => {
    runner.removeAllListeners('exit').once('exit', (status) => resolve({ status, stdout: '', stderr: 'It died.' }));
    runner.once('message', resolve).send(request);
  });
  isRunning = false;
  if (isReusable) idleRunners.push(runner);
  else runner.kill('SIGKILL');
  return outcomeOf(result);
}

function outcomeOf({ status, stdout, stderr }: Omit<Outcome, 'json'>): Outcome {
  return {
    status,
    stdout,
    stderr,
    get json() {
      if (stdout === '') throw new Error(`Nothing on stdout. stderr has: ${stderr}`);
      return JSON.parse(stdout);
    },
  };
}

export function jsonLines(text: string): Json[] {
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** A report's instances as id → action. */
export function actions(report: Json): Record<string, string> {
  return Object.fromEntries(report.instances.map(({ id, action }) => [id, action]));
}

export function instanceIn(report: Json, id: string): Json {
  return report.instances.find((instance) => instance.id === id);
}
