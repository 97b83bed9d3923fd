// The planner with no API server: a tree and live objects go in, and a plan comes out.

import { expect } from 'vitest';
import { Selection } from '../../src/config/selector.js';
import { readTree } from '../../src/config/tree.js';
import { namespaceObjects } from '../../src/format/namespace.js';
import { render } from '../../src/index.js';
import { parseLive } from '../../src/kube/live.js';
import type { ObjectRef, ResourceType } from '../../src/kube/resources.js';
import { RESOURCES, resource } from '../../src/kube/resources.js';
import { inputFrom } from '../../src/reconcile/input.js';
import type { Pass } from '../../src/reconcile/pass.js';
import { passFrom } from '../../src/reconcile/pass.js';
import type { Verdict } from '../../src/reconcile/plan/evidence.js';
import { Evidence } from '../../src/reconcile/plan/evidence.js';
import type { Step } from '../../src/reconcile/plan/step.js';
import { isChange } from '../../src/reconcile/plan/step.js';
import { type PodState, podStateOf, selects } from '../../src/reconcile/plan/traffic/routing.js';
import { entryOf, Snapshot } from '../../src/reconcile/read/snapshot.js';
import { readSources } from '../../src/reconcile/read/sources.js';
import { reportPass } from '../../src/reconcile/report/pass-report.js';
import { healthOf } from '../../src/wrappers/health.js';
import { KINDS } from '../../src/wrappers/kinds.js';
import type { Json } from './api.js';
import { FLINK, FLINK_CRD } from './resources.js';
import type { TestTree } from './tree.js';

export const NOW = Date.parse('2030-01-01T00:00:00Z');

/** Objects as a list would return them, which a test may change before it plans. */
export class LiveObjects {
  items: Json[] = [];

  /** What a pass over the tree would have left, with every rollout complete. */
  static async of(tree: TestTree): Promise<LiveObjects> {
    const live = new LiveObjects();
    const { run } = await readTree(tree.options);
    for (const instance of (await render(tree.options)).instances as Json[]) {
      const objects = instance.objects ?? [];
      const namespaces = objects.slice(0, 1).map(({ metadata }) => metadata.namespace);
      for (const object of [...namespaces.flatMap((name) => namespaceObjects(name, run)), ...objects]) live.add(object);
    }
    return live;
  }

  /** As `of`, but with the parts that the options include, in a cluster that has the CRD of `FLINK`. */
  static async after(tree: TestTree, options: Json): Promise<LiveObjects> {
    const live = new LiveObjects();
    live.add(FLINK_CRD);
    return live.carryOut((await passFor(tree, live, options)).admission.steps);
  }

  /** Stores what these steps write, to set the scene for the next plan. Every rollout completes at once. */
  carryOut(steps: readonly Step[]): this {
    for (const write of steps.filter(isChange).flatMap(({ prerequisites, writes }) => [...prerequisites, ...writes])) {
      const { apiVersion, kind } = write.ref.type;
      const found = this.at(write.ref);
      if (write.verb === 'delete') this.items = this.items.filter((item) => item !== found);
      if (write.verb === 'patch') this.add(patched(found, write.operations));
      if (write.verb !== 'create' && write.verb !== 'apply') continue;
      const body: Json = JSON.parse(JSON.stringify(write.body));
      this.add({ apiVersion, kind, ...body, metadata: { ...body.metadata, namespace: write.ref.namespace } });
    }
    return this;
  }

  at({ type, namespace, name }: ObjectRef): Json {
    return this.items.find(
      ({ kind, metadata }) => kind === type.kind && metadata.namespace === namespace && metadata.name === name,
    );
  }

  add(object: Json): Json {
    const { kind, metadata } = object;
    const uid = `uid-${kind}-${metadata.namespace ?? ''}-${metadata.name}`;
    const stored = structuredClone(object);
    stored.metadata = { creationTimestamp: '2029-01-01T00:00:00Z', ...stored.metadata, uid, resourceVersion: '1' };
    if (kind === 'Deployment' || kind === 'StatefulSet') setAvailable(stored, stored.spec.replicas);
    this.items = [...this.items.filter((item) => item.metadata.uid !== uid), stored];
    return stored;
  }

