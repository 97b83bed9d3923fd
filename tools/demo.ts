// This file deploys a copy of examples/services to a throwaway control plane, changes it, and cleans up.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import picocolors from 'picocolors';
import { messageOf } from '../src/errors.js';
import { SUCCESS } from './cluster/fate.js';
import { Kubelet } from './cluster/kubelet.js';
import { type Cluster, startCluster } from './cluster/start.js';

function say(text: string): void {
  console.log(`\n${picocolors.bold(`# ${text}`)}`);
}

async function demo(cluster: Cluster): Promise<void> {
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

  const run = (program: keyof typeof programs, args: string, expected = 0): void => {
    console.log(picocolors.dim(`$ ${program} ${args}`));
    const [command, ...lead] = programs[program];
    const logs = process.stderr.isTTY ? 'inherit' : 'pipe';
    const { status, stderr } = spawnSync(command, [...lead, ...args.split(' ')], {
      cwd: dir,
      env,
      stdio: ['ignore', 'inherit', logs],
    });
    if (status !== expected) throw new Error(`${program} ${args} ended with status ${status}.\n${stderr ?? ''}`);
  };
  const edit = (file: string, from: string | RegExp, to: string): void => {
    const full = path.join(dir, 'services', file);
    writeFileSync(full, readFileSync(full, 'utf8').replace(from, to));
  };

  const quietly = (args: string): string => execFileSync(kubectl, args.split(' '), { env, encoding: 'utf8' }).trim();
  const kubelet = new Kubelet(cluster, { labelSelector: 'job-name', fate: () => SUCCESS });
  const finishMigration = async (): Promise<void> => {
    say('There is no node to run the migration, so the demo marks its pod as succeeded.');
    quietly('wait -n shop jobs --all --for=jsonpath={.status.startTime} --timeout=60s');
    await kubelet.step();
    quietly('wait -n shop jobs --all --for=condition=Complete --timeout=60s');
  };
  // The tree ties its cluster prod to this context.
  quietly(`config rename-context ${quietly('config current-context')} acme-prod`);

  say(
    'Deploy a shop and its database into a namespace that enforces "restricted". The web server waits for its migration.',
  );
  run('aldente', 'reconcile -c prod');
  await finishMigration();
  run('aldente', 'reconcile -c prod');
  run('kubectl', 'get -n shop deployments,statefulsets,cronjobs,ingresses');

  say('A further pass has nothing to do, and writes nothing.');
  run('aldente', 'reconcile -c prod');

  say('Ship new code, as CI would.');
  run('aldente', 'set-image shop --tag 1.5.0');
  run('aldente', 'diff -c prod', 1);
  run('aldente', 'reconcile -c prod');
  await finishMigration();
  run('aldente', 'reconcile -c prod');

  say('Change a config file, and leave the nightly job out of prod.');
  edit('shop/settings.toml', 'page_size = 20', 'page_size = 50');
  edit('shop/kubernetes-prod.yaml', /$/, 'nightly: null\n');
  run('aldente', 'diff -c prod', 1);
  run('aldente', 'reconcile -c prod');
}

try {
  say('Starting etcd, kube-apiserver and kube-controller-manager on loopback.');
  const cluster = await startCluster();
  try {
    await demo(cluster);
  } finally {
    await cluster.stop();
  }
  say('The control plane is gone. "make cluster-up" starts one to play with.');
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
