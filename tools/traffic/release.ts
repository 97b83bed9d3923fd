import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { onExit } from 'signal-exit';
import { listAt, textAt } from '../../src/values.js';
import { Processes } from '../cluster/processes.js';
import { run } from '../cluster/programs.js';
import type { Cluster } from '../cluster/start.js';
import { type Case, type Version, writeTree } from './cases.js';

const ALDENTE = fileURLToPath(new URL('../../dist/aldente.js', import.meta.url));

/** One version of all cases: a tree for aldente, and what it renders for the other tools. */
export interface Release {
  readonly version: Version;
  readonly tree: string;
  objectsOf(each: Case): readonly unknown[];
}

/** The tools get none of the caller's settings, and keep their caches with the cluster's files. */
export function runTool({ dir, kubeconfig }: Cluster, program: string, args: readonly string[]): Promise<string> {
  return run(program, args, { HOME: dir, KUBECONFIG: kubeconfig, PATH: process.env.PATH, GOGC: process.env.GOGC }, dir);
}

export function runAldente(cluster: Cluster, tree: string, args: readonly string[]): Promise<string> {
  const options = ['--soa-dir', tree, '--profile', 'standalone', '--log-format', 'text'];
  return runTool(cluster, process.execPath, [ALDENTE, ...args, ...options]);
}

export function startDaemon({ dir, kubeconfig }: Cluster, tree: string): Processes {
  const processes = new Processes(path.dirname(process.execPath), dir, false);
  onExit(() => void processes.kill());
  const flags = { 'soa-dir': tree, profile: 'standalone', 'log-format': 'text', listen: '127.0.0.1:0' };
  processes.start(path.basename(process.execPath), flags, { HOME: dir, KUBECONFIG: kubeconfig }, [ALDENTE, 'daemon']);
  return processes;
}

export async function renderRelease(cluster: Cluster, cases: readonly Case[], version: Version): Promise<Release> {
  const tree = writeTree(path.join(cluster.dir, 'trees', version), cases, version);
  const objects = listAt(JSON.parse(await runAldente(cluster, tree, ['render', '--output', 'json'])), 'items');
  const serviceOf = (object: unknown): string => textAt(object, 'metadata', 'labels', 'aldente.dev/service') ?? '';
  return { version, tree, objectsOf: ({ names }) => objects.filter((object) => names.includes(serviceOf(object))) };
}
