import type { KubeClient } from '../../kube/client.js';
import { overlap } from '../../reconcile/memo.js';
import type { Answer, Question } from '../../reconcile/plan/evidence.js';
import type { Step } from '../../reconcile/plan/step.js';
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
    rows.some(({ notes }) => notes.length > 0) ||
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
    steps.length === now.steps.length &&
    steps.every((step, index) => isSameStep(step, now.steps[index])) &&
    controls.now < rows.expiresAt &&
    !overlap(rows.reads, changed) &&
    [...rows.answers].every(([question, answer]) => evidence.lookUp(question) === answer) &&
    rows.controls === controlsOn(now, standing)
  );
}

/** A guard puts a change off anew in each plan, and after an edit to a shared default that is most of the fleet. */
function isSameStep(before: Step, now: Step | undefined): boolean {
  if (before.type !== 'withheld' || now?.type !== 'withheld' || !before.change) return before === now;
  return before.change === now.change && before.cause === now.cause && before.reason === now.reason;
}

function controlsOn({ rendered }: PlannedService, { pass: { input } }: Standing): string {
  const { controls } = input;
  const set = rendered?.instances.flatMap(({ id }) => [controls.hold(id), controls.scale(id), controls.override(id)]);
  return JSON.stringify([controls.isAutoscalingPaused(), set]);
}
