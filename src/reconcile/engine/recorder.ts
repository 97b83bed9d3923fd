import PQueue from 'p-queue';
import { serviceOf } from '../../config/selector.js';
import { messageOf, UserError } from '../../errors.js';
import { namespaceObjects } from '../../format/namespace.js';
import type { RenderedService } from '../../format/render.js';
import { ApiError } from '../../kube/api-error.js';
import { parseLive } from '../../kube/live.js';
import { isOurApply, ownedFields } from '../../kube/managed-fields.js';
import type { ObjectRef } from '../../kube/resources.js';
import { Conflict, unlessRefused } from '../../kube/write.js';
import type { ReconcileOptions } from '../../options.js';
import type { Clock } from '../../timing.js';
import { groupBy } from '../../values.js';
import { refOf } from '../../wrappers/kinds.js';
import type { Admission } from '../admit/admit.js';
import { olderCommit } from '../admit/older-commit.js';
import type { Outcome } from '../apply/outcome.js';
import { leftAlone } from '../apply/outcome.js';
import { DEFAULT_CONCURRENCY } from '../apply/queue.js';
import type { Pass } from '../pass.js';
import { withConfigRestarts } from '../plan/config-restarts.js';
import type { PlanInput } from '../plan/context.js';
import { bundlesByName, recordIn, recordStepId } from '../plan/deploy.js';
import { freezeOn } from '../plan/freeze.js';
import type { Change } from '../plan/step.js';
import { goesBack, isChange, stepKey } from '../plan/step.js';
import type { Wait } from '../plan/waits.js';
import { whoDeploys } from '../read/checkout.js';
import { entryOf, liveOf } from '../read/snapshot.js';
import { changedFieldNames } from '../report/report.js';
import type { Act } from '../revisions/by-hand.js';
import { noteByHand } from '../revisions/by-hand.js';
import { captured, runningWorkload, unreadMembers } from '../revisions/capture.js';
import type { Content } from '../revisions/content.js';
import { contentOf, shortDigest, versionOf } from '../revisions/content.js';
import { deployedBy, isDeploy } from '../revisions/deployed.js';
import type { Pin } from '../revisions/history.js';
import { type History, headOf } from '../revisions/history.js';
import type { Deploy, Deployed, Result, Running } from '../revisions/open.js';
import { knows, openRevision, settleRevision } from '../revisions/open.js';
import { filesDigest } from '../revisions/pins.js';
import { recordRef, ServiceRecord } from '../revisions/record.js';
import { backoffKey } from './backoff.js';
import type { Listener } from './events.js';
import { revisionEvents } from './events.js';
import type { Source } from './source.js';

/** Overlapping runs take turns at a record, and one of them wins each round. */
const MOST_TRIES = 8;

export interface RecorderOptions
  extends Pick<
    ReconcileOptions,
    'by' | 'reason' | 'ignoreFreeze' | 'rollback' | 'wait' | 'timeoutMs' | 'allowOlderCommit'
  > {
  /** No person has started the run, so the commit's author is who deploys. */
  readonly isUnattended?: boolean | undefined;
}

/** What the record says about a change that is about to be made. */
export interface Noted {
  readonly revision?: number | undefined;
  readonly warnings?: readonly string[] | undefined;
  /** The change must not be made, and has this outcome. */
  readonly obstacle?: Outcome | undefined;
}

/** The changes to one service that were admitted together. */
interface Batch {
  readonly pass: Pass;
  readonly entries: ReadonlyMap<string, Entry>;
  readonly opening: Promise<Opening>;
}

interface Entry {
  readonly change: Change;
  readonly deployed: Deployed;
  ending?: { readonly outcome: Outcome; readonly isWritten: boolean };
}

interface Opening {
  readonly before?: History;
  readonly deploy?: Deploy;
  readonly revision?: number | undefined;
  readonly warnings?: readonly string[];
  readonly wait?: Wait;
  /** Why the record can't serve a rollback. */
  readonly failure?: string | undefined;
}

/** Opens a revision before the first write to a service, so that any later run can judge it, and settles it afterwards. */
export class Recorder {
  private readonly batches = new Map<string, Batch[]>();
  private readonly deploysByService = new WeakMap<Admission, Map<string, Change[]>>();

  constructor(
    private readonly source: Pick<Source, 'get' | 'perform' | 'learn'>,
    private readonly clock: Clock,
    private readonly emit: Listener,
    private readonly options: RecorderOptions,
  ) {}

