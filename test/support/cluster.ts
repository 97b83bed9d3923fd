import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import type { KeyPair } from '../../tools/cluster/certificates.js';
import { writeKubeconfig } from '../../tools/cluster/control-plane.js';
import { run } from '../../tools/cluster/programs.js';
import { type Cluster, startCluster } from '../../tools/cluster/start.js';
import { callApi, ignoreNotFound, type Json } from './api.js';
import type { Audited } from './audit.js';
import { resetCluster } from './reset.js';
import { borrowPlane, type Lent, ownPlane } from './shared-plane.js';

export { eventually } from './eventually.js';

export interface KubeconfigOverrides {
  readonly server?: string;
  readonly ca?: string;
  readonly token?: string;
  /** More keys for the cluster entry, as a kubeconfig spells them. */
  readonly cluster?: object;
  /** The whole user entry, in place of a token. */
  readonly user?: object;
}

/** Call at the top of a test file: an empty control plane, by default with controllers, for all of its tests. */
export function useCluster({ controllers = true } = {}): TestCluster {
  let running: Lent | undefined;
  beforeAll(async () => {
    running = controllers ? await borrowPlane() : ownPlane(await startCluster({ controllers }));
  });
  afterAll(() => running?.giveBack());
  return new TestCluster(() => {
    if (running === undefined) throw new Error('The cluster is only there inside tests and hooks.');
    return running;
  });
}

export class TestCluster {
  constructor(private readonly running: () => Lent) {}

  private get plane(): Cluster {
    return this.running().plane;
  }

  get kubeconfig(): string {
    return this.plane.kubeconfig;
  }

  get server(): string {
    return this.plane.server;
  }

  /** PEM. */
  get ca(): string {
    return this.plane.ca;
  }

  get token(): string {
    return this.plane.token;
  }

  get clientCertificate(): KeyPair {
    return this.plane.clientCertificate;
  }

  /** A fresh path, in a folder that goes with the cluster. */
  tempPath(name: string): string {
    return path.join(this.plane.dir, `${randomUUID()}-${name}`);
  }

  /** Throws unless the answer is 2xx. A PATCH is a merge patch, or a JSON Patch if the body is an array. */
  api(method: string, path: string, body?: unknown, contentType?: string): Promise<Json> {
    return callApi(this.plane, method, path, body, contentType);
  }

  /** Undefined on 404. */
  get(path: string): Promise<Json> {
    return this.api('GET', path).catch(ignoreNotFound);
  }

  /** Whether the server is older than Kubernetes 1.`minor`, for a test of something that it would lack. */
  async isOlderThan(minor: number): Promise<boolean> {
    return Number.parseInt((await this.api('GET', '/version')).minor, 10) < minor;
  }

  /** Returns stdout, and throws if kubectl fails. */
  kubectl(...args: string[]): Promise<string> {
    const { kubectl, kubeconfig, dir } = this.plane;
    return run(kubectl, ['--kubeconfig', kubeconfig, '--cache-dir', path.join(dir, 'kubectl-cache'), ...args]);
  }

  /** The requests that aldente made while `action` ran. */
  audit<T>(action: () => T | Promise<T>): Promise<Audited<T>> {
    return this.running().auditLog.during(action);
  }

  kubeconfigFor(overrides: KubeconfigOverrides = {}): string {
    const { server = this.server, ca = this.ca, token = this.token, cluster, user = { token } } = overrides;
    const entry = { server, 'certificate-authority-data': btoa(ca), ...cluster };
    return writeKubeconfig(this.tempPath('kubeconfig'), entry, user);
  }

  /** Creates the account if need be. It has no rights until a test binds some. */
  async serviceAccountToken(namespace: string, name: string): Promise<string> {
    const account = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}`;
    await this.api(
      'PATCH',
      account,
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } },
      'application/apply-patch+yaml',
    );
    return (await this.api('POST', `${account}/token`, { spec: {} })).status.token;
  }

  /** Kills it and starts it again on the same port. Resolves once it is ready. */
  restartApiServer(): Promise<void> {
    return this.plane.restartApiServer();
  }

  /** Removes workloads, pods, claims, HPAs, PDBs, Services, ConfigMaps and Leases. Namespaces, accounts and RBAC stay. */
  reset(): Promise<void> {
    return resetCluster(this.plane);
  }
}
