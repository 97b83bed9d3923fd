// What must hold after every write while versions go by canary, on top of the rules of order.
import { expect } from 'vitest';
import type { Json } from '../../api.js';
import { imageIn } from '../deploys/pods.js';
import { fateOf, isBad } from '../deploys/repository.js';
import type { Write, WriteRule } from '../journal.js';
import { isWorkload, keyOf, type Snapshot } from '../live.js';
import type { Config } from '../order/config.js';
import { roleOf, servedPorts } from '../order/objects.js';
import type { Stage } from '../order/stage.js';
import { historiesIn, historyIn, newsIn } from '../revisions.js';
import {
  backendsOf,
  CANARY,
  healthyVersions,
  isSplit,
  isTemporary,
  MAIN,
  readyPodsOf,
  routeIn,
  versionOf,
  weightIn,
} from './objects.js';
import type { Silences } from './prometheus.js';
import { MINUTE, type Timeline } from './timeline.js';

const OBSERVE_MS = 5 * MINUTE;

/** What a version has earned at best. aldente may be behind that, but never ahead. */
interface Trial {
  passed: number;
  /** Since when the next step has had its share. */
  since?: number;
  /** Someone has ended the watch that follows its rollout. */
  isApproved?: boolean;
  /** The sizes that the main Deployment has had meanwhile. */
  readonly sizes: Set<number>;
}

const hasNewTemplate = ({ before, after }: Write) =>
  before && after && JSON.stringify(before.spec.template) !== JSON.stringify(after.spec.template);
const isOf = ({ before, after }: Write, key: string) => keyOf(after ?? before) === key;
/** The most pods, beside these old ones, that stay within a share. There is always one. */
const podsFor = (share: number, old: number) => Math.max(Math.floor((share * old) / (100 - share)), 1);

export class CanaryReferee {
  /** By version, the config that it came from. */
  readonly configs = new Map<string, Config>();
  /** What the autoscaler has last asked for. */
  autoscaledTo: number | undefined;
  private readonly trials = new Map<string, Trial>();
  private isServing = false;

  constructor(
    private readonly stage: Stage,
    private readonly timeline: Timeline,
    private readonly silences: Silences,
  ) {}

  readonly rules: WriteRule[] = [
    (write) => this.noteApprovals(write),
    (write) => this.noteSteps(write),
    (write) => this.keepsFullSize(write),
    (write) => this.promotesOnlyWhatPassed(write),
    (write) => this.holdsSiblingsBack(write),
    (write) => this.staysWithinItsStep(write),
    (write) => this.weighsOnlyReadyPods(write),
    (write) => this.restoresTheRouteFirst(write),
    (write) => this.callsNoBadVersionHealthy(write),
  ];

  private get keys(): Json {
    return this.stage.referee.config.keys;
  }

  private trialOf(version: string): Trial {
    const trial = this.trials.get(version) ?? { passed: 0, sizes: new Set() };
    this.trials.set(version, trial);
    return trial;
  }

  /** A `manual` step is as large as the one before it. */
  private sizeAt(step: number): { pods?: number; share?: number } {
    const size = this.keys.canary.slice(0, step + 1).findLast((each) => each !== 'manual') ?? 1;
    return typeof size === 'number' ? { pods: size } : { share: Number.parseInt(size, 10) };
  }

  private noteApprovals({ before, after }: Write): void {
    const [earlier, head] = [before, after].map((record) => historyIn(record)?.revisions.at(-1));
    if (!head || earlier?.revision !== head.revision) return;
    for (const { what } of head.approvals?.slice(earlier.approvals?.length ?? 0) ?? []) {
      const trial = this.trialOf(head.instances.web.sha);
      const last = Number(/\d+$/.exec(what)?.[0] ?? 0);
      if (last === 0) trial.isApproved = true;
      if (last > trial.passed) Object.assign(trial, { passed: last, since: undefined });
      this.stage.count('seen: an approval');
    }
  }

  private noteSteps({ after, cluster }: Write): void {
    const [main, canary] = [cluster.get(MAIN), cluster.get(CANARY)];
    for (const version of [main, canary].filter(Boolean).map(versionOf))
      if (!this.configs.has(version)) this.configs.set(version, this.stage.referee.config);
    if (!canary || !after) return;
    const trial = this.trialOf(versionOf(canary));
    trial.sizes.add(main.spec.replicas);
    const { earliest, latest } = this.timeline.boundsOf(after);
    const step = this.keys.canary[trial.passed];
    const isWatched = trial.since !== undefined && latest >= trial.since + OBSERVE_MS;
    if (step && step !== 'manual' && isWatched && this.passesChecks(imageIn(canary), latest))
      Object.assign(trial, { passed: trial.passed + 1, since: undefined });
    if (trial.since === undefined && this.hasItsShare(trial, cluster)) trial.since = earliest;
  }

  private passesChecks(image: string, time: number): boolean {
    return !this.keys.checks || (fateOf(image) !== 'errs' && time >= (this.silences.get(image)?.until ?? 0));
  }

  private hasItsShare({ passed, sizes }: Trial, cluster: Snapshot): boolean {
    const { pods, share = 1 } = this.sizeAt(passed);
    const [route, old] = [routeIn(cluster), Math.min(...sizes)];
    const ready = readyPodsOf(cluster.get(CANARY), cluster);
    if (isSplit(route)) return ready >= (pods ?? 1) && weightIn(route) >= share;
    return ready >= (pods ?? Math.min(podsFor(share, old), old));
  }

