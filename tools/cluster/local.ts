import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, rmSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../../src/errors.js';
import { clientCertificate, createAuthority, serverCertificate } from './certificates.js';
import { AUDIT_POLICY, type ControlPlane, waitForPath, writeTokenKubeconfig } from './control-plane.js';
import type { Processes } from './processes.js';

const LOOPBACK = '127.0.0.1';
const PORT_TRIES = 4;
export const CONTROLLERS = [
  'deployment',
  'replicaset',
  'statefulset',
  'job',
  'ttl-after-finished',
  'garbagecollector',
  'namespace',
  'serviceaccount',
  'disruption',
];

/** Starts etcd, kube-apiserver and kube-controller-manager on loopback, with their files in `dir`. */
export async function startLocal(
  processes: Processes,
  programFolder: string,
  dir: string,
  controllers: readonly string[],
): Promise<ControlPlane> {
  for (let tries = 1; ; tries++) {
    try {
      return await startOnce(processes, programFolder, dir, controllers);
    } catch (error) {
      await processes.kill();
      // Another program can take a port between our finding it free and the server binding it.
      if (tries === PORT_TRIES || !messageOf(error).includes('address already in use')) throw error;
      rmSync(path.join(dir, 'etcd'), { recursive: true, force: true });
    }
  }
}

async function startOnce(
  processes: Processes,
  programFolder: string,
  dir: string,
  controllers: readonly string[],
): Promise<ControlPlane> {
  const write = (name: string, content: string | Buffer): string => {
    writeFileSync(path.join(dir, name), content, { mode: 0o600 });
    return path.join(dir, name);
  };
  const authority = await createAuthority();
  const serving = await serverCertificate(authority, [LOOPBACK, 'localhost', 'kubernetes.default.svc']);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signingKey = write('service-account.key', privateKey.export({ type: 'sec1', format: 'pem' }));
  const token = randomBytes(16).toString('hex');
  const controllerToken = randomBytes(16).toString('hex');
  const auditLog = write('audit.log', '');

  const [etcdPort, peerPort, apiPort] = await freePorts(3);
  const etcd = `http://${LOOPBACK}:${etcdPort}`;
  const access = { server: `https://${LOOPBACK}:${apiPort}`, ca: authority.cert, token };
  const apiServerFlags = {
    'etcd-servers': etcd,
    'bind-address': LOOPBACK,
    'advertise-address': LOOPBACK,
    'secure-port': `${apiPort}`,
    'endpoint-reconciler-type': 'none',
    'service-cluster-ip-range': '10.96.0.0/16',
    'tls-cert-file': write('server.crt', serving.cert),
    'tls-private-key-file': write('server.key', serving.key),
    'client-ca-file': write('ca.crt', authority.cert),
    'token-auth-file': write(
      'tokens.csv',
      `${token},admin,admin,system:masters\n${controllerToken},system:kube-controller-manager,kcm,system:masters\n`,
    ),
    'authorization-mode': 'RBAC',
    'allow-privileged': true,
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': signingKey,
    'service-account-signing-key-file': signingKey,
    'audit-policy-file': write('audit-policy.json', AUDIT_POLICY),
    'audit-log-path': auditLog,
    'audit-log-maxsize': 2000,
    'delete-collection-workers': 8,
  };
  const startApiServer = (): Promise<void> => {
    processes.start('kube-apiserver', apiServerFlags);
    return waitForPath(access, '/readyz', () => processes.check());
  };

  processes.start('etcd', {
    'data-dir': path.join(dir, 'etcd'),
    'unsafe-no-fsync': true,
    'listen-client-urls': etcd,
    'advertise-client-urls': etcd,
    'listen-peer-urls': `http://${LOOPBACK}:${peerPort}`,
  });
  await startApiServer();
  if (controllers.length > 0) {
    processes.start('kube-controller-manager', {
      kubeconfig: writeTokenKubeconfig(path.join(dir, 'controllers.kubeconfig'), { ...access, token: controllerToken }),
      controllers: controllers.join(','),
      'secure-port': 0,
      'leader-elect': false,
      'service-account-private-key-file': signingKey,
      'kube-api-qps': 200,
      'kube-api-burst': 400,
    });
    // The first sign that the controllers are at work.
    await waitForPath(access, '/api/v1/namespaces/default/serviceaccounts/default', () => processes.check());
  }

  return {
    ...access,
    etcd,
    kubeconfig: writeTokenKubeconfig(path.join(dir, 'kubeconfig'), access),
    kubectl: path.join(programFolder, 'kubectl'),
    clientCertificate: await clientCertificate(authority, 'certified-admin', 'system:masters'),
    readAuditLog: (start) => buffer(createReadStream(auditLog, { start })),
    async restartApiServer() {
      await processes.kill(['kube-apiserver']);
      await startApiServer();
    },
  };
}

/** Ports that were free a moment ago, all different. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => net.createServer().listen(0, LOOPBACK));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const addresses = servers.map((server) => server.address());
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return addresses.flatMap((address) => (typeof address === 'object' && address !== null ? address.port : []));
}