  find(kind: string, name: string): Json {
    const found = this.items.find((item) => item.kind === kind && item.metadata.name === name);
    if (!found) throw new Error(`There is no ${kind} ${name}`);
    return found;
  }

  /** The objects that are named like an instance's workload. */
  named(name: string): Json[] {
    return this.items.filter((item) => item.metadata.name === name);
  }

  names(kind: string): string[] {
    return this.items.flatMap((item) => (item.kind === kind ? item.metadata.name : [])).sort();
  }

  remove(kind: string, name: string): void {
    const found = this.find(kind, name);
    this.items = this.items.filter((item) => item !== found);
  }

  hold(id: string, until = '2030-01-01T02:00:00Z'): void {
    this.setState('aldente-test', `hold.${id}`, { by: 'tester', reason: 'looking', until });
  }

  /** Sets one key of a ConfigMap in the state namespace, or removes it. */
  setState(name: string, key: string, value: object | undefined): void {
    const metadata = { name, namespace: 'paasta' };
    const { [key]: _, ...others } = this.at({ type: RESOURCES.ConfigMap, ...metadata })?.data ?? {};
    const data = value ? { ...others, [key]: JSON.stringify(value) } : others;
    this.add({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data });
  }
}

/** Our patches address only keys of mappings, and whole lists. */
function patched(object: Json, operations: readonly Json[]): Json {
  const copy = structuredClone(object);
  for (const { op, path, value } of JSON.parse(JSON.stringify(operations))) {
    const keys = path.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    const parent = keys.slice(1, -1).reduce((inner, key) => inner[key], copy);
    if (op === 'remove') delete parent[keys.at(-1)];
    else if (op !== 'test') parent[keys.at(-1)] = value;
  }
  return copy;
}

export function setAvailable(workload: Json, available: number): void {
  const { replicas } = workload.spec;
  workload.status = {
    observedGeneration: 0,
    replicas,
    updatedReplicas: replicas,
    availableReplicas: available,
    readyReplicas: available,
  };
}

export function snapshotOf(live: LiveObjects): Snapshot {
  const snapshot = new Snapshot();
  for (const item of live.items) snapshot.put(entryOf(typeOf(item), item));
  for (const type of [...KINDS.map((row) => row.type), RESOURCES.Secret, typeOf(FLINK), ...live.items.map(typeOf)])
    snapshot.setListing(type, { type });
  return snapshot;
}

export function typeOf({ apiVersion, kind }: Json): ResourceType {
  return Object.values(RESOURCES).find((type) => type.kind === kind) ?? resource(apiVersion, kind);
}

/** An answer to every question. By default nothing owns a claim, no checkout is older, and no pod has been looked at. */
export function evidenceOf({
  claims = [],
  elsewhere = [],
  stateElsewhere,
  finding,
  verdictOn,
  ours,
  live,
}: Json = {}): Evidence {
  return new Evidence((question) => {
    const { about } = question;
    if (about === 'claims') return { about, names: claims };
    if (about === 'elsewhere') return { about, namespaces: elsewhere, state: stateElsewhere };
    if (about === 'job') return finding && { about, finding };
    if (about === 'rollout') return verdictOn && { about, verdict: verdictOn(question) };
    if (about === 'health') return { about, verdict: healthVerdict(live?.at(question.object)) };
    if (about === 'content') return { about, item: withAppliedFields(live?.at(question.ref)) };
    if (about === 'routes')
      return { about, items: live?.items.filter(({ kind }) => kind === question.type.kind) ?? [] };
    if (about === 'pods') return { about, pods: podsFor(question, live) };
    if (about === 'commit') return { about, ours };
    return about === 'record' ? { about } : undefined;
  });
}

