import { writeFileSync } from 'node:fs';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KeyPair } from './certificates.js';

/** An administrator's way in. */
export interface Access {
  readonly server: string;
  /** The certificate is in PEM. */
  readonly ca: string;
  readonly token: string;
}

/** A running control plane. It has no kubelet to offer, so pods stay Pending. */
export interface ControlPlane extends Access {
  readonly kubeconfig: string;
  readonly kubectl: string;
  readonly clientCertificate: KeyPair;
  /** The URL of its etcd. kind keeps that inside a container. */
  readonly etcd?: string;
  /** The audit log, from this byte on. */
  readAuditLog(offset: number): Promise<Buffer>;
  restartApiServer(): Promise<void>;
}

export const AUDIT_POLICY = JSON.stringify({
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  rules: [
    { level: 'None', users: ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] },
    { level: 'None', userGroups: ['system:nodes', 'system:serviceaccounts:kube-system'] },
    { level: 'Metadata' },
  ],
});

export function writeKubeconfig(file: string, cluster: object, user: object): string {
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'local',
    clusters: [{ name: 'local', cluster }],
    users: [{ name: 'local', user }],
    contexts: [{ name: 'local', context: { cluster: 'local', user: 'local' } }],
  };
  writeFileSync(file, `${JSON.stringify(config, undefined, 2)}\n`, { mode: 0o600 });
  return file;
}

export function writeTokenKubeconfig(file: string, { server, ca, token }: Access): string {
  return writeKubeconfig(file, { server, 'certificate-authority-data': btoa(ca) }, { token });
}

/** Polls until a GET of `path` succeeds. `check` throws to give up early. */
export async function waitForPath(access: Access, path: string, check?: () => void): Promise<void> {
  const deadline = Date.now() + 120_000;
  while (!(await answers(access, path))) {
    check?.();
    if (Date.now() > deadline) throw new Error(`${access.server}${path} did not come up in two minutes`);
    await sleep(100);
  }
}

function answers({ server, ca, token }: Access, path: string): Promise<boolean> {
  const options = {
    ca,
    agent: false,
    headers: { authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(2000),
  };
  return new Promise((resolve) => {
    https
      .get(server + path, options, (response) => resolve(response.resume().statusCode === 200))
      .on('error', () => resolve(false));
  });
}
