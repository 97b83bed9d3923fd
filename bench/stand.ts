import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildSync } from 'esbuild';
import { textAt } from '../src/values.js';
import { type Cluster, startCluster } from '../tools/cluster/start.js';
import { Edition2Fleet } from './edition2-fleet.js';
import type { Fleet } from './fleet.js';
import { PaastaFleet } from './paasta-fleet.js';
import { closeRevisions } from './records.js';

/** The `aldente.js` of another build, to compare with. */
export const BASELINE = process.env.BASELINE || undefined;

type Output = 'ignore' | 'pipe';

export interface Request {
  readonly verb: string;
  readonly resource: string | undefined;
  readonly namespace: string | undefined;
  /** When the server received it, in epoch milliseconds. */
  readonly at: number;
}

export interface Sample {
  readonly startedAt: number;
  readonly seconds: number;
  /** Peak resident memory and CPU time are known of Node programs only. */
  readonly mebibytes: number | undefined;
  readonly cpuSeconds: number | undefined;
  readonly requests: readonly Request[];
}

/** A fresh control plane with no controllers, a fleet's files, and the means to time programs against them. */
export class Stand {
  readonly fleet: Fleet;
  readonly name: string;
  private auditOffset = 0;

  private constructor(
    readonly cluster: Cluster,
    size: number,
    edition: 1 | 2,
  ) {
    this.fleet = edition === 2 ? new Edition2Fleet(cluster.dir, size) : new PaastaFleet(cluster.dir, size);
    this.name = `${size.toLocaleString('en')}${edition === 2 ? ' in edition 2' : ''}`;
    const { server, ca, token } = cluster;
    writeFileSync(this.path('access.json'), JSON.stringify({ server, ca, token }));
    buildSync({ entryPoints: ['bench/bare-client.ts'], outfile: this.path('bare-client.mjs'), format: 'esm' });
    buildSync({ entryPoints: ['bench/peak-memory.ts'], outfile: this.path('peak.cjs'), format: 'cjs' });
  }

  static async with<T>(size: number, use: (stand: Stand) => Promise<T>, edition: 1 | 2 = 1): Promise<T> {
    const cluster = await startCluster({ controllers: false });
    return use(new Stand(cluster, size, edition)).finally(() => cluster.stop());
  }

  path(name: string): string {
    return join(this.cluster.dir, name);
  }

  aldenteArgs(args: readonly string[], program = 'dist/aldente.js'): string[] {
    return [resolve(program), ...args, ...this.fleet.flags];
  }

  aldente(...args: string[]): Promise<Sample> {
    return this.node(...this.aldenteArgs(args));
  }

  bareClient(
    work: { readonly list: readonly string[] } | { readonly post: readonly (readonly string[])[] },
  ): Promise<Sample> {
    writeFileSync(this.path('work.json'), JSON.stringify(work));
    return this.node(this.path('bare-client.mjs'), this.path('access.json'), this.path('work.json'));
  }

  node(...args: string[]): Promise<Sample> {
    return this.time(process.execPath, this.measuring(args));
  }

  /** The arguments that make Node report its peak memory and CPU time. */
  measuring(args: readonly string[]): string[] {
    return ['--require', this.path('peak.cjs'), ...args];
  }

  start(command: string, args: readonly string[], stderr: Output = 'ignore', stdout: Output = 'ignore'): ChildProcess {
    const { dir, kubeconfig } = this.cluster;
    const env = { PATH: process.env.PATH, HOME: dir, KUBECONFIG: kubeconfig, PEAK_FILE: this.path('peak') };
    return spawn(command, args, { env, stdio: ['ignore', stdout, stderr] });
  }

  time(command: string, args: readonly string[]): Promise<Sample> {
    return this.sample(async () => {
      const child = this.start(command, args, 'pipe');
      const [[status], log] = await Promise.all([once(child, 'exit'), child.stderr ? text(child.stderr) : '']);
      if (status !== 0)
        throw new Error(`${command} ${args.join(' ')} ended with status ${status}:\n${log.slice(-2000)}`);
    });
  }

  /** `run` starts one program, and waits for it to end. */
  async sample(run: () => Promise<void>): Promise<Sample> {
    rmSync(this.path('peak'), { force: true });
    await this.newRequests();
    const [startedAt, started] = [Date.now(), performance.now()];
    await run();
    const seconds = (performance.now() - started) / 1000;
    const [kibibytes, cpuSeconds] = existsSync(this.path('peak'))
      ? readFileSync(this.path('peak'), 'utf8').split(' ').map(Number)
      : [];
    // Lets the server finish its log, and its garbage.
    await sleep(200);
    const requests = await this.newRequests();
    if (this.fleet.size > 0 && requests.some(isWorkloadWrite)) await this.closeRevisions();
    return { startedAt, seconds, cpuSeconds, mebibytes: kibibytes && kibibytes / 1024, requests };
  }

  /** Left open, they would have each later pass judge their rollouts. */
  closeRevisions(): Promise<void> {
    return closeRevisions(this.cluster.kubeconfig, this.fleet);
  }

  async newRequests(): Promise<Request[]> {
    const log = await this.cluster.readAuditLog(this.auditOffset);
    const whole = log.subarray(0, log.lastIndexOf('\n') + 1);
    this.auditOffset += whole.length;
    const events = whole
      .toString()
      .split('\n')
      .filter((line) => line.includes('"RequestReceived"'));
    return events.map((line): Request => {
      const event: unknown = JSON.parse(line);
      return {
        verb: textAt(event, 'verb') ?? '',
        resource: textAt(event, 'objectRef', 'resource'),
        namespace: textAt(event, 'objectRef', 'namespace'),
        at: Date.parse(textAt(event, 'requestReceivedTimestamp') ?? ''),
      };
    });
  }
}

export function isWorkloadWrite({ verb, resource }: Request): boolean {
  return (verb === 'patch' || verb === 'create') && (resource === 'deployments' || resource === 'statefulsets');
}
