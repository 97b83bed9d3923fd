// Table tests of edition 2's planner. A row gives a deployed tree, and then what each of some passes must do.

import { describe, expect, it } from 'vitest';
import { passFrom } from '../../src/reconcile/pass.js';
import type { JobFinding } from '../../src/reconcile/plan/evidence.js';
import { isChange } from '../../src/reconcile/plan/step.js';
import type { Json } from './api.js';
import { evidenceOf, LiveObjects, NOW, nameOf, passFor, verdicts } from './plan.js';
import { type Files, settings, writeFiles } from './shop.js';
import { TestTree } from './tree.js';

export interface Turn {
  /** These change the tree and the cluster before the pass. */
  files?: Files;
  live?(live: LiveObjects): void;
  options?: Json;
  /** What the pod of each Job says. By default it has started. */
  pods?: Partial<JobFinding>;
  /** The claims that each custom resource owns, and the namespaces beyond reach in which the tree has workloads. */
  claims?: string[];
  elsewhere?: string[];
  /** A namespace beyond reach that has the tree's holds or revisions. */
  stateElsewhere?: string;
  /** Every step that is not `unchanged`, but for those about the inventory and namespaces. */
  verdicts?: Record<string, string>;
  /** The writes of those steps in order, such as `patch Deployment/shop-web`. A `#` stands for a hash. */
  writes?: string[];
  reasons?: Record<string, RegExp>;
  /** Checks the cluster after the pass. */
  leaves?(live: LiveObjects): void;
}

/** The first item is deployed in full. After the last turn, one more pass must find nothing to write. */
export type Story = [deployed: Files, ...turns: Turn[]];

export function stories(title: string, rows: Record<string, Story>) {
  describe(title, () => {
    it.each(Object.entries(rows))('%s', async (_, [files, ...turns]) => {
      const [tree, live] = [writeFiles(new TestTree(), { ...settings(), ...files }), new LiveObjects()];
      if (Object.keys(files).some((name) => name !== 'aldente.yaml')) {
        // Each migration and each link of `depends_on` takes a pass.
        for (let passes = 0; passes < 6; passes++)
          if ((await play(tree, live, { live: endJobs('Complete') })).length === 0) break;
        await play(tree, live, { verdicts: {} });
      }
      for (const turn of turns) await play(tree, live, turn);
      await play(tree, live, {
        options: turns.at(-1)?.options,
        pods: turns.at(-1)?.pods,
        claims: turns.at(-1)?.claims,
        elsewhere: turns.at(-1)?.elsewhere,
        stateElsewhere: turns.at(-1)?.stateElsewhere,
        writes: [],
      });
    });
  });
}

/** Gives the writes. */
async function play(tree: TestTree, live: LiveObjects, turn: Turn): Promise<string[]> {
  writeFiles(tree, turn.files ?? {});
  turn.live?.(live);
  const { sources, input } = await passFor(tree, live, turn.options);
  const finding = { hasStarted: true, isStuck: false, lines: [], ...turn.pods };
  const evidence = evidenceOf({ ...turn, finding, live });
  const { steps } = passFrom(sources, { ...input, evidence }).admission;
  const shown = steps.filter(({ type, subject }) => type !== 'unchanged' && subject !== 'cluster');
  const reasons = Object.fromEntries(shown.map((step) => [nameOf(step), 'reason' in step ? step.reason : undefined]));
  const writes = shown
    .filter(isChange)
    .flatMap((change) => [...change.prerequisites, ...change.writes])
    .filter(({ verb }) => verb !== 'confirm' && verb !== 'pause')
    .map(({ verb, ref }) => `${verb} ${ref.type.kind}/${ref.name.replace(/-[0-9a-f]{10}$/, '-#')}`);

  const context = JSON.stringify({ reasons, writes });
  if (turn.verdicts) expect(verdicts(shown), context).toEqual(turn.verdicts);
  if (turn.writes) expect([...new Set(writes)], context).toEqual(turn.writes);
  for (const [name, reason] of Object.entries(turn.reasons ?? {})) expect(reasons[name]).toMatch(reason);
  live.carryOut(steps);
  turn.leaves?.(live);
  return writes;
}

export function jobsIn(live: LiveObjects): Json[] {
  return live.items.filter(({ kind }) => kind === 'Job');
}

/** Ends each Job that is still running. */
export const endJobs = (type: 'Complete' | 'Failed') => (live: LiveObjects) => {
  const reason = type === 'Failed' ? 'BackoffLimitExceeded' : undefined;
  for (const job of jobsIn(live)) job.status ??= { conditions: [{ type, status: 'True', reason }] };
};

/** Adds a pod of a Deployment's present template. `hash` stands for that template. */
export const addPod =
  (hash: string, isReady: boolean, name = 'shop-web') =>
  (live: LiveObjects) => {
    const { metadata, spec } = live.find('Deployment', name);
    const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${name}-${hash}`, uid: hash };
    live.add({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: {
        name: `${owner.name}-0`,
        namespace: metadata.namespace,
        labels: { ...spec.template.metadata.labels, 'pod-template-hash': hash },
        ownerReferences: [owner],
      },
      spec: spec.template.spec,
      status: { phase: 'Running', conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False' }] },
    });
  };

/** The Deployment has one pod of the template `new`, beside its old ones. */
export const midRollout =
  (isReady: boolean, name = 'shop-web') =>
  (live: LiveObjects) => {
    addPod('new', isReady, name)(live);
    const { spec, status } = live.find('Deployment', name);
    Object.assign(status, { replicas: spec.replicas + 1, updatedReplicas: 1 });
  };

/** Only a ready pod of the template `hash` is left. */
export const rolledOut =
  (hash = 'new', name = 'shop-web') =>
  (live: LiveObjects) => {
    live.items = live.items.filter(({ kind, metadata }) => kind !== 'Pod' || !metadata.name.startsWith(name));
    addPod(hash, true, name)(live);
    live.add(live.find('Deployment', name));
  };

export const setState =
  (suffix: string, key: string, value: object | undefined, namespace = 'aldente') =>
  (live: LiveObjects) => {
    const metadata = { name: `aldente-test.acme${suffix}`, namespace };
    live.add({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: value ? { [key]: JSON.stringify(value) } : {} });
  };

export const hold = (id: string, namespace?: string) =>
  setState('', `hold.${id}`, { by: 'tester', reason: 'looking', until: new Date(NOW + 3_600_000) }, namespace);
export const release = (id: string) => setState('', `hold.${id}`, undefined);