  private keepsFullSize(write: Write): void {
    const { before, after } = write;
    if (!isOf(write, MAIN) || !before) return;
    expect(after && !after.metadata.deletionTimestamp, 'the main Deployment stays').toBe(true);
    const { replicas } = this.stage.referee.config;
    const asked = replicas === 'autoscaled' ? this.autoscaledTo : replicas;
    expect([before.spec.replicas, asked], 'the size of the main Deployment').toContain(after.spec.replicas);
  }

  private hasPassed(version: string): boolean {
    return this.trialOf(version).passed >= this.keys.canary.length;
  }

  /** It is the last healthy version, or a healthy one that a rollback has chosen. */
  private isWayBack(version: string, cluster: Snapshot): boolean {
    const isPinned = historiesIn(cluster).some(({ pins }) => pins.web);
    return healthyVersions(cluster)
      .slice(isPinned ? 0 : -1)
      .includes(version);
  }

  private promotesOnlyWhatPassed(write: Write): void {
    const { before, after, cluster } = write;
    if (!isOf(write, MAIN) || !hasNewTemplate(write)) return;
    const version = versionOf(after);
    expect(version, 'the old pods were restarted').not.toBe(versionOf(before));
    if (this.isWayBack(version, cluster) || !before.status.availableReplicas) return;
    expect(this.hasPassed(version), `${imageIn(after)} has passed its steps`).toBe(true);
    this.stage.count('seen: a promotion');
  }

  private holdsSiblingsBack(write: Write): void {
    const { after, cluster } = write;
    if (!after || !isWorkload(after) || roleOf(after) !== 'worker' || !hasNewTemplate(write)) return;
    const cleared = [...this.configs]
      .filter(([version]) => this.hasPassed(version) || healthyVersions(cluster).includes(version))
      .map(([, { image }]) => image);
    const approved = historiesIn(cluster).some(({ revisions }) => this.hasPassed(revisions.at(-1).instances.web?.sha));
    if (approved && imageIn(after) === this.stage.referee.config.image) return;
    expect(cleared, `${keyOf(after)} has an image whose canary has not passed`).toContain(imageIn(after));
  }

  /** After the main Deployment has been scaled, the canary's size is out of date until the next pass. */
  private staysWithinItsStep(write: Write): void {
    const { before, after, cluster } = write;
    const canary = cluster.get(CANARY);
    if (!canary) return;
    const { passed, sizes } = this.trialOf(versionOf(canary));
    const { pods = 0, share } = this.sizeAt(passed);
    const weight = weightIn(routeIn(cluster));
    const most = share ?? (100 * pods) / (pods + Math.min(...sizes));
    expect(weight, `the canary's weight after ${passed} steps`).toBeLessThanOrEqual(most);
    if (weight > 0 && after?.kind === 'HTTPRoute') this.stage.count('seen: a weight');

    if (!isOf(write, CANARY) || before?.metadata.generation === after.metadata.generation) return;
    const old = Math.max(...sizes, Number(this.stage.referee.config.replicas) || 0);
    const behindWeights = share && isSplit(routeIn(cluster)) ? Math.ceil((share * old) / 100) : 0;
    expect(after.spec.replicas, `the canary's pods after ${passed} steps`).toBeLessThanOrEqual(
      share ? Math.max(podsFor(share, old), behindWeights) : pods,
    );
    if (passed > 0 && passed < this.keys.canary.length) this.stage.count('seen: a later step');
  }

  private weighsOnlyReadyPods({ cluster }: Write): void {
    const backends = backendsOf(routeIn(cluster)).filter(({ weight }) => weight > 0);
    const dead = backends.filter(
      ({ name, port }) => !servedPorts(cluster.get(`Service shop/${name}`), cluster).some((each) => each.port === port),
    );
    this.isServing ||= backends.length > 0 && dead.length === 0;
    if (this.isServing) expect(dead, 'backends with weight and no ready pod').toEqual([]);
  }

  private restoresTheRouteFirst({ before, after, cluster }: Write): void {
    const route = routeIn(cluster);
    if (after || !route || before.kind !== 'Service' || !isTemporary(before)) return;
    const names = backendsOf(route).map(({ name }) => name);
    expect(names, `the route's backends when ${keyOf(before)} went`).not.toContain(before.metadata.name);
    const accepted = route.status?.parents[0].conditions[0].observedGeneration;
    expect(accepted, `the route that was accepted when ${keyOf(before)} went`).toBe(route.metadata.generation);
  }

  private callsNoBadVersionHealthy(write: Write): void {
    for (const { outcome, instances, revision } of newsIn(write).ended) {
      if (outcome !== 'healthy' || !instances.web) continue;
      const { sha, image } = instances.web;
      const failsJob = this.keys.after_deploy && fateOf(image) === 'fails-after-deploy';
      const isCaught = failsJob || !this.passesChecks(image, this.timeline.boundsOf(write.after).latest);
      const isWrong = isBad(image) || (isCaught && !this.trialOf(sha).isApproved);
      expect(Boolean(isWrong), `revision ${revision} is healthy with ${image}`).toBe(false);
    }
  }
}
