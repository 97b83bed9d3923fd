import { isDeepStrictEqual } from 'node:util';
import type { KubeClient } from '../../kube/client.js';
import { overlap } from '../../reconcile/memo.js';
import type { Answer, Question } from '../../reconcile/plan/evidence.js';
import type { Step, Withheld } from '../../reconcile/plan/step.js';
import type { Observation } from '../../status/observation.js';
import { replicaOf } from '../../status/replicas.js';
import { questionsOfViews } from '../../status/view.js';
import type { InstanceRow } from '../api.js';
import { cachedClient } from '../watch/cached-client.js';
import type { PodCache } from '../watch/pod-cache.js';
import { prepare, readService } from './service.js';
import type { PlannedService, Standing } from './standing.js';

/** A row that tells of a span of time, or of a pod that is warming up, changes by itself. */
const AGES_IN_MS = 5000;

export interface Listed {
  readonly row: InstanceRow;
  /** What a search looks in, in lower case. */
  readonly text: string;
}

/** A service's rows, and all that they were made from, so that a change costs only the services that it touches. */
export interface ServiceRows {
  readonly from: PlannedService;
  readonly listed: readonly Listed[];
  readonly warnings: readonly string[];
  readonly hidden: number;
  /** About the health of its manifests. */
  readonly answers: ReadonlyMap<Question, Answer | undefined>;
  /** The keys of the snapshot and of the pods' cache. */
  readonly reads: ReadonlySet<string>;
  readonly controls: string;
  readonly expiresAt: number;
}

export async function makeRows(
  client: KubeClient,
  pods: PodCache,
  standing: Standing,
  from: PlannedService,
): Promise<ServiceRows> {
  const { snapshot, evidence, controls } = standing.pass.input;
  const recorded = snapshot.record(() => prepare(standing, from));
  const { value: prepared } = recorded;
  const questions = questionsOfViews(prepared.plan.pass).filter(({ about }) => about !== 'record');
  const answers = new Map(questions.map((question) => [question, evidence.lookUp(question)]));
  const reads = new Set(recorded.reads);
  const { rows, seen, warnings } = await readService(cachedClient(client, { pods, reads }), prepared);
  const ages =
    rows.some((row) => hasNoteThatMayAge(row, seen.get(row.id))) ||
    [...seen.values()].some((each) => each.pods?.some((pod) => replicaOf(each, pod).state !== 'Healthy'));
  return {
    from,
    listed: rows.map((row) => ({
      row,
      text: [row.id, row.namespace, row.state, ...row.versions].join(' ').toLowerCase(),
    })),
    warnings,
    hidden: prepared.hidden,
    answers,
    reads,
    controls: controlsOn(from, standing),
    expiresAt: ages ? controls.now + AGES_IN_MS : Infinity,
  };
}

export function areCurrent(
  rows: ServiceRows,
  now: PlannedService,
  standing: Standing,
  changed: ReadonlySet<string>,
): boolean {
  const { evidence, controls } = standing.pass.input;
  const { rendered, steps } = rows.from;
  return (
    rendered === now.rendered &&
    controls.now < rows.expiresAt &&
    !overlap(rows.reads, changed) &&
    [...rows.answers].every(([question, answer]) => evidence.lookUp(question) === answer) &&
    rows.controls === controlsOn(now, standing) &&
    // The guards copy each change in each plan. The copies share their parts, so this looks no deeper than those.
    isDeepStrictEqual(steps.map(withoutCountdown), now.steps.map(withoutCountdown))
  );
}

/** A freeze may put off the whole fleet, with a reason that counts down. So a row gets that only as it is served. */
export function withCountdown(row: InstanceRow, { services }: Standing): InstanceRow {
  const { id, service, next, remarks } = row;
  const step = services.get(service)?.steps.find((each): each is Withheld => each.id === id && isFrozen(each));
  const earlier = next?.cause === 'freeze' && next.reason;
  if (!step || !earlier) return row;
  const { reason } = step;
  return { ...row, next: { ...next, reason }, remarks: remarks?.map((text) => text.replace(earlier, () => reason)) };
}

function withoutCountdown(step: Step): Step {
  return isFrozen(step) ? { ...step, reason: '' } : step;
}

function isFrozen(step: Step): step is Withheld & { readonly cause: 'freeze' } {
  return step.type === 'withheld' && step.cause === 'freeze';
}

/** What is not in the cluster has one note that says so, and on a new cluster that is the whole fleet. */
function hasNoteThatMayAge({ notes }: InstanceRow, seen: Observation | undefined): boolean {
  const isAbsent = seen?.workload === null && !seen.jobs?.length;
  return notes.length > (isAbsent ? 1 : 0);
}

function controlsOn({ rendered }: PlannedService, { pass: { input } }: Standing): string {
  const { controls } = input;
  const set = rendered?.instances.flatMap(({ id }) => [controls.hold(id), controls.scale(id), controls.override(id)]);
  return JSON.stringify([controls.isAutoscalingPaused(), set]);
}
