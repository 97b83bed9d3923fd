// Deploys a copy of examples/services to a throwaway control plane, changes it, and cleans up.
import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import picocolors from 'picocolors';
import { messageOf } from '../src/errors.js';
import { type Cluster, startCluster } from './cluster/start.js';

function say(text: string): void {
  console.log(`\n${picocolors.bold(`# ${text}`)}`);
}

function demo({ dir, kubeconfig, kubectl }: Cluster): void {
  cpSync('examples/services', path.join(dir, 'services'), { recursive: true });
  // Nothing of the caller's environment may point a command at another cluster or tree.
  const env = {
    PATH: process.env.PATH,
    TERM: process.env.TERM,
    NO_COLOR: process.env.NO_COLOR,
    HOME: dir,
    KUBECONFIG: kubeconfig,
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

  say('Deploy three services. There is no node, so their pods stay Pending.');
  run('aldente', 'reconcile -c prod');
  run('kubectl', 'get deployments,statefulsets,hpa,services -A -l app.kubernetes.io/managed-by=aldente');

  say('A second pass has nothing to do, and writes nothing.');
  run('aldente', 'reconcile -c prod');

  say("Ship new code for the shop, and change the mailer's log level.");
  edit('shop/kubernetes-prod.yaml', '1.4.2', '1.5.0');
  edit('mailer/service.yaml', 'LOG_LEVEL: info', 'LOG_LEVEL: debug');
  run('aldente', 'diff -c prod', 1);

  say('New code goes first. With room for two writes, two config bounces wait for the next pass.');
  run('aldente', 'reconcile -c prod --rate-limit 2');
  run('aldente', 'reconcile -c prod');

  say('Remove an instance from the config.');
  edit('mailer/kubernetes-prod.yaml', /^legacy:.*/ms, '');
  run('aldente', 'diff -c prod', 1);
  run('aldente', 'reconcile -c prod');
}

try {
  say('Starting etcd, kube-apiserver and kube-controller-manager on loopback.');
  const cluster = await startCluster();
  try {
    demo(cluster);
  } finally {
    await cluster.stop();
  }
  say('The control plane is gone. "make cluster-up" starts one to play with.');
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
