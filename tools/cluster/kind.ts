import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import * as z from 'zod';
import { AUDIT_POLICY, type ControlPlane, waitForPath, writeTokenKubeconfig } from './control-plane.js';
import { run } from './programs.js';

const POLICY_IN_NODE = '/etc/kubernetes/audit/policy.json';
const LOG_IN_NODE = '/var/log/kubernetes/audit.log';

const pem = z.string().transform(atob);
const KindKubeconfig = z.object({
  clusters: z.tuple([z.object({ cluster: z.object({ server: z.string(), 'certificate-authority-data': pem }) })]),
  users: z.tuple([z.object({ user: z.object({ 'client-certificate-data': pem, 'client-key-data': pem }) })]),
});

/** Starts a one-node kind cluster that behaves like the local control plane. */
export async function startKind(name: string, kubectl: string, dir: string): Promise<ControlPlane> {
  const node = `${name}-control-plane`;
  const policy = path.join(dir, 'audit-policy.json');
  const config = path.join(dir, 'kind.json');
  writeFileSync(policy, AUDIT_POLICY);
  writeFileSync(config, JSON.stringify(kindConfig(policy)));
  const kubeconfig = ['--kubeconfig', kindKubeconfig(dir)];
  await run('kind', ['create', 'cluster', '--name', name, '--config', config, '--wait', '120s', ...kubeconfig]);

  const admin = (command: string): Promise<string> => run(kubectl, [...kubeconfig, ...command.split(' ')]);
  // The tests' images don't exist, and the tests set pod status themselves.
  await admin(`cordon ${node}`);
  await admin('create serviceaccount test-admin --namespace kube-public');
  await admin(
    'create clusterrolebinding test-admin --clusterrole cluster-admin --serviceaccount kube-public:test-admin',
  );
  const token = await admin('create token test-admin --namespace kube-public --duration 720h');

  const { clusters, users } = KindKubeconfig.parse(load(readFileSync(kindKubeconfig(dir), 'utf8')));
  const [{ cluster }] = clusters;
  const [{ user }] = users;
  const access = { server: cluster.server, ca: cluster['certificate-authority-data'], token: token.trim() };
  const inNode = (script: string): Promise<string> => run('docker', ['exec', node, 'sh', '-c', script]);
  return {
    ...access,
    kubeconfig: writeTokenKubeconfig(path.join(dir, 'kubeconfig'), access),
    kubectl,
    clientCertificate: { cert: user['client-certificate-data'], key: user['client-key-data'] },
    readAuditLog: async (offset) => Buffer.from(await inNode(`tail -c +${offset + 1} ${LOG_IN_NODE}`)),
    async restartApiServer() {
      await inNode('crictl stop --timeout 0 $(crictl ps --quiet --name kube-apiserver)');
      await waitForPath(access, '/readyz');
    },
  };
}

/** Synchronous, so that it also serves in an exit handler. */
export function deleteKind(name: string, dir: string): void {
  execFileSync('kind', ['delete', 'cluster', '--name', name, '--kubeconfig', kindKubeconfig(dir)], { stdio: 'pipe' });
}

// Without --kubeconfig, kind edits the user's own.
function kindKubeconfig(dir: string): string {
  return path.join(dir, 'kind.kubeconfig');
}

function kindConfig(policy: string): object {
  const mount = (name: string, file: string, readOnly: boolean): object => {
    const folder = path.posix.dirname(file);
    return { name, hostPath: folder, mountPath: folder, readOnly, pathType: 'DirectoryOrCreate' };
  };
  const patch = {
    kind: 'ClusterConfiguration',
    apiServer: {
      extraArgs: { 'audit-policy-file': POLICY_IN_NODE, 'audit-log-path': LOG_IN_NODE, 'audit-log-maxsize': '2000' },
      extraVolumes: [mount('audit-policy', POLICY_IN_NODE, true), mount('audit-log', LOG_IN_NODE, false)],
    },
    // Tests play the autoscaler themselves.
    controllerManager: { extraArgs: { controllers: '*,bootstrapsigner,tokencleaner,-horizontalpodautoscaling' } },
  };
  return {
    apiVersion: 'kind.x-k8s.io/v1alpha4',
    kind: 'Cluster',
    networking: { apiServerAddress: '127.0.0.1' },
    nodes: [
      {
        role: 'control-plane',
        kubeadmConfigPatches: [JSON.stringify(patch)],
        extraMounts: [{ hostPath: policy, containerPath: POLICY_IN_NODE, readOnly: true }],
      },
    ],
  };
}