  async open(change: Change, pass: Pass): Promise<Noted> {
    if (!isDeploy(change)) return {};
    const batch = this.batchOf(change) ?? this.startBatch(change, pass);
    const { revision, warnings = [], wait, failure } = await batch.opening;
    const entry = batch.entries.get(entryKey(change));
    const { rollsBack, canary } = entry?.deployed.rollout ?? {};
    const reliesOnRecord = canary ?? (rollsBack && (change.action !== 'create' || change.move));
    if (!wait && !(failure && reliesOnRecord))
      return { revision, warnings: [...warnings, ...(failure ? [failure] : [])] };
    const obstacle: Outcome = wait
      ? leftAlone(change, wait.cause, wait.reason)
      : {
          type: 'failed',
          step: change,
          refused: true,
          reason: `${canary ? 'Its canary could not be followed' : 'It could not be rolled back'}, so it was not deployed. ${failure}`,
        };
    if (entry) entry.ending = { outcome: obstacle, isWritten: false };
    return { obstacle };
  }

  /** Records what a person does to some of a service's instances, and gives the revision that has it. */
  byHand(service: string, kind: 'restart' | 'scale', acts: readonly Act[], pass: Pass): Promise<number | undefined> {
    return this.retrying(service, pass, async (record) => {
      if (record.isFromLaterVersion) return undefined;
      const deploy = await this.deployOf(service, [], record, pass);
      const ignoredFreeze = this.ignoresFreeze(
        acts.map(({ id }) => ({ subject: 'instance', id })),
        pass,
      );
      const { history, added } = noteByHand(record, kind, acts, { ...deploy, ignoredFreeze });
      await this.store(record, history, pass, added);
      return history.latest;
    });
  }

  ended(change: Change, outcome: Outcome, isWritten: boolean): void {
    const entry = this.batchOf(change)?.entries.get(entryKey(change));
    if (entry) entry.ending = { outcome, isWritten: isWritten || outcome.type === 'applied' };
  }

  /** Settles the revisions of the services that have no change waiting or in flight. Never rejects. */
  async settle(isIdle: (service: string) => boolean): Promise<void> {
    const due = [...this.batches].filter(([service]) => isIdle(service));
    for (const [service] of due) this.batches.delete(service);
    const settleAll = async (service: string, batches: readonly Batch[]): Promise<void> => {
      for (const batch of batches)
        await this.settleBatch(service, batch).catch((error: unknown) =>
          this.emit({ type: 'warning', message: `The history of ${service} was not updated. ${messageOf(error)}` }),
        );
    };
    await new PQueue({ concurrency: DEFAULT_CONCURRENCY }).addAll(
      due.map(
        ([service, batches]) =>
          () =>
            settleAll(service, batches),
      ),
    );
  }

  private batchOf(change: Change): Batch | undefined {
    const key = entryKey(change);
    return this.batches.get(serviceOf(change.id))?.find(({ entries }) => entries.has(key) && !entries.get(key)?.ending);
  }

  /** One write notes all of the service's changes that the guards have let through. */
  private startBatch(first: Change, pass: Pass): Batch {
    const service = serviceOf(first.id);
    const all =
      this.deploysByService.get(pass.admission) ??
      groupBy(pass.admission.steps.filter(isChange).filter(isDeploy), ({ id }) => serviceOf(id));
    this.deploysByService.set(pass.admission, all);
    const earlier = this.batches.get(service) ?? [];
    const others = (all.get(service) ?? []).filter(
      (change) => !earlier.some(({ entries }) => entries.has(entryKey(change))),
    );
    const entries = new Map(
      [...others, first].map((change): [string, Entry] => {
        const fields = change.action === 'create' ? [] : changedFieldNames(change);
        return [entryKey(change), { change, deployed: deployedBy(change, fields, this.options) }];
      }),
    );
    const opening = Promise.all(earlier.map((batch) => batch.opening))
      .then(() => this.openBatch(service, [...entries.values()], pass))
      .catch((error: unknown): Opening => {
        if (!(error instanceof UserError || error instanceof Conflict)) throw error;
        return { failure: `The revision of ${service} was not recorded. ${error.message}` };
      });
    const batch = { pass, entries, opening };
    this.batches.set(service, [...earlier, batch]);
    return batch;
  }

