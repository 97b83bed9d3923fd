// What is in the cluster, as an administrator sees it.

import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { ignoreNotFound, type Json, ResponseError } from '../api.js';
import type { TestCluster } from '../cluster.js';
import { CONFIG_SHA, collectionPath } from '../deploy.js';
import type { Tree } from './tree.js';

const PLURALS = {
  Deployment: 'deployments',
  StatefulSet: 'statefulsets',
  HorizontalPodAutoscaler: 'horizontalpodautoscalers',
  PodDisruptionBudget: 'poddisruptionbudgets',
  Service: 'services',
  Ingress: 'ingresses',
  Secret: 'secrets',
  ConfigMap: 'configmaps',
  Job: 'jobs',
  Pod: 'pods',
  ServiceAccount: 'serviceaccounts',
  HTTPRoute: 'httproutes',
};
export const ALL_KINDS = Object.keys(PLURALS);
/** Those that sequences of edits have. */
const SNAPSHOT_KINDS = ALL_KINDS.slice(0, ALL_KINDS.indexOf('Job'));
const OURS = `?fieldSelector=${['default', 'kube-system'].map((name) => `metadata.namespace!=${name}`)}`;

/** Objects by `<kind> <namespace>/<name>`. */
export type Snapshot = Map<string, Json>;

const pathOfAll = (kind: string, namespace?: string) =>
  collectionPath(PLURALS[kind], namespace).replace(
    /^\/api\/v1(?=.*\/httproutes$)/,
    '/apis/gateway.networking.k8s.io/v1',
  );

export const keyOf = ({ kind, metadata }: Json) => `${kind} ${metadata.namespace}/${metadata.name}`;
export const pathTo = ({ kind, metadata }: Json) => `${pathOfAll(kind, metadata.namespace)}/${metadata.name}`;
export const listPath = (kind: string) => pathOfAll(kind) + OURS;
export const isWorkload = ({ kind }: Json) => kind === 'Deployment' || kind === 'StatefulSet';
/** A workload and its members are named for their instance. */
export const idOf = ({ metadata }: Json): string => metadata.name.replace('-', '.');
export const shaOf = (workload: Json) =>
  workload?.metadata.labels[CONFIG_SHA] ?? workload?.metadata.labels['aldente.dev/config-sha'];
export const containerOf = (workload: Json) => workload.spec.template.spec.containers[0];
export const variableOf = (workload: Json, name: string) =>
  containerOf(workload).env?.find((entry) => entry.name === name);
export const plaintextOf = (secret: Json) => secret && atob(Object.values<string>(secret.data)[0]);

export const isObserved = ({ metadata, status }: Json) => status.observedGeneration === metadata.generation;
export const isReady = (workload: Json) =>
  isObserved(workload) && (workload.status.availableReplicas ?? 0) >= workload.spec.replicas;
export const isRolledOut = (workload: Json) =>
  isReady(workload) && (workload.status.updatedReplicas ?? 0) === (workload.status.replicas ?? 0);

/** One sequence's view of the cluster. It keeps its connections open, since it lists everything around each run. */
export class Live {
  private readonly agent: https.Agent;
  /** By uid, the tree in whose turn each object appeared. Labels are what is being tested, so they can't tell. */
  private readonly owners = new Map<string, Tree | 'a stranger'>();

  constructor(private readonly cluster: TestCluster) {
    this.agent = new https.Agent({ keepAlive: true, ca: cluster.ca });
  }

  open(method: string, path: string, body?: unknown): Promise<IncomingMessage> {
    const patch = Array.isArray(body) ? 'application/json-patch+json' : 'application/merge-patch+json';
    const headers = {
      authorization: `Bearer ${this.cluster.token}`,
      'content-type': method === 'PATCH' ? patch : 'application/json',
    };
    return new Promise((resolve, reject) => {
      const request = https.request(this.cluster.server + path, { method, headers, agent: this.agent }, resolve);
      request.on('error', reject).end(JSON.stringify(body));
    });
  }

  async api(method: string, path: string, body?: unknown): Promise<Json> {
    const response = await this.open(method, path, body);
    const answer: Json = await json(response);
    const { statusCode = 0 } = response;
    if (statusCode >= 300) throw new ResponseError(statusCode, `${method} ${path}: ${answer.message}`);
    return answer;
  }

  /** All that isn't on its way out. Whatever is new is taken for the work of `author`. */
  async snapshot(author: Tree | 'a stranger'): Promise<Snapshot> {
    const objects = (await this.list()).filter(({ metadata }) => !metadata.deletionTimestamp);
    for (const { metadata } of objects) if (!this.owners.has(metadata.uid)) this.owners.set(metadata.uid, author);
    return new Map(objects.map((object) => [keyOf(object), object]));
  }

  /** Creates an object for `owner`, and its namespace if need be. */
  async create(object: Json, owner: Tree | 'a stranger'): Promise<Json> {
    const { namespace } = object.metadata;
    if (!(await this.cluster.get(`/api/v1/namespaces/${namespace}`)))
      await this.api('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
    const created = await this.api('POST', collectionPath(PLURALS[object.kind], namespace), object);
    this.owners.set(created.metadata.uid, owner);
    return created;
  }

  ownerOf({ metadata }: Json): Tree | 'a stranger' | undefined {
    return this.owners.get(metadata.uid);
  }

  workloadsOf(tree: Tree, snapshot: Snapshot): Json[] {
    return [...snapshot.values()].filter((object) => isWorkload(object) && this.ownerOf(object) === tree);
  }

  /** Leaves only namespaces and what aldente puts in each. */
  async clear(kinds = SNAPSHOT_KINDS): Promise<void> {
    for (let left = await this.list(kinds); left.length > 0; left = await this.list(kinds)) {
      const remove = (object: Json) =>
        object.metadata.finalizers?.length
          ? this.api('PATCH', pathTo(object), { metadata: { finalizers: null } })
          : this.api('DELETE', `${pathTo(object)}?propagationPolicy=Background`);
      await Promise.all(left.map((object) => remove(object).catch(ignoreNotFound)));
    }
  }

  close(): void {
    this.agent.destroy();
  }

  async list(kinds: readonly string[] = SNAPSHOT_KINDS): Promise<Json[]> {
    const lists = kinds.map(async (kind) => {
      const { items } = await this.api('GET', listPath(kind));
      return items.map((item) => ({ ...item, kind }));
    });
    return (await Promise.all(lists)).flat();
  }
}
