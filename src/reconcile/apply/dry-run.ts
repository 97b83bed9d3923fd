import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import { differences } from '../../diff/compare.js';
import { driftOf } from '../../diff/drift.js';
import { hasPrimary, templatePath } from '../../format/bundle.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { LiveObject } from '../../kube/live.js';
import { parseLive } from '../../kube/live.js';
import { isOurApply, ownedFields } from '../../kube/managed-fields.js';
import { groupKind, keyOf } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { Conflict, changesCluster, perform, unlessRefused } from '../../kube/write.js';
import { at } from '../../values.js';
import { REWRITTEN } from '../../wrappers/annotations.js';
import { shapeOf } from '../../wrappers/kinds.js';
import { isApplied } from '../../wrappers/members/applied.js';
import { repeatsRewrites } from '../../wrappers/rewrites.js';
import type { Edit, Update } from '../../wrappers/update.js';
import { combine, NO_UPDATE } from '../../wrappers/update.js';
import type { PlanContext } from '../plan/context.js';
import type { Answer, Question } from '../plan/evidence.js';
import { isCustom } from '../plan/manifests/order.js';
import { wantedMembers } from '../plan/members.js';
import type { Part } from '../plan/parts.js';
import { planReplicas } from '../plan/replicas.js';
import type { Change, Step } from '../plan/step.js';
import { changeIn, isOfManifests } from '../plan/step.js';
import { CAUSES } from '../plan/waits.js';
import { wayFor } from './make-way.js';
import type { Outcome } from './outcome.js';
import { asPlanned, undoneByAdmission } from './outcome.js';
import { DEFAULT_CONCURRENCY } from './queue.js';
import { findRewrites } from './rewrites.js';

// Asks the questions that only the API server can answer, and stores nothing.

function inParallel<Item, T>(items: readonly Item[], ask: (item: Item) => Promise<T>): Promise<T[]> {
  return new PQueue({ concurrency: DEFAULT_CONCURRENCY }).addAll(items.map((item) => () => ask(item)));
}

export async function checkDrift(
  client: KubeClient,
  steps: readonly Step[],
  context: PlanContext,
): Promise<[Question, Answer][]> {
  const notDrifted = await inParallel(
    steps,
    async (step): Promise<[Question, Answer][]> =>
      (await onlySeemsDrifted(client, step, context)) ? [asAdmitted(step.id)] : [],
  );
  return [...notDrifted.flat(), ...(await findEditedMembers(client, steps, context))];
}

export function asAdmitted(id: string): [Question, Answer] {
  return [
    { about: 'template', id },
    { about: 'template', isAsAdmitted: true },
  ];
}

/** Whether admission would turn the rendered pod template into the live one again. */
export async function onlySeemsDrifted(client: KubeClient, step: Step, { snapshot }: PlanContext): Promise<boolean> {
  const { bundle, target } = step;
  const mayBeDrifted = changeIn(step)?.action === 'drift' || step.drift?.some(({ kind }) => kind === target?.type.kind);
  const live = mayBeDrifted && target ? snapshot.workload(target) : undefined;
  const [repair] =
    live && hasPrimary(bundle) ? live.update(bundle.primary, { replicas: undefined, bounce: true }).writes : [];
  const stored = repair && (await unlessRefused(perform(client, repair, { dryRun: true })));
  return (
    stored !== undefined &&
    driftOf(live?.template, at(stored, ...templatePath(target?.type.kind)), undefined).length === 0
  );
}

/** Applies each member whose hash is up to date in a dry run, and keeps those that this would change. */
export async function findEditedMembers(
  client: KubeClient,
  steps: readonly Step[],
  context: PlanContext,
): Promise<[Question, Answer][]> {
  const members = steps.flatMap(({ bundle }) => (bundle ? wantedMembers(bundle, context) : []));
  const edits = await inParallel(members, async ({ object, ref, patcher, live }): Promise<Edit[]> => {
    if (patcher && live) return noLongerRewritten(client, live, patcher.update(object, live));
    if (!live || !isApplied(object, live)) return [];
    const [item, stored] = await Promise.all([
      unlessRefused(client.get(ref)),
      unlessRefused(perform(client, { verb: 'apply', ref, body: object, uid: live.uid }, { dryRun: true })),
    ]);
    if (item === undefined || stored === undefined) return [];
    // Only our own fields are compared, since controllers may change the others between the two requests.
    const after = ownedFields(stored, isOurApply);
    const before = ownedFields(
      Object.assign({}, item, {
        metadata: Object.assign({}, at(item, 'metadata'), { managedFields: at(stored, 'metadata', 'managedFields') }),
      }),
      isOurApply,
    );
    return differences(shapeOf(ref.type), before, after).length > 0 ? [{ ref, before, after }] : [];
  });
  const ofWorkloads = await inParallel(steps, async ({ bundle, target }) => {
    const live = target && context.snapshot.workload(target);
    if (!hasPrimary(bundle) || live?.live.annotations[REWRITTEN] === undefined) return [];
    const { replicas } = planReplicas(bundle, live, NO_UPDATE, context);
    return noLongerRewritten(client, live.live, live.update(bundle.primary, { replicas, bounce: false }));
  });
  return [...edits, ...ofWorkloads].flat().map((edit) => [
    { about: 'member', ref: edit.ref },
    { about: 'member', edit },
  ]);
}

