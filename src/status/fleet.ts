import { instanceOf, serviceOf } from '../config/selector.js';
import type { Target } from '../config/target.js';
import { isStarting, statusWord } from '../kube/pod-status.js';
import { changeIn } from '../reconcile/plan/step.js';
import type { Hold } from '../reconcile/read/controls.js';
import type { Freeze, StatusReport, StatusRow } from '../results.js';
import { byCodePoint, groupBy, unlessEmpty } from '../values.js';
import { codeRunBy } from './code.js';
import { editedImageOfWorkload } from './drift.js';
import { findingsOf, type StatusFindings } from './findings.js';
import { glanceAt, type InstanceState, isScheduled } from './glance.js';
import type { ManifestsState, ManifestsStatus } from './manifests.js';
import { errorMessageOf, type Observation } from './observation.js';
import { remarksOn } from './pending.js';
import { type Replica, replicaOf } from './replicas.js';
import { activePods, describeSchedule } from './schedule.js';
import type { SelectedInstance } from './select.js';
import { errorsAmong, type Selected, whyOutside } from './select.js';
import { versionNameOf } from './versions.js';
import type { InstanceView } from './view.js';
import { summaryOf } from './view.js';

/** The level that most needs a look comes first. */
export const ATTENTION = ['problem', 'rolling', 'held', 'pending', 'fine'] as const;
export type Attention = StatusRow['attention'];

export interface FleetRow extends StatusRow, StatusFindings {
  readonly state: InstanceState | ManifestsState | 'Never deployed' | 'Bad config' | 'Out of reach' | 'Leaving';
  readonly hold?: Hold | undefined;
  /** `next` and `health` in words, where they have something to say. */
  readonly remarks?: readonly string[] | undefined;
  readonly objects?: ManifestsStatus['objects'];
}

export interface FleetStatus extends StatusReport {
  readonly instances: readonly FleetRow[];
  readonly leaving?: readonly FleetRow[] | undefined;
  /** A row for each service whose instances are not known, with an empty `instance`. */
  readonly unreadable?: readonly FleetRow[] | undefined;
}

export interface FleetObservation {
  readonly instances: readonly Observation[];
  readonly manifests?: readonly ManifestsStatus[];
  readonly views?: readonly InstanceView[];
  readonly planError?: string | undefined;
  readonly freezes?: readonly Freeze[];
  readonly errors: readonly string[];
}

const NO_REPLICAS = { running_instance_count: null, desired_instances: null, versions: [] };
const IN_MOTION: readonly InstanceState[] = ['Stopping', 'Starting', 'Launching replicas', 'Bouncing', 'Waiting'];

export function fleetOf({ target, instances, errors, unreadable }: Selected, seen: FleetObservation): FleetStatus {
  const unseen = instances.flatMap((loaded) => rowWithoutObservation(loaded, target));
  const rows = [...seen.instances.map(rowOf), ...(seen.manifests ?? []).map(rowOfManifests), ...unseen].sort(
    (left, right) =>
      ATTENTION.indexOf(left.attention) - ATTENTION.indexOf(right.attention) || byCodePoint(idOf(left), idOf(right)),
  );
  const broken = instances.flatMap(({ status, problems }) => (status === 'failed' ? errorsAmong(problems) : []));
  const leaving = (seen.views ?? []).filter(({ step }) => changeIn(step)?.orphan).map(rowOfLeaving);
  return {
    cluster: target.cluster,
    freezes: unlessEmpty(seen.freezes ?? []),
    instances: rows,
    leaving: leaving.length > 0 ? leaving : undefined,
    unreadable: unlessEmpty(unreadable.map(rowOfUnreadable)),
    plan_error: seen.planError,
    error_message: errorMessageOf([...seen.errors, ...errors, ...broken]),
  };
}

export function idOf({ service, instance }: FleetRow): string {
  return instance === '' ? service : `${service}.${instance}`;
}

