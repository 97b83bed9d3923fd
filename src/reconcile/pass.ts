import type { KubeClient } from '../kube/client.js';
import type { Admission } from './admit/admit.js';
import { admit } from './admit/admit.js';
import { checkDrift } from './apply/dry-run.js';
import { idleServices, isOfWholeTree, openCache } from './cache/entries.js';
import type { PlanInput } from './plan/context.js';
import { NO_EVIDENCE } from './plan/evidence.js';
import { plan } from './plan/plan.js';
import type { Step } from './plan/step.js';
import { changeIn } from './plan/step.js';
import { needsWholeTree, planAndRecordReads } from './planning.js';
import { answer } from './read/evidence.js';
import { readNarrowly } from './read/narrow.js';
import type { Reading, ReadOptions } from './read/reading.js';
import { pauseReader, readForPass } from './read/reading.js';
import type { Sources } from './read/sources.js';

/** This is a plan, and what it was made from. */
export interface Pass {
  readonly sources: Sources;
  readonly input: PlanInput;
  /** These are the steps as they were planned, before any guard. */
  readonly planned: readonly Step[];
  /** This is what the guards let through before anything has been attempted. */
  readonly admission: Admission;
}

export function passFrom(sources: Sources, input: PlanInput, planned: readonly Step[] = plan(input)): Pass {
  return { sources, input, planned, admission: admit(planned, input) };
}

/** This reads the tree and the cluster, and plans. It writes nothing. */
export async function planPass(client: KubeClient, options: ReadOptions): Promise<Pass> {
  const { sources, input, reader, planned, replan } = await readAndPlan(client, options);
  const first = passFrom(sources, input, planned);
  if (!sources.whole && !options.only && planned.some((step) => needsWholeTree(step, input)))
    return planPass(client, { ...options, readsAll: true });

  // Some things need a closer look than the lists give. The plan is made again with what that finds.
  const unread = planned.flatMap((step) => step.unread ?? changeIn(step)?.unread ?? []);
  const questions = first.admission.steps.flatMap((step) => step.questions ?? []);
  const [drift, answers] = await Promise.all([
    options.repairDrift || options.serverDryRun ? checkDrift(client, planned, input) : NO_EVIDENCE,
    answer(client, questions, input.target),
    ...unread.map((ref) => reader.getAppliedFields(ref)),
  ]);
  if (unread.length + questions.length + drift.notDrifted.size + drift.editedMembers.size === 0) return first;
  const checked = { ...input, evidence: { ...drift, ...answers } };
  return passFrom(sources, checked, replan(checked));
}

interface Planned extends Reading {
  readonly planned: readonly Step[];
  replan(input: PlanInput): readonly Step[];
}

/**
 * A shard, or a pass with a cache, first plans only the services that it must. If that plan depends on the others,
 * everything is read and planned after all, so the result is the same either way.
 */
async function readAndPlan(client: KubeClient, options: ReadOptions): Promise<Planned> {
  const cache = openCache(client, options);
  const readPause = pauseReader(options);
  const mayNarrow = isOfWholeTree(options) && (options.shard !== undefined || Boolean(cache?.entries.size));
  const narrow = mayNarrow ? await readNarrowly(client, options, cache, readPause) : undefined;
  const attempt = narrow && planAndRecordReads(narrow.input, narrow.unchanged);
  if (narrow && attempt && !attempt.dependsOnFleet) {
    if (cache) cache.save([...narrow.unchanged.values(), ...idleServices(narrow, attempt)]);
    return {
      ...narrow,
      planned: attempt.planned,
      replan: (input) => planAndRecordReads(input, narrow.unchanged).planned,
    };
  }
  const whole = await readForPass(client, options, readPause);
  if (!cache || whole.sources.parts.resources) return { ...whole, planned: plan(whole.input), replan: plan };
  const planning = planAndRecordReads(whole.input, undefined);
  // With an empty cache the next pass, which may well need the whole fleet too, doesn't read twice.
  cache.save(planning.dependsOnFleet ? [] : idleServices(whole, planning));
  return { ...whole, planned: planning.planned, replan: plan };
}
