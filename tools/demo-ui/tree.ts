// The demo's config tree, in git. Its two clusters are two namespaces of one control plane.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { dump } from 'js-yaml';
import { checksInRecipe, OWN_METRICS } from '../recipes.js';

export const CLUSTERS = ['staging', 'prod'] as const;
export type ClusterName = (typeof CLUSTERS)[number];

const WEB = { ports: { http: 8080 }, readiness: '/healthz', expose: { port: 80 } };
const SERVICES: Readonly<Record<string, { readonly tag: string; readonly instances: object }>> = {
  accounts: { tag: '5.2.0', instances: { api: { ...WEB, instances: 2 } } },
  blog: { tag: '2.0.3', instances: { web: WEB } },
  checkout: { tag: '3.1.0', instances: { api: { ...WEB, instances: 2, on_failure: 'rollback' } } },
  mailer: { tag: '0.9.4', instances: { sender: { on_failure: 'stay' }, digest: { schedule: '0 7 * * *' } } },
  search: { tag: '7.4.1', instances: { api: { ...WEB, instances: 2 }, indexer: {} } },
  shop: { tag: '1.4.2', instances: { web: WEB, worker: { cmd: ['bin/worker'] } } },
};

export class DemoTree {
  constructor(
    readonly dir: string,
    prometheusUrl: string,
  ) {
    const cluster = (name: string): object => ({
      context: `acme-${name}`,
      namespaces: [name],
      prometheus: { url: prometheusUrl },
    });
    this.write('aldente.yaml', {
      edition: 2,
      tree: 'acme',
      clusters: Object.fromEntries(CLUSTERS.map((name) => [name, cluster(name)])),
      defaults: { cpus: '100m', mem: '256Mi' },
    });
    for (const [service, { tag, instances }] of Object.entries(SERVICES)) {
      this.write(`${service}/kubernetes.yaml`, instances);
      for (const name of CLUSTERS) this.setTag(service, name, tag);
    }
    this.write('shop/kubernetes-prod.yaml', {
      web: { instances: 6, canary: ['15%', '30%', '50%'], observe: '40s', checks: checksInRecipe(OWN_METRICS) },
    });
    this.write('search/manifests/synonyms.yaml', {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'synonyms' },
      data: { sofa: 'couch' },
    });
    this.git('ada', 'init', '--quiet');
    this.commit('ada', 'Describe the fleet');
  }

  setTag(service: string, cluster: ClusterName, tag: string, more: object = {}): void {
    this.write(`${service}/service-${cluster}.yaml`, {
      namespace: cluster,
      image: `ghcr.io/example/${service}:${tag}`,
      ...more,
    });
  }

  commit(author: string, subject: string): void {
    this.git(author, 'add', '.');
    this.git(author, 'commit', '--quiet', '--allow-empty', '--message', subject);
  }

  private write(file: string, content: object): void {
    const full = path.join(this.dir, file);
    mkdirSync(path.dirname(full), { recursive: true });
    writeFileSync(full, dump(content, { noRefs: true }));
  }

  private git(author: string, ...args: string[]): void {
    const identity = ['-c', `user.name=${author}`, '-c', `user.email=${author}@example.com`];
    execFileSync('git', [...identity, ...args], { cwd: this.dir, env: { PATH: process.env.PATH }, stdio: 'pipe' });
  }
}
