// All that a sequence of deploys works with.
import { onTestFinished } from 'vitest';
import type { KubeClient } from '../../../../src/kube/client.js';
import { connect } from '../../../../src/kube/connect.js';
import type { Json } from '../../api.js';
import type { TestCluster } from '../../cluster.js';
import { type FaultProxy, startProxy } from '../../proxy.js';
import { HastyClock } from '../clock.js';
import { Journal } from '../journal.js';
import { Live } from '../live.js';
import { Pods } from './pods.js';
import { Repository } from './repository.js';
import { Referee } from './rules.js';

export interface Stage {
  readonly cluster: TestCluster;
  /** Most passes share it, since handshakes would take much of their time. */
  readonly client: KubeClient;
  readonly repository: Repository;
  readonly journal: Journal;
  readonly pods: Pods;
  readonly referee: Referee;
  readonly proxy: FaultProxy;
  /** Only runs that come late have it, since a process of its own has the real clock. */
  readonly clock: HastyClock;
  readonly story: string[];
  count(what: string): void;
}

export async function setStage(cluster: TestCluster, policies: Json, count: Stage['count']): Promise<Stage> {
  const live = new Live(cluster);
  onTestFinished(() => Pods.clear(live).finally(() => live.close()));
  await live.clear();
  const journal = await Journal.open(live, ['Deployment', 'ConfigMap', 'Job']);
  const repository = new Repository(policies);
  const story = [JSON.stringify(policies)];
  const helpers = { pods: new Pods(live, journal), referee: new Referee(repository, story, count) };
  const proxy = await startProxy(cluster);
  const client = await connect({ kubeconfig: cluster.kubeconfig });
  onTestFinished(() => client.close());
  return { cluster, client, repository, journal, proxy, clock: new HastyClock(), story, count, ...helpers };
}

/** Runs `action`, which reads the checkout, and then checks each write that it has made. */
export async function checked<T>(stage: Stage, { rollback }: Json, action: () => Promise<T>): Promise<T> {
  const { journal, referee } = stage;
  referee.hasRollbackFlag = rollback === true;
  const result = await action();
  await journal.check(referee.rules);
  referee.afterRun(journal.latest);
  return result;
}
