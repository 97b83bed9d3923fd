import { instanceOf, serviceOf } from '../config/selector.js';
import { keyOf } from '../kube/resources.js';
import { asPlanned } from '../reconcile/apply/outcome.js';
import type { Pass } from '../reconcile/pass.js';
import { bundlesByName, recordIn } from '../reconcile/plan/deploy.js';
import type { Question } from '../reconcile/plan/evidence.js';
import { jointWait, waitsIn } from '../reconcile/plan/parts.js';
import type { Step } from '../reconcile/plan/step.js';
import { changeIn, isChange } from '../reconcile/plan/step.js';
import { CAUSES } from '../reconcile/plan/waits.js';
import { actionOf, changedFieldNames, reasonOf } from '../reconcile/report/report.js';
import { deployedBy } from '../reconcile/revisions/deployed.js';
import type { History, Pin } from '../reconcile/revisions/history.js';
import { isOver } from '../reconcile/revisions/pins.js';
import type { InstanceSummary, NextStep, RevisionSummary } from '../results.js';
import { refOf } from '../wrappers/kinds.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';
import { healthOf, healthOfManifests } from './health.js';
import { summarizeRevision, withTags } from './history/revisions.js';
import type { ManifestStatus } from './objects.js';
import { healthQuestionsOf, manifestsIn, objectsOf } from './objects.js';

// One instance as every reader shows it. It is made from a plan alone, so the daemon's cached one serves as well.

export interface InstanceView extends InstanceSummary {
  readonly id: string;
  readonly step: Step;
  /** While it moves, the one that the tree asks for, as soon as that exists. */
  readonly workload: WorkloadWrapper | undefined;
  /** The rollback that keeps the tree's version out. One that the tree has moved on from doesn't count. */
  readonly pin: Pin | undefined;
  /** Only manifests have them. */
  readonly objects: readonly ManifestStatus[] | undefined;
}

/** For `alsoAsk`: unasked, a pass reads no closed record, and judges only the manifests that are rolling out. */
export function questionsOfViews({ planned, input }: Pass): Question[] {
  return planned.flatMap((step): Question[] => {
    if (step.subject !== 'instance') return [];
    const manifests = manifestsIn(step);
    return [
      { about: 'record', service: serviceOf(step.id) },
      ...(manifests ? healthQuestionsOf(manifests, input) : []),
    ];
  });
}

/** The selected instances by their ids, with those that have left the tree. */
export function viewsOf({ input, admission: { steps } }: Pass): Map<string, InstanceView> {
  const advanced = new Map(
    steps.flatMap(({ progress }) => (progress ? [[progress.history.service, progress.history]] : [])),
  );
  const services = new Map(input.services?.map((service) => [service.name, service]));
  // A service whose file can't be read has one step, under its own name.
  const isSelected = ({ id }: Step): boolean =>
    id === serviceOf(id) || input.selection.includes({ id, service: serviceOf(id) });

  const viewOf = (step: Step): InstanceView => {
    const { id } = step;
    const [service, name] = [serviceOf(id), instanceOf(id)];
    const stored = recordIn(input, service).history;
    const history = advanced.get(service) ?? stored;
    const pin = Object.hasOwn(history.pins, name) ? history.pins[name] : undefined;
    const primary = (step.bundle ?? changeIn(step)?.plannedFor)?.primary;
    const copies = input.snapshot.copiesOf(id).filter((copy) => copy.isLabelledFor(input.target));
    const workload = copies.find(({ ref }) => primary && keyOf(ref) === keyOf(refOf(primary))) ?? copies[0];
    const manifests = manifestsIn(step);
    const objects = manifests && objectsOf(step, manifests, input);
    return {
      id,
      step,
      workload,
      objects,
      pin: pin && !isOver(name, history.pins, { bundles: bundlesByName(services.get(service)) }) ? pin : undefined,
      next: { ...nextStepOf(step), refusal: refusalOf(step, stored) },
      health: objects ? healthOfManifests(step, objects) : healthOf(step, workload),
      revision: revisionOf(id, history, stored.latest),
      trial: step.standing?.trial,
    };
  };
  return new Map(
    steps
      .filter((step) => step.subject === 'instance' && !step.part && isSelected(step))
      .map((step) => [step.id, viewOf(step)]),
  );
}

export function summaryOf(view: InstanceView | undefined): Partial<InstanceSummary> {
  return view ? { next: view.next, health: view.health, revision: view.revision, trial: view.trial } : {};
}

export function nextStepOf(step: Step): NextStep {
  const change = changeIn(step);
  const wait = step.type === 'withheld' ? step : change && jointWait(waitsIn(change));
  return {
    action: actionOf(asPlanned(step)),
    fields: change && change.action !== 'create' ? changedFieldNames(change) : [],
    reason: reasonOf(step),
    ...(wait && { planned: change?.action, cause: wait.cause, endedBy: CAUSES[wait.cause].endedBy }),
  };
}

function refusalOf(step: Step, { refused, revisions }: History): string | undefined {
  const digest = refused[instanceOf(step.id)];
  if (digest === undefined || !isChange(step) || deployedBy(step, [], {}).digest !== digest) return undefined;
  const failed = revisions.findLast(
    ({ outcome, changes }) => outcome === 'failed' && changes.some(({ id }) => id === step.id),
  );
  return failed?.cause ?? 'The API server refused it.';
}

/** A revision after `latest` is one that the next pass would begin. */
function revisionOf(id: string, { revisions }: History, latest: number): RevisionSummary | undefined {
  const having = revisions.filter(
    ({ revision, instances }) => revision <= latest && Object.hasOwn(instances, instanceOf(id)),
  );
  const found =
    having.findLast(({ changes }) => changes.length === 0 || changes.some((change) => change.id === id)) ?? having[0];
  return found && summarizeRevision(found);
}

const FIELDS_SHOWN = 3;

/** Such as `new code (1.4 → 1.5)`. `undefined` if there is no change to make. */
export function describeChangeIn({ action, planned, cause, fields }: NextStep): string | undefined {
  const change = cause === undefined && !['unchanged', 'drift', 'failed'].includes(action) ? action : planned;
  if (change === undefined) return undefined;
  const more = fields.length > FIELDS_SHOWN ? [`${fields.length - FIELDS_SHOWN} more`] : [];
  const what =
    [...fields.slice(0, FIELDS_SHOWN).map(withTags), ...more].join(', ') ||
    (change === 'config-bounce' ? 'a rotated secret or a forced bounce' : '');
  return `${change === 'related' ? 'update' : change.replace('-', ' ')}${what && ` (${what})`}`;
}

/** What the next pass would do, or why it wouldn't. `undefined` if there is nothing to say. */
export function describeNext(next: NextStep): string | undefined {
  const { action, planned, cause, reason, refusal } = next;
  const change = describeChangeIn(next);
  if (action === 'failed') return `a pass fails: ${reason}`;
  if (refusal !== undefined) return `${change} has failed: ${refusal}`;
  if (cause === undefined) return change && `next pass: ${change}`;
  if (action === planned) return `next pass: ${change}, of which a part waits: ${reason}`;
  return `${change ? `${change} is ` : ''}${action}: ${reason}`;
}