  private openBatch(service: string, entries: readonly Entry[], pass: Pass): Promise<Opening> {
    return this.retrying(service, pass, async (record) => {
      const { history: before } = record;
      if (record.isFromLaterVersion)
        return entries.some(({ deployed }) => deployed.rollout?.canary) ? { failure: record.warning } : {};
      const wait = await this.overtakenBy(before, entries, pass);
      if (wait) return { wait };
      const head = headOf(before);
      // Whoever decided to go back has begun that revision already.
      const isNoted = ({ change, deployed }: Entry): boolean =>
        goesBack(change) && head?.instances[deployed.key]?.sha === change.bundle?.configSha;
      const news = entries.filter((entry) => !isNoted(entry));
      const deploy = await this.deployOf(service, news, record, pass);
      const opened = openRevision(record, deploy);
      if (!opened) return { before, deploy, revision: head?.outcome === 'rolling-out' ? head.revision : undefined };

      const dropped = await this.store(record, opened.history, pass, opened.added);
      const tooLarge =
        dropped &&
        `The ${dropped === 'all' ? 'objects' : 'manifests'} of ${service} are too large for its history, so no rollback can restore them.`;
      const wasRunning =
        !record.live &&
        Object.keys(headOf(opened.before)?.instances ?? {}).some(
          (name) => pass.input.snapshot.copiesOf(`${service}.${name}`).length > 0,
        );
      const warnings = [
        ...(dropped === 'manifests' && tooLarge ? [tooLarge] : []),
        ...(wasRunning
          ? [`No revision of ${service} was on record, so its history begins with what was running.`]
          : []),
      ];
      return {
        before: opened.before,
        deploy,
        revision: opened.history.latest,
        warnings,
        failure: dropped === 'all' ? tooLarge : undefined,
      };
    });
  }

  /** Since the plan was made, someone may have rolled the service back or deployed a newer commit. */
  private async overtakenBy(
    history: History,
    entries: readonly Entry[],
    { planned, input, sources }: Pass,
  ): Promise<Wait | undefined> {
    const { service, pins, commit } = history;
    if (Object.keys(pins).length > 0) {
      const known = planned.find(({ id }) => id === recordStepId(service))?.progress?.history.pins ?? {};
      const isNew = ([name, { version }]: [string, Pin]): boolean => known[name]?.version.content !== version.content;
      if (Object.entries(pins).some(isNew))
        return { cause: 'not-admitted', reason: `${service} has just been rolled back. The next pass decides.` };
    }
    if (entries.some((entry) => isBehindCanary(entry, history)))
      return { cause: 'not-admitted', reason: `Another run has just taken the canary of ${service} further.` };
    if (!commit || this.options.allowOlderCommit || entries.every(({ change }) => goesBack(change))) return undefined;
    const ours = input.evidence.answerTo({ about: 'commit', commit })
      ? undefined
      : await sources.checkout.ifOlderThan(commit);
    return ours && olderCommit(ours, commit, service);
  }

  private async deployOf(
    service: string,
    entries: readonly Entry[],
    { history, hasLostContent }: ServiceRecord,
    pass: Pass,
  ): Promise<Deploy> {
    const { input, sources } = pass;
    const rendered = serviceNamed(input, service);
    const bundles = bundlesByName(rendered && withConfigRestarts(rendered, input));
    const running = new Map<string, Running>();
    for (const [name, bundle] of bundles) {
      if (!input.selection.includes(bundle)) continue;
      const workload = runningWorkload(bundle, input);
      const sha = workload && (workload.configSha ?? '');
      if ((knows(history, name, sha) && !hasLostContent) || (bundle.primary && !workload)) continue;
      await Promise.all(unreadMembers(bundle, input).map((ref) => this.readAppliedFields(ref, pass)));
      const content = captured(bundle, input);
      running.set(name, { isHealthy: workload?.isAvailable ?? true, content });
    }
    // What a pinned instance gets is not the tree's doing, and no reason to take its commit for the newest.
    const isOfTree = entries.some(({ change }) => !goesBack(change));
    const commit = isOfTree ? await sources.checkout.commit() : history.commit;
    // The guards are about to find this commit in the record.
    if (commit && isOfTree) this.source.learn({ about: 'commit', commit }, { about: 'commit', ours: undefined });
    const { by, reason, isUnattended } = this.options;
    return {
      now: this.clock.now(),
      by: whoDeploys(by, isUnattended ? commit?.author : undefined),
      commit,
      reason,
      ignoredFreeze: this.ignoresFreeze(
        entries.map(({ change }) => change),
        pass,
      ),
      source: shortDigest(Array.from(bundles.values(), (bundle) => versionOf(contentOf(bundle)).content)),
      files: filesDigest(bundles),
      changes: entries.map(({ deployed }) => deployed),
      running,
    };
  }

