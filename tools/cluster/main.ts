// `make cluster-up` and `make cluster-down`: a control plane to play with, kept in .cluster/.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { messageOf, UserError } from '../../src/errors.js';
import { deleteKind } from './kind.js';
import { type Cluster, type ClusterHandle, startCluster } from './start.js';

const DIR = path.resolve('.cluster');
const STATE_FILE = path.join(DIR, 'state.json');
const State = z.object({ pids: z.array(z.int().positive()), kind: z.string().optional() });

async function up(): Promise<void> {
  if (readState()?.pids.every(isOurs)) {
    console.error('The cluster is already up.');
  } else {
    down();
    const cluster = await startCluster({ dir: DIR, background: true });

    const handle = cluster.detach();
    writeFileSync(STATE_FILE, JSON.stringify(handle));
    console.error(`The cluster is up at ${cluster.server}, and kubectl is ${cluster.kubectl}`);
    // A kind cluster has a real kubelet.
    if (handle.kind === undefined) startKubelet(cluster);
  }
  console.log(`export KUBECONFIG='${path.join(DIR, 'kubeconfig').replaceAll("'", "'\\''")}'`);
}

/** It ends by itself once the kubeconfig has gone. */
function startKubelet({ kubeconfig, server, ca, token }: Cluster): void {
  const script = path.join(import.meta.dirname, 'practice-kubelet.ts');
  // Any user of the machine could read the token in an argument.
  const env = { ...process.env, PRACTICE_CLUSTER: JSON.stringify({ kubeconfig, server, ca, token }) };
  spawn(process.execPath, [...process.execArgv, script], { detached: true, stdio: 'ignore', env }).unref();
  console.error(
    'It runs no containers. A pod is reported as ready, unless its image\'s tag is "missing", "crash" or "unready".',
  );
}

function down(): void {
  const state = readState();
  if (state?.kind !== undefined) deleteKind(state.kind, DIR);
  for (const pid of state?.pids.filter(isOurs) ?? []) process.kill(pid, 'SIGKILL');
  rmSync(DIR, { recursive: true, force: true, maxRetries: 5 });
}

function readState(): ClusterHandle | undefined {
  return existsSync(STATE_FILE) ? State.parse(JSON.parse(readFileSync(STATE_FILE, 'utf8'))) : undefined;
}

// Pids are reused, after a reboot above all. Ours are these programs, with a flag that points into our folder.
function isOurs(pid: number): boolean {
  const command = commandLineOf(pid);
  return /\/(etcd|kube-apiserver|kube-controller-manager) --/.test(command) && command.includes(`=${DIR}${path.sep}`);
}

function commandLineOf(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
  } catch {
    return spawnSync('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { encoding: 'utf8' }).stdout ?? '';
  }
}

try {
  if (process.argv[2] === 'up') await up();
  else if (process.argv[2] === 'down') down();
  else throw new UserError('Usage: tsx tools/cluster/main.ts up|down');
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