/** Where a test has made no pods, the planner goes by the workloads. */
function podsFor({ namespace, selector }: Json, live: LiveObjects | undefined): PodState[] | undefined {
  const pods = live?.items.filter(({ kind, metadata }) => kind === 'Pod' && metadata.namespace === namespace) ?? [];
  return pods.length > 0 ? pods.map(podStateOf).filter(({ labels }) => selects(selector, labels)) : undefined;
}

function healthVerdict(item: Json): Verdict {
  const { state, reason } = item
    ? healthOf(parseLive(typeOf(item), item))
    : { state: 'missing', reason: 'it does not exist' };
  return state === 'healthy' ? { state: 'complete' } : { state: 'rolling', why: reason };
}

/** Objects in memory have no `managedFields`, so all of an applied one counts as ours. */
function withAppliedFields(item: Json): Json {
  if (!item || item.metadata.managedFields) return item;
  const entry = { manager: 'aldente', operation: 'Apply', apiVersion: item.apiVersion, fieldsV1: {} };
  const own = Object.keys(item).filter((field) => field !== 'status');
  entry.fieldsV1 = Object.fromEntries(own.map((field) => [`f:${field}`, {}]));
  return { ...item, metadata: { ...item.metadata, managedFields: [entry] } };
}

/** What `reconcile` plans from this tree and these objects. */
export async function passFor(tree: TestTree, live: LiveObjects, options: Json = {}, now = NOW): Promise<Pass> {
  const selection = new Selection(options.selectors ?? [], options.shard);
  const sources = await readSources({ ...tree.options, ...options }, selection);
  const input = await inputFrom({ sources, selection, options }, snapshotOf(live), now);
  return passFrom(sources, { ...input, evidence: evidenceOf({ live }) });
}

/** The report that `diff -o json` would print, and the requests that a pass would send. */
export async function planFor(tree: TestTree, live: LiveObjects, options: Json = {}): Promise<Json> {
  const pass = await passFor(tree, live, options);
  const requests = pass.admission.steps
    .filter(isChange)
    .filter(({ subject }) => subject !== 'cluster')
    .flatMap(({ id, prerequisites, writes }) => [...prerequisites, ...writes].map((write) => describeWrite(id, write)));
  return JSON.parse(JSON.stringify({ report: reportPass(pass), requests }).replaceAll(tree.dir, ''));
}

/** Each step's action, or the cause that withholds it. A step that is not about an instance has its subject first. */
export function verdicts(steps: readonly Step[]): Record<string, string> {
  const verdictOf = (step: Step) => (isChange(step) ? step.action : step.type === 'withheld' ? step.cause : step.type);
  return Object.fromEntries(steps.map((step) => [nameOf(step), verdictOf(step)]));
}

/** The mark of a blocked delete is `mark ID`, and what goes ahead of a withheld pod template is `meanwhile ID`. */
export function nameOf({ subject, id, part }: Step): string {
  const name = subject === 'instance' ? id : `${subject} ${id}`;
  return part ? `${part.role === 'mark' ? 'mark' : 'meanwhile'} ${name}` : name;
}

/** Plans a pass that must succeed, stores what it writes, and gives its report. */
export async function deploy(tree: TestTree, live: LiveObjects, options: Json = {}): Promise<Json> {
  const pass = await passFor(tree, live, options);
  const report = reportPass(pass);
  expect(report.ok).toBe(true);
  live.carryOut(pass.admission.steps);
  return report;
}

/** The report of a pass that must find nothing to write. */
export async function idlePlanFor(tree: TestTree, live: LiveObjects, options: Json = {}): Promise<Json> {
  const { report, requests } = await planFor(tree, live, options);
  expect([...requests, ...report.namespaceWrites]).toEqual([]);
  return report;
}

function describeWrite(id: string, { ref, verb, ...rest }: Json): Json {
  return { id, verb, object: [ref.type.kind, ref.namespace, ref.name].filter(Boolean).join('/'), ...rest };
}
