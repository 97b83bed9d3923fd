import { hasClaimTemplates } from '../format/bundle.js';
import { identityOf } from '../format/identity.js';
import type { ObjectRef } from '../kube/resources.js';
import { createsObject } from '../kube/write.js';
import { SHARED_SERVICE } from '../secrets/file.js';
import { refOf } from '../wrappers/kinds.js';
import { stepsOf } from './cache/entries.js';
import type { CacheEntry } from './cache/file.js';
import type { PlanInput } from './plan/context.js';
import { plan, planService } from './plan/plan.js';
import type { Step } from './plan/step.js';
import { changeIn } from './plan/step.js';
import type { TreeIndex } from './plan/tree-index.js';
import { Questions } from './questions.js';
import { lacksContent } from './read/content.js';
import { signatureRefs } from './read/controls.js';
import type { Reads } from './read/snapshot.js';

// This file calls the planner for a pass, and notes for each service what its plan was made from.

export interface ServicePlan {
  readonly steps: readonly Step[];
  readonly reads: Reads;
  /** These are the signature ConfigMaps that rendering asked for. */
  readonly signatures: readonly ObjectRef[];
}

export interface Planning {
  readonly planned: Step[];
  /** These are the services that were planned, and not taken from the cache. */
  readonly services: ReadonlyMap<string, ServicePlan>;
  /** This says whether the plan, or what the guards make of it, could differ for knowing every other service. */
  readonly dependsOnFleet: boolean;
}

/** This plans the services that are in the run's selection and not `unchanged`. */
export function planAndRecordReads(input: PlanInput, unchanged: ReadonlyMap<string, CacheEntry> | undefined): Planning {
  const questions = new Questions(input.tree);
  const services = new Map<string, ServicePlan>();
  const known = [...(unchanged?.values() ?? [])].flatMap(stepsOf);
  const fresh = plan({ ...input, tree: recordingIndex(questions) }, (name, service, context) => {
    if (unchanged && (unchanged.has(name) || !input.selection.mayInclude(name))) return [];
    const { value: steps, reads } = input.snapshot.record(() => planService(name, service, context));
    services.set(name, { steps, reads, signatures: signatureRefs(service) });
    return steps;
  });
  const readsTooLittle = [...services.values()].some(({ reads }) =>
    input.snapshot.objectsIn(reads).some((live) => lacksContent(live, input.target)),
  );
  return {
    // Several services may use one shared secret.
    planned: known.length > 0 ? [...fresh, ...withoutSecretsOf(known, input.secrets ?? [])] : fresh,
    services,
    dependsOnFleet: questions.wereAsked || readsTooLittle || fresh.some((step) => touchesOthers(step, input)),
  };
}

function withoutSecretsOf(steps: readonly Step[], planned: readonly Step[]): Step[] {
  const seen = new Set(planned.map(({ id }) => id));
  return steps.filter(({ subject, id }) => subject !== 'secret' || seen.size < seen.add(id).size);
}

/**
 * The delete guards judge the whole fleet. An object that is someone else's, or that instances share, may be wanted by
 * two services at once. So may a new object, if the other service is in another shard.
 */
function touchesOthers(step: Step, input: PlanInput): boolean {
  const { options } = input;
  if (needsWholeTree(step, input)) return true;
  if (step.type === 'withheld' && step.cause === 'stranger') return true;
  const change = changeIn(step);
  if (!change || change.subject === 'cluster') return false;
  if (change.orphan || change.move || change.action === 'delete' || change.secret?.owner === SHARED_SERVICE)
    return true;
  if (change.prerequisites.some(({ verb }) => verb === 'patch')) return true;
  return options.shard !== undefined && [...change.prerequisites, ...change.writes].some(createsObject);
}

export function recordingIndex(questions: Questions<TreeIndex>): TreeIndex {
  return {
    wantedBy: (ref) => questions.ask((tree) => tree.wantedBy(ref)),
    isKnown: (service) => questions.ask((tree) => tree.isKnown(service)),
    namespace: (name) => questions.ask((tree) => tree.namespace(name)),
    definition: (kind) => questions.ask((tree) => tree.definition(kind)),
  };
}

/**
 * Whether a run that has read only some services can't judge the step. A Service or a route that goes may be one of many,
 * or have moved to another service. A new workload may be the renamed successor of one that has volumes.
 */
export function needsWholeTree(step: Step, { snapshot }: PlanInput): boolean {
  const change = changeIn(step);
  if (change?.subject !== 'instance') return false;
  if (change.unexposes?.length) return true;
  if (change.action !== 'create' || change.move || !change.bundle?.primary) return false;
  const hasOthersService = change.bundle.members.some(
    (member) =>
      member.kind === 'Service' &&
      (identityOf(snapshot.get(refOf(member))?.labels ?? {})?.id ?? change.id) !== change.id,
  );
  return hasClaimTemplates(change.bundle.primary) || hasOthersService;
}