  private ignoresFreeze(changes: readonly Pick<Change, 'subject' | 'id'>[], { input }: Pass): true | undefined {
    return (this.options.ignoreFreeze && changes.some((change) => freezeOn(change, input.controls))) || undefined;
  }

  private async readAppliedFields(ref: ObjectRef, pass: Pass): Promise<void> {
    const item = await this.source.get(ref, pass);
    if (item !== undefined)
      pass.input.snapshot.put({ ...liveOf(entryOf(ref.type, item)), owned: ownedFields(item, isOurApply) });
  }

  private async settleBatch(service: string, { pass, entries, opening }: Batch): Promise<void> {
    const { before, deploy, revision } = await opening;
    if (!before || !deploy) return;
    const all = [...entries.values()];
    const wasRefused = ({ deployed }: Entry): boolean => before.refused[deployed.key] === deployed.digest;
    const results = all.filter((entry) => !wasRefused(entry)).map((entry) => resultOf(entry, before));
    const gotThrough = all
      .filter((entry) => wasRefused(entry) && entry.ending?.outcome.type === 'applied')
      .map(({ deployed }) => deployed);
    await this.retrying(service, pass, async (record) => {
      const now = this.clock.now();
      const settled = revision === undefined ? record.history : settleRevision(record.history, revision, results, now);
      const late =
        gotThrough.length > 0
          ? openRevision(record, { ...deploy, now, changes: gotThrough, isMade: true }, settled)
          : undefined;
      const history = late ? settleRevision(late.history, late.history.latest, [], now) : settled;
      if (history !== record.history) await this.store(record, history, pass, late?.added);
    });
  }

  private async store(
    record: ServiceRecord,
    history: History,
    pass: Pass,
    added?: readonly Content[],
  ): Promise<'manifests' | 'all' | undefined> {
    const { input } = pass;
    const { write, dropped } = record.store(history, input.target, added);
    await this.source.perform(write, pass).catch(async (error: unknown) => {
      const [namespace] = namespaceObjects(input.target.stateNamespace, input.target);
      if (!(error instanceof ApiError && error.status === 404 && namespace)) throw error;
      await unlessRefused(this.source.perform({ verb: 'create', ref: refOf(namespace), body: namespace }, pass));
      await this.source.perform(write, pass);
    });
    for (const event of revisionEvents(record.history, history)) this.emit(event);
    return dropped;
  }

  /** Runs `work` on the record as the snapshot has it, and after a conflict on the record as it is now. */
  private async retrying<T>(service: string, pass: Pass, work: (record: ServiceRecord) => Promise<T>): Promise<T> {
    let record = recordIn(pass.input, service);
    for (let tries = 1; ; tries++) {
      try {
        return await work(record);
      } catch (error) {
        if (!(error instanceof Conflict) || tries === MOST_TRIES) throw error;
      }
      const ref = recordRef(pass.input.target, service);
      const item = await this.source.get(ref, pass);
      record = ServiceRecord.of(service, item === undefined ? undefined : parseLive(ref.type, item));
    }
  }
}

function isBehindCanary({ change, deployed: { key, rollout } }: Entry, history: History): boolean {
  const open = headOf(history)?.instances[key]?.sha === change.bundle?.configSha ? history.rollouts[key] : undefined;
  return open !== undefined && rollout?.canary !== undefined && (open.canary?.step ?? Infinity) > rollout.canary.step;
}

function entryKey(change: Change): string {
  return `${stepKey(change)} ${backoffKey(change)}`;
}

function resultOf({ change, deployed: { key, digest }, ending }: Entry, before: History): Result {
  const failure = ending?.outcome.type === 'failed' ? ending.outcome.reason.split('\n')[0] : undefined;
  // A way back is tried again by every pass, so its revision goes on saying what is to run.
  const isUnwritten = !ending?.isWritten && !goesBack(change);
  return {
    key,
    digest,
    failure,
    refusedObjects: ending?.outcome.type === 'failed' ? [...(ending.outcome.failures?.keys() ?? [])] : [],
    unwritten: isUnwritten ? { version: headOf(before)?.instances[key], rollout: before.rollouts[key] } : undefined,
  };
}

const servicesByName = new WeakMap<readonly RenderedService[], Map<string, RenderedService>>();

function serviceNamed({ services = [] }: PlanInput, name: string): RenderedService | undefined {
  const byName = servicesByName.get(services) ?? new Map(services.map((service) => [service.name, service]));
  servicesByName.set(services, byName);
  return byName.get(name);
}