/** The edit that a pass leaves out as rewritten by admission, if admission would now let it through. */
async function noLongerRewritten(client: KubeClient, live: LiveObject, update: Update): Promise<Edit[]> {
  const [[write], [edit]] = [update.writes, update.edits];
  if (!write || !edit || !repeatsRewrites(live, update)) return [];
  const stored = await unlessRefused(perform(client, write, { dryRun: true }));
  const isTheSame = (part: 'spec' | 'labels'): boolean =>
    isDeepStrictEqual(live[part], parseLive(live.type, stored)[part]);
  return stored === undefined || (isTheSame('spec') && isTheSame('labels')) ? [] : [edit];
}

/** Has the server check each write of the plan. A step that it refuses is a failure. */
export function dryRunPlan(client: KubeClient, steps: readonly Step[]): Promise<Outcome[]> {
  return inParallel(steps, async (step): Promise<Outcome> => {
    const isDue = step.type !== 'withheld' || CAUSES[step.cause].action === 'deferred';
    // A Secret can't be checked without its value, and nothing is decrypted for a diff.
    const change = isDue && step.subject !== 'secret' && step.subject !== 'cluster' ? changeIn(step) : undefined;
    if (!change) return asPlanned(step);
    try {
      const warnings = new Set<string>();
      const options = { dryRun: true, onWarning: (text: string): void => void warnings.add(text) };
      let takesEffect = false;
      for (const write of dryRunWrites(change)) {
        const stored = await perform(client, write, options).catch(
          async (error: unknown) => void (await wayFor(client, write, error)),
        );
        const { warning, isUndone } = findRewrites(change, write, stored);
        if (warning) warnings.add(warning);
        takesEffect ||= !isUndone;
      }
      return {
        ...(takesEffect || !change.writes.some(changesCluster) || isOfManifests(change)
          ? asPlanned(step)
          : undoneByAdmission(change)),
        warnings: [...warnings],
      };
    } catch (error) {
      if (error instanceof ApiError || error instanceof Conflict)
        return { type: 'failed', step, reason: error.message };
      throw error;
    }
  });
}

/** A dry run leaves nothing behind: no namespace or CRD for later writes, and no room where something was deleted. */
function dryRunWrites({ prerequisites, parts }: Change): Write[] {
  // What waits for a webhook's pods can't be checked without them, and what is blocked is known to be refused.
  const isDue = ({ wait, ref }: Part): boolean =>
    !wait || (CAUSES[wait.cause].action === 'deferred' && !(ref && isCustom(ref.type)));
  // The apply after such a patch relies on it.
  const needsPatch = ({ writes }: Part): boolean =>
    writes.some(({ verb }) => verb === 'apply') && writes.some(({ verb, isInterim }) => verb === 'patch' && isInterim);
  const { writes } = combine(...parts.filter((each) => isDue(each) && !needsPatch(each)));
  const missing = new Set<unknown>(prerequisites.flatMap(({ ref }) => (ref.type.kind === 'Namespace' ? ref.name : [])));
  const unserved = new Set(writes.flatMap(({ verb, ref }) => (verb === 'await-served' ? groupKind(ref.type) : [])));
  const deleted = new Set(writes.filter(({ verb }) => verb === 'delete').map(({ ref }) => keyOf(ref)));
  return [...prerequisites, ...writes]
    .filter(({ ref }) => !unserved.has(groupKind(ref.type)))
    .map((write): Write => {
      if (!('body' in write)) return write;
      if (!missing.has(write.ref.namespace)) {
        return deleted.has(keyOf(write.ref)) ? { verb: 'dry-run-create', ref: write.ref, body: write.body } : write;
      }
      // Every cluster has `default`, where the object can at least be validated.
      const metadata = Object.assign({}, at(write.body, 'metadata'), { namespace: 'default' });
      return { verb: 'dry-run-create', ref: { ...write.ref, namespace: 'default' }, body: { ...write.body, metadata } };
    });
}
