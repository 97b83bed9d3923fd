import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import path from 'node:path';

interface Started {
  readonly child: ChildProcess;
  readonly ended: Promise<unknown>;
}

/** The programs of one control plane, each logging to `<dir>/<name>.log`. */
export class Processes {
  private readonly started = new Map<string, Started>();

  constructor(
    private readonly programFolder: string,
    private readonly dir: string,
    private readonly detached: boolean,
  ) {}

  get pids(): number[] {
    return [...this.started.values()].flatMap(({ child }) => child.pid ?? []);
  }

  start(
    name: string,
    flags: Readonly<Record<string, string | number | boolean>>,
    env: NodeJS.ProcessEnv = {},
    command: readonly string[] = [],
  ): void {
    const log = openSync(this.logOf(name), 'w');
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // An empty environment, or ETCD_* and KUBECONFIG would reconfigure them.
    const child = spawn(path.join(this.programFolder, name), [...command, ...args], {
      stdio: ['ignore', log, log],
      detached: this.detached,
      env: {
        GOGC: process.env.GOGC,
        GOMAXPROCS: process.env.GOMAXPROCS,
        ...(name === 'etcd' && process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }),
        ...env,
      },
    });
    closeSync(log);
    const ended = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
    this.started.set(name, { child, ended });
  }

  /** Throws, with the end of its log, if one of them has died. */
  check(): void {
    for (const [name, { child }] of this.started) {
      if (child.exitCode === null && child.signalCode === null) continue;
      const tail = readFileSync(this.logOf(name), 'utf8').trimEnd().split('\n').slice(-15).join('\n');
      throw new Error(`${name} ended (${child.signalCode ?? child.exitCode}). Its log ends:\n${tail}`);
    }
  }

  /** The signals are sent before this returns, so it also serves in an exit handler. */
  async kill(names: readonly string[] = [...this.started.keys()]): Promise<void> {
    const doomed = names.flatMap((name) => this.started.get(name) ?? []);
    for (const name of names) this.started.delete(name);
    for (const { child } of doomed) child.kill('SIGKILL');
    await Promise.all(doomed.map(({ ended }) => ended));
  }

  /** Lets this process exit while they go on. */
  release(): void {
    for (const { child } of this.started.values()) child.unref();
  }

  private logOf(name: string): string {
    return path.join(this.dir, `${name}.log`);
  }
}
