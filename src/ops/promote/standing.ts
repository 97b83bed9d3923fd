// Whether what runs of an instance may be promoted, by its service's record and its live workloads.

import { instanceOf } from '../../config/selector.js';
import { templateIn } from '../../format/bundle.js';
import type { Pod } from '../../kube/pods.js';
import { allContainers } from '../../kube/pods.js';
import { isSameImage, tagIn } from '../../reconcile/revisions/content.js';
import type { History, Revision, Version } from '../../reconcile/revisions/history.js';
import { headOf } from '../../reconcile/revisions/history.js';
import type { ServiceRecord } from '../../reconcile/revisions/record.js';
import { describeSpan, listAt, textAt } from '../../values.js';
import { CronJobWrapper } from '../../wrappers/cron-job.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';

export interface Proven {
  readonly state: 'proven';
  readonly image: string;
  /** Every container's image, by its name. */
  readonly containers: ReadonlyMap<string, string>;
  /** The revision in which these pods were first healthy, and when it ended. */
  readonly revision: number;
  readonly healthySince: string;
}

/** An `idle` instance is absent, stopped or suspended, and so says nothing of any image. */
export type Standing = Proven | { readonly state: 'idle' } | { readonly state: 'refused'; readonly reason: string };

export interface Seen {
  readonly id: string;
  readonly record: ServiceRecord;
  /** The instance's own, without a canary. */
  readonly workloads: readonly WorkloadWrapper[];
  readonly pods: readonly Pod[];
}

export interface Demands {
  /** All of the service is promoted, so a revision that is in trouble counts whatever it changed. */
  readonly isWholeService: boolean;
  readonly soakMs: number;
  readonly now: number;
}

const refused = (reason: string): Standing => ({ state: 'refused', reason });

export function standingOf({ id, record, workloads, pods }: Seen, demands: Demands): Standing {
  const { history } = record;
  const head = headOf(history);
  const version = head?.instances[instanceOf(id)];
  if (!version && workloads.length === 0) return { state: 'idle' };
  if (record.warning) return refused(record.warning);
  if (!head || version?.image === undefined)
    return refused('It has no revision, so nothing says that it is healthy. Its next deploy makes one.');
  const trouble = troubleInRecord(id, history, head, demands.isWholeService);
  if (trouble) return refused(trouble);

  const workload = workloads.findLast(({ configSha }) => configSha === version.sha);
  if (!workload)
    return refused(`No workload has the version of revision ${head.revision}. Deploy it again with "aldente apply".`);
  if (workload instanceof CronJobWrapper ? workload.isSuspended : workload.replicas === 0) return { state: 'idle' };
  const fault = faultOf(workload, version, record);
  if (fault) return refused(fault);

  const first = firstHealthy(id, history, version.sha);
  if (!first) return refused(`${tagIn(version)} has not been healthy in any revision. "aldente history" says why.`);
  const healthySince = first.ended ?? first.time;
  const early = whyTooEarly(
    version,
    healthySince,
    pods.filter((pod) => workload.owns(pod)),
    demands,
  );
  if (early) return refused(early);
  const containers = imagesIn(templateIn(record.content(version)?.primary));
  return { state: 'proven', image: version.image, containers, revision: first.revision, healthySince };
}

function troubleInRecord(id: string, history: History, head: Revision, isWholeService: boolean): string | undefined {
  const rollout = history.rollouts[instanceOf(id)];
  const subject = `Revision ${head.revision}`;
  const counts = rollout !== undefined || isWholeService || changes(head, id);
  if (!counts) return undefined;
  if (rollout?.failure !== undefined || head.outcome === 'failed' || head.outcome === 'rolled-back') {
    const [cause = ''] = (head.cause ?? rollout?.failure ?? '').split('\n');
    return `${subject} has failed. ${cause}`.trim();
  }
  if (!rollout && head.outcome !== 'rolling-out') return undefined;
  const stage = rollout?.canary ? 'in its canary' : rollout?.watch ? 'being watched' : 'rolling out';
  return `${subject} is still ${stage}. Promote it once a pass has found it healthy.`;
}

function changes(revision: Revision, id: string): boolean {
  return revision.changes.some((change) => change.id === id);
}

function faultOf(workload: WorkloadWrapper, version: Version, record: ServiceRecord): string | undefined {
  const deployed = record.content(version)?.primary;
  // A webhook that points images at a mirror, or pins their digests, leaves no drift.
  const edited = deployed
    ? workload.drift(deployed).find(({ path }) => path.at(-1) === 'image')?.before
    : [workload.image].find((image) => !isSameImage(image, version.image));
  if (edited !== undefined)
    return `${workload} was edited by hand to run ${edited}, which no revision has. Put that image in the tree, or undo it with "aldente reconcile --repair-drift".`;
  const { replicas } = workload;
  const [available, updated] = [workload.count('availableReplicas'), workload.count('updatedReplicas')];
  if (workload.isObserved && available >= replicas && updated >= replicas) return undefined;
  return `It is not healthy now: of ${replicas} pods, ${available} are available and ${updated} are up to date. "aldente status" says why.`;
}

/** Scaling, a restart and the deploys of other instances don't start the time again. A gap in the history does. */
function firstHealthy(id: string, { revisions }: History, sha: string): Revision | undefined {
  const name = instanceOf(id);
  let first: Revision | undefined;
  let later: Revision | undefined;
  for (const revision of revisions.toReversed()) {
    // A version that got no further than its canary has left the pods as they were.
    if (revision.trials?.[name]?.stage === 'canary' && revision.outcome !== 'healthy') {
      later &&= { ...later, revision: revision.revision };
      continue;
    }
    if (revision.instances[name]?.sha !== sha || (later && later.revision !== revision.revision + 1)) break;
    if (/^(failed|rolled-back)$/.test(revision.outcome) && changes(revision, id)) break;
    if (revision.outcome === 'healthy') first = revision;
    later = revision;
  }
  return first;
}

/** A pod in a crash loop is ready between its crashes, and a revision that has ended doesn't hear of them. */
function whyTooEarly(
  version: Version,
  since: string,
  pods: readonly Pod[],
  { soakMs, now }: Demands,
): string | undefined {
  if (soakMs === 0) return undefined;
  const healthyMs = Math.max(now - Date.parse(since), 0);
  const wait = (elapsedMs: number): string =>
    `and --soak asks for ${describeSpan(soakMs)}. Try again in ${describeSpan(soakMs - elapsedMs)}.`;
  if (healthyMs < soakMs)
    return `${tagIn(version)} has been healthy for ${describeSpan(healthyMs)}, ${wait(healthyMs)}`;
  const [crash] = pods
    .flatMap((pod) =>
      allContainers(pod).flatMap(({ lastState: { terminated } }) =>
        terminated?.exitCode && terminated.finishedAt
          ? { pod: pod.metadata.name, agoMs: Math.max(now - Date.parse(terminated.finishedAt), 0) }
          : [],
      ),
    )
    .sort((left, right) => left.agoMs - right.agoMs);
  if (!crash || crash.agoMs >= soakMs) return undefined;
  return `Its pod ${crash.pod} crashed ${describeSpan(crash.agoMs)} ago, ${wait(crash.agoMs)}`;
}

function imagesIn(template: unknown): Map<string, string> {
  const containers = ['containers', 'initContainers'].flatMap((field) => listAt(template, 'spec', field));
  return new Map(containers.map((each) => [textAt(each, 'name') ?? '', textAt(each, 'image') ?? '']));
}
