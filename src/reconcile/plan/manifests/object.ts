import { meanTheSame } from '../../../diff/drift.js';
import type { Bundle, KubeObject } from '../../../format/bundle.js';
import { templateIn } from '../../../format/bundle.js';
import { parseImage } from '../../../format/image.js';
import { APP_LABEL, isReservedKey } from '../../../format/label-keys.js';
import type { LiveObject } from '../../../kube/live.js';
import { pointer } from '../../../kube/patch.js';
import { describeRef, groupKind, keyOf } from '../../../kube/resources.js';
import type { Write } from '../../../kube/write.js';
import { at, numberAt, textAt } from '../../../values.js';
import { healthOf } from '../../../wrappers/health.js';
import { keepMarkOf } from '../../../wrappers/keep.js';
import { keepsPods, refOf } from '../../../wrappers/kinds.js';
import { isApplied, serverSideApply, withAppliedHash } from '../../../wrappers/members/applied.js';
import { sameObject } from '../../../wrappers/metadata.js';
import { imageOf } from '../../../wrappers/pod-template.js';
import type { Update } from '../../../wrappers/update.js';
import { asInterim, combine, NO_UPDATE, pauseFor, refToLive, replacement } from '../../../wrappers/update.js';
import type { InstanceContext, PlanContext } from '../context.js';
import { removeStuckRuns } from '../cron-runs.js';
import { itemOf } from '../evidence.js';
import { liveTemplate, readyPodsOf, wantedWorkloads } from '../family.js';
import type { PlannedMember, WantedMember } from '../members.js';
import { labelledMembers, planMember } from '../members.js';
import type { Part, Role } from '../parts.js';
import { part } from '../parts.js';
import { faceOf, routingOf, selects } from '../traffic/routing.js';
import { holdingOldPods, whyTrafficIsLost } from '../traffic/services.js';
import type { Wait } from '../waits.js';
import { GOES_ON } from '../waits.js';
import { immutableChange } from './immutable.js';
import { admits, isCustom, servicesCalledFor } from './order.js';
import { noteRun } from './runs.js';

// The part that writes one object of the manifests.

/** `member.update` is its plain apply, and this adds what its kind asks for. */
export function planObject(member: PlannedMember, role: Role, bundle: Bundle, context: InstanceContext): Part {
  const { ref, object, live, update } = member;
  const waiting = (wait: Wait): Part => ({ ...part(role, update), ref, wait });
  const noting = noteRun(member, context);
  if (noting === 'has-run') return part(role, NO_UPDATE);
  if (live?.deletionTimestamp)
    return {
      ...waiting(whileTerminating(live, 'It is made again once it has gone.')),
      edits: [{ ref, before: undefined, after: object }],
    };
  const runs = live && groupKind(object) === 'CronJob.batch' ? removeStuckRuns(live, object, context) : NO_UPDATE;
  if (!update.writes.some(({ verb }) => verb === 'apply')) return { ...part(role, combine(update, noting, runs)), ref };

  const unready = whyNotCallable(member, context);
  if (unready) return waiting(unready);
  const [edit] = update.edits;
  const immutable = live && immutableChange(edit?.before, itemOf(live, context) ?? live.owned, object);
  if (live && immutable) {
    const what = `${describeRef(ref)} cannot be changed in place (${immutable.field})`;
    const mark = keepMarkOf(live);
    const wayOut =
      immutable.wayOut ?? (mark && `It would be made again, but has ${mark}. Undo the change, or remove that from it.`);
    if (wayOut) return waiting({ cause: 'immutable', reason: `${what}. ${wayOut}` });
    if (isRunningJob(live, context))
      return waiting({
        cause: 'job-running',
        reason: `${what}, so it is made again once its run has ended. ${GOES_ON}`,
      });
    const { writes } = replacement(live, object, serverSideApply(object, ref, undefined));
    return { ...part(role, combine({ ...update, writes }, noting)), ref, note: `${what}, so it is made again.` };
  }
  if (!live || !keepsPods(object))
    return {
      ...part(
        role,
        combine(
          awaitDefinition(member, context),
          update,
          live ? NO_UPDATE : sizing(member, bundle, context),
          noting,
          runs,
        ),
      ),
      ref,
    };

  const lost = whyTrafficIsLost(live, context);
  if (lost) return waiting(lost);
  const held = holdingOldPods(member.rendered, context);
  const due = held ? { ...asInterim(planMember(held, bundle, context)), edits: update.edits } : update;
  if (due.writes.length === 0) return part(role, NO_UPDATE);
  const isSame = meanTheSame(templateIn(edit?.before), templateIn(object));
  const pods = numberAt(live.status, 'desiredNumberScheduled') ?? numberAt(live.spec, 'replicas') ?? 0;
  const isAutomatic = live.spec.paused !== true && textAt(object, 'spec', 'updateStrategy', 'type') !== 'OnDelete';
  return { ...part(role, withoutRollingUpdate(live, object, due)), ref, restarts: !isSame && isAutomatic ? pods : 0 };
}

