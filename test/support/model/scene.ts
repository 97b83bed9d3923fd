// All that one sequence works with.
import { onTestFinished } from 'vitest';
import type { KubeClient } from '../../../src/kube/client.js';
import { connect } from '../../../src/kube/connect.js';
import type { Json } from '../api.js';
import type { TestCluster } from '../cluster.js';
import { type FaultProxy, startProxy } from '../proxy.js';
import { HastyClock } from './clock.js';
import { Controllers } from './controllers.js';
import { Journal } from './journal.js';
import { Live, type Snapshot } from './live.js';
import type { Tree } from './tree.js';

export interface Scene {
  readonly cluster: TestCluster;
  readonly live: Live;
  /** The many plans that are only compared share this client, since handshakes would take most of their time. */
  readonly client: KubeClient;
  readonly controllers: Controllers;
  readonly journal: Journal;
  /** The daemon's. */
  readonly clock: HastyClock;
  readonly proxy: FaultProxy;
  readonly trees: readonly Tree[];
  /** The cluster after the latest run, with the sequence's own changes since. */
  now: Snapshot;
  /** By a workload's uid, what was last set by hand. */
  readonly handEdits: Map<string, { replicas?: number; image?: string }>;
  /** By a workload's uid, the value that its secret had when its pod template was written. */
  readonly secretsInUse: Map<string, string>;
  /** What has happened so far, to be shown with a failure. */
  readonly story: string[];
  /** Notes that an operation really took place, or that a guard really held something back. */
  count(what: string): void;
}

export async function setScene(cluster: TestCluster, trees: Tree[], count: Scene['count']): Promise<Scene> {
  const live = new Live(cluster);
  onTestFinished(() => live.close());
  const controllers = new Controllers(live);
  await controllers.collectGarbage();
  await live.clear();
  const journal = await Journal.open(live, ['ConfigMap']);
  const proxy = await startProxy(cluster);
  const client = await connect({ kubeconfig: cluster.kubeconfig });
  onTestFinished(() => client.close());
  const notes = { now: new Map<string, Json>(), handEdits: new Map(), secretsInUse: new Map(), story: [] };
  return { cluster, live, client, controllers, journal, clock: new HastyClock(), proxy, trees, count, ...notes };
}
