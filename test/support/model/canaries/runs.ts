// The runs of a sequence of order, and what else happens during a canary.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Daemon } from '../../../../src/daemon/daemon.js';
import { connect } from '../../../../src/kube/connect.js';
import { Metrics } from '../../../../src/metrics/metrics.js';
import { runApprove } from '../../../../src/ops/approve.js';
import type { Json } from '../../api.js';
import { RUNS as ORDER_RUNS, play } from '../order/runs.js';
import { check, commit, type Stage } from '../order/stage.js';
import type { CanaryStage } from './stage.js';

/** More than the pause after a write takes, so that the clock never leaps between two writes of one change. */
const STILL_TICKS = 3;
const LEAP_MINUTES = 2.5;
/** The daemon learns of a tick through its watches. */
const DAEMON_TICK_MS = 20;

/** A stage on which up to `minutes` go by while a run only waits. */
function passing(stage: CanaryStage, minutes = 0): Stage {
  let [seen, stillTicks, left] = ['', 0, minutes];
  const tick = async () => {
    const hasChanged = await stage.tick();
    if (left <= 0) return hasChanged;
    const objects = await stage.live.list(['Deployment', 'Service', 'HTTPRoute']);
    const state = `${objects.map(({ metadata }) => metadata.resourceVersion)}`;
    stillTicks = hasChanged || state !== seen ? 0 : stillTicks + 1;
    seen = state;
    if (stillTicks === STILL_TICKS) {
      await stage.timeline.leap(LEAP_MINUTES);
      [stillTicks, left] = [0, left - LEAP_MINUTES];
    }
    return true;
  };
  return { ...stage, tick };
}

/** Runs until the pods have been left alone for a while. */
function daemon(stage: CanaryStage, draw: Json): Promise<unknown> {
  const say = (message: string) => void stage.story.push(`    daemon: ${message}`);
  const ignore = () => {};
  const log = { outcome: ignore, warnings: ignore, problems: ignore, revision: ignore, info: ignore };
  const election = { leaderElection: false, leaseNamespace: undefined, leaseMs: 15_000 };
  return play(stage, draw, async (options) => {
    setMaxListeners(0, options.signal);
    const clock = { ...options.clock, sleep: () => sleep(DAEMON_TICK_MS).then(options.clock.sleep) };
    const client = await connect(options);
    const all = { ...options, ...election, resyncMs: 600_000, clock };
    await new Daemon(client, all, new Metrics(), { ...log, warn: say, error: say }).run().finally(() => client.close());
  });
}

export const RUNS: Record<string, (stage: CanaryStage, draw: Json) => Promise<unknown>> = {
  'a pass': ORDER_RUNS['a pass'],
  '--wait': (stage, draw) => ORDER_RUNS['--wait'](passing(stage, draw.minutes), draw),
  killed: (stage, draw) => ORDER_RUNS.killed(passing(stage, draw.minutes), draw),
  named: ORDER_RUNS.named,
  rollback: ORDER_RUNS.rollback,
  daemon,

  approve: (stage, { all }) =>
    play(stage, {}, (options) => runApprove(stage.client, { ...options, selector: 'shop.web', all })),

  /** By the autoscaler, or else by a commit. */
  async scaling(stage, { replicas }) {
    const { config } = stage.referee;
    if (config.replicas !== 'autoscaled') return commit(stage, { ...config, replicas });
    stage.canaries.autoscaledTo = replicas;
    await stage.controllers.autoscale(replicas);
    await check(stage);
  },
};
