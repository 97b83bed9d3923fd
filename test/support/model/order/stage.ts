// All that a sequence of ordered changes works with.
import { rmSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import type { KubeClient } from '../../../../src/kube/client.js';
import { connect } from '../../../../src/kube/connect.js';
import type { TestCluster } from '../../cluster.js';
import { type FaultProxy, startProxy } from '../../proxy.js';
import { writeFiles } from '../../shop.js';
import { TestTree } from '../../tree.js';
import { Journal } from '../journal.js';
import { ALL_KINDS, Live } from '../live.js';
import { type Config, filesOf } from './config.js';
import { Controllers } from './controllers.js';
import { Referee } from './rules.js';

const WATCHED = ALL_KINDS.filter((kind) => !['HorizontalPodAutoscaler', 'PodDisruptionBudget'].includes(kind));
export const TICK_MS = 1000;
/** Two of these outlast `rollout_timeout`. */
const STUCK_TICK_MS = 6 * 60_000;

export interface Stage {
  readonly live: Live;
  readonly files: TestTree;
  readonly client: KubeClient;
  readonly proxy: FaultProxy;
  readonly journal: Journal;
  readonly controllers: Controllers;
  readonly referee: Referee;
  readonly story: string[];
  count(what: string): void;
  now(): number;
  skip(ms: number): void;
  /** Lets the controllers act, and moves the clock on. Says whether anything has happened. */
  tick(): Promise<boolean>;
}

export async function setStage(cluster: TestCluster, config: Config, count: Stage['count']): Promise<Stage> {
  const live = new Live(cluster);
  await live.clear(ALL_KINDS);
  const journal = await Journal.open(live, WATCHED);
  let aheadMs = 0;
  const now = () => Date.now() + aheadMs;
  const controllers = new Controllers(live, now);
  journal.onEvent = (type, object) => {
    const isOwner = ['Deployment', 'StatefulSet', 'Job'].includes(object.kind);
    // A failure shows in the next tick.
    if (isOwner && (type === 'DELETED' || object.metadata.deletionTimestamp))
      controllers.collect(object).catch(() => {});
  };
  const client = await connect({ kubeconfig: cluster.kubeconfig });
  onTestFinished(async () => {
    journal.onEvent = undefined;
    client.close();
    await live.clear(ALL_KINDS).finally(() => live.close());
  });
  const skip = (ms: number) => {
    aheadMs += ms;
  };
  const tick = async () => {
    const hasChanged = await controllers.tick();
    skip(!hasChanged && controllers.isStuck ? STUCK_TICK_MS : TICK_MS);
    return hasChanged;
  };
  const story = [JSON.stringify(config)];
  const referee = new Referee(config, story, count);
  const proxy = await startProxy(cluster);
  return { live, files: new TestTree(), client, proxy, journal, controllers, referee, story, count, now, skip, tick };
}

export function commit({ files, referee }: Stage, config: Config): void {
  rmSync(files.soaDir, { recursive: true });
  writeFiles(files, filesOf(config));
  referee.config = config;
}

/** Gives each write since the last check to the rules, also if the controllers have tripped over one. */
export async function check({ journal, controllers, referee }: Stage): Promise<void> {
  await controllers.inTurn(async () => {}).finally(() => journal.check(referee.rules));
}