/** A renamed workload that leaves its replicas to an HPA starts with as many as the old one has. An apply would own them. */
function sizing({ object, ref }: WantedMember, { id }: Bundle, context: InstanceContext): Update {
  if (!keepsPods(object) || at(object, 'spec', 'replicas') !== undefined) return NO_UPDATE;
  const programOf = (template: unknown): string => parseImage(imageOf(template) ?? '').name;
  const olds = labelledMembers(id, context).filter(
    (old) =>
      old.type.kind === object.kind &&
      context.tree.wantedBy(old) === undefined &&
      programOf(liveTemplate(old)) === programOf(templateIn(object)),
  );
  const replicas = Math.max(1, ...olds.map(({ spec }) => numberAt(spec, 'replicas') ?? 1));
  const operations = [{ op: 'add', path: '/spec/replicas', value: replicas } as const];
  return replicas > 1 ? { writes: [{ verb: 'patch', ref, operations }], edits: [] } : NO_UPDATE;
}

export function whileTerminating(live: LiveObject, sequel: string): Wait {
  const finalizers = live.finalizers.length > 0 ? `, and waits for its finalizers (${live.finalizers.join(', ')})` : '';
  return { cause: 'terminating', reason: `${describeRef(live)} is being deleted${finalizers}. ${sequel}`.trim() };
}

function isRunningJob(job: LiveObject, { evidence }: PlanContext): boolean {
  if (groupKind(job.type) !== 'Job.batch' || healthOf(job).state !== 'progressing') return false;
  const finding = evidence.answerTo({ about: 'job', job })?.finding;
  return finding?.hasStarted !== false && finding?.exitCode === undefined;
}

/** The server has filled in `rollingUpdate`, and refuses another strategy beside that. No apply can remove it. */
function withoutRollingUpdate(live: LiveObject, wanted: KubeObject, update: Update): Update {
  const field = wanted.kind === 'Deployment' ? 'strategy' : 'updateStrategy';
  const type = textAt(wanted, 'spec', field, 'type') ?? 'RollingUpdate';
  if (type === 'RollingUpdate' || at(live.spec, field, 'rollingUpdate') === undefined) return update;
  const operations = [sameObject(live.uid), { op: 'add', path: pointer('spec', field), value: { type } } as const];
  const patch: Write = { verb: 'patch', ref: refToLive(live), operations, isInterim: true };
  return {
    ...update,
    writes: update.writes.flatMap((write): Write[] => (write.verb === 'apply' ? [patch, write] : [write])),
  };
}

/** A new CRD, or a new version or schema of one, takes a moment to be served. */
function awaitDefinition({ object, ref }: WantedMember, { snapshot, tree }: PlanContext): Update {
  const listed = snapshot.listing(object);
  const served: Update = { writes: [{ verb: 'await-served', ref, patienceMs: 20_000 }], edits: [] };
  if (!listed || 'error' in listed) return served;
  const crd = isCustom(object) ? tree.definition(object) : undefined;
  const live = crd && snapshot.get(refOf(crd));
  if (!crd || !live) return NO_UPDATE;
  const owner = Object.fromEntries(
    Object.entries(live.labels).filter(([key]) => isReservedKey(key) || key === APP_LABEL.managedBy),
  );
  return isApplied(withAppliedHash(crd, refOf(crd), owner), live) ? NO_UPDATE : combine(served, pauseFor(ref));
}

/** The API server fails every request that a webhook or an APIService covers while no pod answers for that. */
function whyNotCallable({ object, ref }: WantedMember, context: InstanceContext): Wait | undefined {
  const all = context.family.flatMap(({ members }) => members);
  const isResource = isCustom(object);
  const called = (isResource ? all.filter((other) => admits(other, object)) : [object])
    .flatMap(servicesCalledFor)
    .map(keyOf);
  const services = all.filter((member) => groupKind(member) === 'Service' && called.includes(keyOf(refOf(member))));
  if (services.length === 0) return undefined;
  const unready = wantedWorkloads(context).filter(
    (each) =>
      // An old pod's webhook may refuse, or drop, a field that only the new one knows.
      (!each.isSettled || (isResource && each.live !== undefined && readyPodsOf(each.live) === 0)) &&
      services.some(
        (service) =>
          service.metadata.namespace === each.ref.namespace &&
          selects(routingOf(service).selector, faceOf(templateIn(each.object)).labels),
      ),
  );
  const [first] = unready;
  return (
    first && {
      cause: 'new-pods',
      reason: `${describeRef(ref)} is written once the pods of ${describeRef(first.ref)} are ready, since ${isResource ? 'its webhook runs there' : 'the API server calls them'}. ${GOES_ON}`,
      awaited: unready.map(({ id }) => id),
    }
  );
}
