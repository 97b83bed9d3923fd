// Deploys a copy of examples/services to a throwaway control plane, changes it, and cleans up.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { dump } from 'js-yaml';
import picocolors from 'picocolors';
import { messageOf } from '../src/errors.js';
import { type Fate, SUCCESS } from './cluster/fate.js';
import { Kubelet } from './cluster/kubelet.js';
import { PodMetrics } from './cluster/pod-metrics.js';
import { isOfJob, type Pod } from './cluster/pods.js';
import { type Cluster, startCluster } from './cluster/start.js';
import { type Prometheus, startPrometheus } from './prometheus-server.js';
import { checksInRecipe, OWN_METRICS } from './recipes.js';

const BAD_TAG = '1.6.0';
const metrics = await new PodMetrics().listen();

/** Asked at each tick of the kubelet, so a pod answers about ten requests a second. */
function fate(pod: Pod): Fate {
  if (isOfJob(pod)) return SUCCESS;
  metrics.count(pod, pod.spec.containers.some(({ image }) => image.endsWith(`:${BAD_TAG}`)) ? 500 : 200);
  return 'ready';
}

function say(line: string): void {
  console.log(`\n${picocolors.bold(`# ${line}`)}`);
}

async function demo(cluster: Cluster, prometheus: Promise<Prometheus | Error>): Promise<void> {
  const { dir, kubeconfig, kubectl } = cluster;
  cpSync('examples/services', path.join(dir, 'services'), { recursive: true });
  cpSync(kubeconfig, path.join(dir, 'demo-kubeconfig'));
  // Nothing of the caller's environment may point a command at another cluster or tree.
  const env = {
    PATH: process.env.PATH,
    TERM: process.env.TERM,
    NO_COLOR: process.env.NO_COLOR,
    HOME: dir,
    KUBECONFIG: path.join(dir, 'demo-kubeconfig'),
    ALDENTE_PROFILE: 'standalone',
    ALDENTE_SOA_DIR: 'services',
  };
  const programs = { aldente: [process.execPath, path.resolve('dist/aldente.js')], kubectl: [kubectl] } as const;

  const run = async (program: keyof typeof programs, args: string, expected = 0): Promise<void> => {
    console.log(picocolors.dim(`$ ${program} ${args}`));
    const [command, ...lead] = programs[program];
    const logs = process.stderr.isTTY ? 'inherit' : 'pipe';
    const child = spawn(command, [...lead, ...args.split(' ')], {
      cwd: dir,
      env,
      stdio: ['ignore', 'inherit', logs],
    });
    const [stderr, [status]] = await Promise.all([child.stderr && text(child.stderr), once(child, 'close')]);
    if (status !== expected) throw new Error(`${program} ${args} ended with status ${status}.\n${stderr ?? ''}`);
  };
  const edit = (file: string, from: string | RegExp, to: string): void => {
    const full = path.join(dir, 'services', file);
    writeFileSync(full, readFileSync(full, 'utf8').replace(from, to));
  };

  const quietly = (args: string): string => execFileSync(kubectl, args.split(' '), { env, encoding: 'utf8' }).trim();
  // The tree ties its cluster prod to this context.
  quietly(`config rename-context ${quietly('config current-context')} acme-prod`);

  say(
    'Deploy a shop and its database into a namespace that enforces "restricted". The web server waits for its migration.',
  );
  await run('aldente', 'reconcile -c prod --wait');
  await run('kubectl', 'get -n shop deployments,statefulsets,cronjobs,ingresses');

  say('A further pass has nothing to do, and writes nothing.');
  await run('aldente', 'reconcile -c prod');

  say('Ship new code, as CI would.');
  await run('aldente', 'set-image shop --tag 1.5.0');
  await run('aldente', 'diff -c prod', 1);
  await run('aldente', 'reconcile -c prod --wait');

  say('Change a config file, and leave the nightly job out of prod.');
  edit('shop/settings.toml', 'page_size = 20', 'page_size = 50');
  edit('shop/kubernetes-prod.yaml', /$/, 'nightly: null\n');
  await run('aldente', 'diff -c prod', 1);
  await run('aldente', 'reconcile -c prod --wait');

  const server = await prometheus;
  if (server instanceof Error) return say(`The last part, a canary, needs Prometheus. ${server.message}`);
  say(`Give the web server a canary and a check. Then ship ${BAD_TAG}, which gets ready and answers only with errors.`);
  const trial = dump(
    { canary: ['25%', '50%'], observe: '20s', checks: { errors: checksInRecipe(OWN_METRICS).errors } },
    { lineWidth: -1 },
  ).replace(/^(?=.)/gm, '  ');
  console.log(`web:\n${trial}`);
  edit('aldente.yaml', 'acme-prod', `acme-prod, prometheus: {url: "${server.url}"}`);
  edit('shop/kubernetes-prod.yaml', 'web:\n', `web:\n${trial}`);
  await run('aldente', `set-image shop --tag ${BAD_TAG}`);
  await run('aldente', 'reconcile -c prod --wait', 1);

  say('The canary is gone, and neither the old pods nor the worker ever got that version.');
  await run('kubectl', 'get -n shop deployments -o custom-columns=NAME:.metadata.name,IMAGE:..containers[0].image');
  await run('aldente', 'history -c prod shop');
}

say('Starting etcd, kube-apiserver, kube-controller-manager and Prometheus on loopback. Stand-ins play the pods.');
// Prometheus comes from apt or the PATH. Where it can't be had, the rest is still worth seeing.
const prometheus = startPrometheus(metrics.targets, '250ms').catch((error: unknown) => new Error(messageOf(error)));
try {
  const cluster = await startCluster();
  const kubelet = new Kubelet(cluster, { fate }).start();
  try {
    await demo(cluster, prometheus);
  } finally {
    await kubelet.stop();
    await cluster.stop();
  }
  say('The control plane is gone. "make cluster-up" starts one to play with.');
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
} finally {
  metrics.stop();
  const server = await prometheus;
  if (!(server instanceof Error)) await server.stop();
}
