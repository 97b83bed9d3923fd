// All that the demo runs on: a control plane, Prometheus, stand-ins for the pods, and the tree.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { cpSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { onExit } from 'signal-exit';
import { CRASH_LOOP, type Fate, SUCCESS } from '../cluster/fate.js';
import { Kubelet } from '../cluster/kubelet.js';
import { PodMetrics } from '../cluster/pod-metrics.js';
import { isOfJob, type Pod } from '../cluster/pods.js';
import { run } from '../cluster/programs.js';
import { startCluster } from '../cluster/start.js';
import { startPrometheus } from '../prometheus-server.js';
import { startNode } from './node.js';
import { CLUSTERS, DemoTree } from './tree.js';

const PROGRAM = path.resolve('dist/aldente.js');

export interface Stage {
  readonly tree: DemoTree;
  /** Images, such as `mailer:1.0.0`, whose pods crash. */
  readonly crashing: Set<string>;
  /** Images whose pods get ready, and answer more and more requests with an error. */
  readonly decaying: Set<string>;
  aldente(user: string, ...args: string[]): Promise<string>;
  /** Starts a command that runs until the demo ends. */
  start(...args: string[]): ChildProcess;
  /** Starts `aldente ui`, and gives its link. */
  serve(): Promise<string>;
}

/** All of it ends with this process. */
export async function startStage(): Promise<Stage> {
  const metrics = await new PodMetrics().listen();
  const [cluster, prometheus] = await Promise.all([startCluster(), startPrometheus(metrics.targets, '500ms')]);
  const [crashing, decaying] = [new Set<string>(), new Set<string>()];
  const born = new Map<string, number>();

  /** At each tick of the kubelet a pod answers about 1,000 requests, so that no check fails by chance. */
  const fate = (pod: Pod): Fate => {
    const image = path.basename(pod.spec.containers[0]?.image ?? '');
    if (isOfJob(pod)) return SUCCESS;
    if (crashing.has(image)) return { ...CRASH_LOOP, message: 'back-off 40s restarting failed container' };
    const birth = born.get(pod.metadata.uid) ?? Date.now();
    born.set(pod.metadata.uid, birth);
    const wave = Math.sin(Date.now() / 4000);
    const failed = Math.round(3 + 2 * wave + (decaying.has(image) ? (Date.now() - birth) / 4000 : 0));
    const slow = Math.round(30 - 18 * wave);
    metrics.count(pod, 500, 0.05, failed);
    metrics.count(pod, 200, 0.2, slow);
    metrics.count(pod, 200, 0.05, 1000 - slow);
    return { readyAfterMs: 2000 };
  };
  new Kubelet(cluster, { fate, node: await startNode(cluster) }).start();

  const tree = new DemoTree(path.join(cluster.dir, 'services'), prometheus.url);
  // Nothing of the caller's environment may point a command at another cluster or tree.
  const env = {
    PATH: process.env.PATH,
    HOME: cluster.dir,
    KUBECONFIG: path.join(cluster.dir, 'demo-kubeconfig'),
    ALDENTE_SOA_DIR: tree.dir,
  };
  cpSync(cluster.kubeconfig, env.KUBECONFIG);
  const kubectl = (...args: string[]): string => execFileSync(cluster.kubectl, args, { env, encoding: 'utf8' });
  const context = kubectl(
    'config',
    'view',
    '-o',
    'jsonpath=--cluster={.contexts[0].context.cluster} --user={.contexts[0].context.user}',
  );
  for (const name of CLUSTERS) {
    kubectl('config', 'set-context', `acme-${name}`, ...context.split(' '));
    kubectl('create', 'namespace', name);
  }

  const start = (args: string[], stdio: ['ignore', 'ignore' | 'pipe', 'ignore' | 'inherit']): ChildProcess => {
    const child = spawn(process.execPath, [PROGRAM, ...args], { env, stdio });
    onExit(() => void child.kill('SIGKILL'));
    return child;
  };
  return {
    tree,
    crashing,
    decaying,
    aldente: (user, ...args) => run(process.execPath, [PROGRAM, ...args], { ...env, USER: user }),
    start: (...args) => start(args, ['ignore', 'ignore', 'ignore']),
    async serve() {
      const child = start(
        ['ui', '--all-clusters', '--no-open', '--listen', '127.0.0.1:0'],
        ['ignore', 'pipe', 'inherit'],
      );
      for await (const line of child.stdout ? createInterface({ input: child.stdout }) : []) {
        const link = /http:\S+/.exec(line)?.[0];
        if (link) return link;
      }
      throw new Error('aldente ui ended before it printed its link.');
    },
  };
}