function rowOf(seen: Observation): FleetRow {
  const { id, service, instance } = seen.wanted.config;
  const { state, ready, desired, versions, troubles, notes } = glanceAt(seen);
  const pods = [...versions.flatMap((version) => version.pods), ...activePods(seen)];
  const words = pods.flatMap((pod) => complaintAbout(replicaOf(seen, pod)) ?? []);
  const complaints = Array.from(groupBy(words, String), ([word, alike]) => `${alike.length} ${word}`);
  const problems = [...complaints, ...troubles];
  const hold = seen.controls.hold(id);
  const { workload } = seen;
  const control = workload?.rolloutControl;
  const remarks = remarksOn(seen.view);
  const applies: Record<Attention, boolean> = {
    problem: problems.length > 0 || (state === 'Unknown' && ready < desired),
    // OnDelete and a partition leave two versions side by side, with nothing under way.
    rolling: (IN_MOTION.includes(state) && !(control && workload?.isRolledOut)) || seen.view?.trial !== undefined,
    held: hold !== undefined || control !== undefined || state === 'Scaled to 0' || state === 'Suspended',
    pending: false,
    fine: true,
  };
  const running =
    versions.length > 0 || !workload
      ? versions
      : [{ code: codeRunBy(seen, workload.live), editedImage: editedImageOfWorkload(seen) }];
  const findings = findingsOf(seen);
  return {
    service,
    instance,
    attention:
      ATTENTION.find((level) => applies[level] || remarks.some(({ attention }) => attention === level)) ?? 'fine',
    state,
    running_instance_count: isScheduled(seen) ? null : ready,
    desired_instances: isScheduled(seen) ? null : desired,
    versions: [...new Set(running.map(versionNameOf))],
    notes: [...problems, ...notes, ...(findings.schedule ? [describeSchedule(findings.schedule, seen.now)] : [])],
    hold,
    remarks: remarks.length > 0 ? remarks.map(({ text }) => text) : undefined,
    ...findings,
    plan_error: undefined,
  };
}

function complaintAbout({ pod, state, unhealthy }: Replica): string | undefined {
  // A crash loop looks healthy between crashes.
  if (state === 'Warning') return 'recently restarted';
  if (!unhealthy) return undefined;
  if (state === 'Unscheduled') return 'Unschedulable';
  const word = statusWord(pod);
  if (isStarting(word)) return undefined;
  return word === 'Running' ? state : word;
}

function rowOfManifests(manifests: ManifestsStatus): FleetRow {
  const { service, instance, state, notes, hold, next, health, revision, objects } = manifests;
  const hasPods = health && objects.some(({ pods }) => pods);
  const replicas = {
    ...NO_REPLICAS,
    ...(hasPods && { running_instance_count: health.ready, desired_instances: health.wanted }),
  };
  const attention = attentionTo(manifests);
  return { service, instance, attention, state, ...replicas, notes, hold, next, health, revision, objects };
}

function attentionTo({ state, hold, next, health }: ManifestsStatus): Attention {
  if (state === 'Failed') return 'problem';
  if (hold || next?.action === 'held') return 'held';
  if (state === 'Progressing' || state === 'Waiting') return health?.state === 'progressing' ? 'rolling' : 'pending';
  return state === 'Applied' ? 'fine' : 'problem';
}

function rowOfLeaving(view: InstanceView): FleetRow {
  const { id, workload, health } = view;
  const remarks = remarksOn(view);
  return {
    service: serviceOf(id),
    instance: instanceOf(id),
    attention: remarks[0]?.attention ?? 'pending',
    state: 'Leaving',
    ...NO_REPLICAS,
    ...(workload && { running_instance_count: health.ready, desired_instances: 0 }),
    notes: [],
    remarks: remarks.map(({ text }) => text),
    ...summaryOf(view),
  };
}

function rowOfUnreadable(service: string): FleetRow {
  const notes = ["its files can't be read, so its instances are not known"];
  return { service, instance: '', attention: 'problem', state: 'Bad config', ...NO_REPLICAS, notes };
}

function rowWithoutObservation(loaded: SelectedInstance, target: Target): FleetRow[] {
  const row = { service: loaded.service, instance: loaded.instance, ...NO_REPLICAS };
  if (loaded.status === 'ok') {
    const why = whyOutside(target, loaded);
    return why ? [{ ...row, attention: 'problem', state: 'Out of reach', notes: [why.message] }] : [];
  }
  return loaded.status === 'skipped'
    ? [{ ...row, attention: 'fine', state: 'Never deployed', notes: [loaded.reason] }]
    : [{ ...row, attention: 'problem', state: 'Bad config', notes: [] }];
}
