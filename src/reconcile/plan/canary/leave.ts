import { APPLIED_HASH, CANARY } from '../../../format/label-keys.js';
import type { LiveObject } from '../../../kube/live.js';
import type { PatchOperation } from '../../../kube/patch.js';
import { annotationOperations } from '../../../wrappers/annotations.js';
import { sameObject } from '../../../wrappers/metadata.js';
import { asInterim, combine, NO_UPDATE, pauseFor, refToLive, type Update } from '../../../wrappers/update.js';
import type { InstanceContext, PlanContext } from '../context.js';
import { deletions, labelledMembers } from '../members.js';
import { type Part, part } from '../parts.js';
import { GOES_ON, type Wait } from '../waits.js';
import { rulesAround, unsplit, weigh, withWeight } from './weights.js';

// How a canary's objects go. It takes nothing from the record, so they go even if that is lost.

export function canaryObjects(id: string, context: PlanContext): LiveObject[] {
  return labelledMembers(id, context).filter((live) => CANARY in live.labels && !live.deletionTimestamp);
}

const isService = ({ type }: LiveObject): boolean => type.kind === 'Service';

const UNREAD: Part = {
  ...part('try', NO_UPDATE),
  wait: { cause: 'unanswered', reason: 'Its routes are still to be read.' },
};

/** Takes the traffic from the canary and deletes it. Nothing that defers the rest of a change defers this. */
export function removeCanary(id: string, context: InstanceContext): Part[] {
  const objects = canaryObjects(id, context);
  if (objects.length === 0) return [];
  const rules = rulesAround(id, context)?.filter(({ isSplit }) => isSplit);
  if (!rules) return [UNREAD];
  const workloads = objects.filter((live) => !isService(live));
  // The route's own Service selects the canary's pods too, so they must have stopped before the route leads there again.
  const drain = rules.length > 0 ? combine(weigh(rules, 0), ...workloads.map(stop)) : NO_UPDATE;
  const restore = unsplit(
    rules.map((rule) => withWeight(rule, 0)),
    context,
  );
  const update = combine(
    asInterim(combine(drain, restore, deletions(objects.filter(isService)))),
    deletions(workloads),
  );
  return [part('try', update, update)];
}

function stop(live: LiveObject): Update {
  if (live.spec.replicas === 0) return NO_UPDATE;
  const ref = refToLive(live);
  // With its hash spoilt, a canary that is wanted again after a kill here is applied again.
  const operations: PatchOperation[] = [
    sameObject(live.uid),
    { op: 'replace', path: '/spec/replicas', value: 0 },
    ...annotationOperations(live, { [APPLIED_HASH]: 'interim' }),
  ];
  return combine({ writes: [{ verb: 'patch', ref, operations }], edits: [] }, pauseFor(ref));
}

/** While the workload rolls out, the canary is only more pods behind the Service. The old pods' own would empty. */
export function keepCanary(id: string, goesBack: boolean, context: InstanceContext): { first: Part[]; last: Part[] } {
  const objects = canaryObjects(id, context);
  const [services, workloads] = [objects.filter(isService), objects.filter((live) => !isService(live))];
  const rules = services.length > 0 ? rulesAround(id, context) : [];
  const first = rules ? part('try', asInterim(combine(unsplit(rules, context), deletions(services)))) : UNREAD;
  const reason = `Its canary stays until the ${goesBack ? 'old pods are back' : 'rollout has ended'}. ${GOES_ON}`;
  const wait: Wait = { cause: 'new-pods', reason, awaited: [id], keepsPass: goesBack };
  return {
    first: [first],
    last: workloads.length > 0 ? [{ ...part('remove', asInterim(deletions(workloads))), wait }] : [],
  };
}
