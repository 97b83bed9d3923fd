import type { KubeClient } from '../kube/client.js';
import { SYSTEM_CLOCK } from '../timing.js';
import type { Admission } from './admit/admit.js';
import { admit } from './admit/admit.js';
import { checkDrift } from './apply/dry-run.js';
import { idleServices, isOfWholeTree, openCache, stepsOf } from './cache/entries.js';
import type { ServicePlan } from './memo.js';
import { PlanMemo } from './memo.js';
import type { PlanInput } from './plan/context.js';
import type { Evidence, Question } from './plan/evidence.js';
import { plan } from './plan/plan.js';
import type { Step } from './plan/step.js';
import { needsWholeTree, touchesOthers } from './reach.js';
import { lacksContent } from './read/content.js';
import type { Whereabouts } from './read/evidence.js';
import { EvidenceReader } from './read/evidence.js';
import { readNarrowly } from './read/narrow.js';
import type { Reading, ReadOptions } from './read/reading.js';
import { pauseReader, readForPass } from './read/reading.js';
import type { Sources } from './read/sources.js';

/** A plan, and what it was made from. */
export interface Pass {
  readonly sources: Sources;
  readonly input: PlanInput;
  readonly planned: readonly Step[];
  /** What the guards let through before anything has been attempted. */
  readonly admission: Admission;
}

export function passFrom(sources: Sources, input: PlanInput, planned: readonly Step[] = plan(input)): Pass {
  return { sources, input, planned, admission: admit(planned, input) };
}

export interface PassRequest extends ReadOptions {
  /** Questions that the caller has, beside the planner's. The plan's evidence and snapshot get the answers. */
  alsoAsk?(pass: Pass): readonly Question[];
}

/** A question may lead to another: from a change to its record, and from there to its commit or its pods. */
const MOST_ROUNDS = 10;

/** Reads the tree and the cluster, and plans. Writes nothing. `reader` may have answers from an earlier look. */
export async function planPass(
  client: KubeClient,
  options: PassRequest,
  reader = new EvidenceReader(client, options.clock ?? SYSTEM_CLOCK),
): Promise<Pass> {
  const planning = await readAndPlan(client, options, reader.evidence);
  const { sources, input, planned } = planning;
  if (!sources.whole && !options.only && planned.some((step) => needsWholeTree(step, input)))
    return planPass(client, { ...options, readsAll: true }, reader);
  return answerQuestions(client, planning, reader, options);
}

/** Some things need a closer look than the lists give. The plan is made again with what that finds. */
export async function answerQuestions(
  client: KubeClient,
  planning: Planning,
  evidence: EvidenceReader,
  options: PassRequest,
): Promise<Pass> {
  const { sources, input, reader } = planning;
  const where: Whereabouts = {
    target: input.target,
    checkout: sources.checkout,
    readRecords: (services) => reader.readRecords(services),
  };
  let pass = passFrom(sources, input, planning.planned);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const { planned, admission } = pass;
    const questions = evidence.unanswered([
      ...[...planned, ...admission.steps].flatMap((step) => step.questions ?? []),
      ...(options.alsoAsk?.(pass) ?? []),
    ]);
    const [drift] = await Promise.all([
      round === 0 && (options.repairDrift || options.serverDryRun) ? checkDrift(client, planned, input) : [],
      evidence.read(questions, where),
    ]);
    for (const [question, answer] of drift) evidence.put(question, answer);
    if (questions.length + drift.length === 0) break;
    pass = passFrom(sources, input, planning.again());
  }
  return pass;
}

export interface Planning extends Reading {
  readonly planned: readonly Step[];
  readonly memo: PlanMemo;
  /** Plans again, for what has been added to the snapshot and the evidence. */
  again(): readonly Step[];
}

export function planningOf(reading: Reading, evidence: Evidence): Planning {
  const { unchanged } = reading;
  const input = { ...reading.input, evidence };
  const memo = new PlanMemo();
  const cached = [...(unchanged?.values() ?? [])].flatMap(stepsOf);
  const known = (name: string): boolean =>
    unchanged !== undefined && (unchanged.has(name) || !input.selection.mayInclude(name));
  const again = (): Step[] => {
    const fresh = memo.plan(input, input.snapshot.takeChangedKeys(), { known });
    return cached.length > 0 ? [...fresh, ...withoutSecretsOf(cached, input.secrets ?? [])] : fresh;
  };
  return { ...reading, input, memo, planned: again(), again };
}

/** Several services may use one shared secret. */
function withoutSecretsOf(steps: readonly Step[], planned: readonly Step[]): Step[] {
  const seen = new Set(planned.map(({ id }) => id));
  return steps.filter(({ subject, id }) => {
    if (subject !== 'secret') return true;
    const isNew = !seen.has(id);
    seen.add(id);
    return isNew;
  });
}

/** Whether the plan, or what the guards make of it, could differ for knowing every other service. */
function dependsOnFleet({ memo, planned, input }: Planning): boolean {
  const readsTooLittle = ({ reads }: ServicePlan): boolean =>
    input.snapshot.objectsIn(reads).some((live) => lacksContent(live, input.target));
  return (
    [...memo.services.values()].some((each) => each.asksAboutTree || readsTooLittle(each)) ||
    planned.some((step) => touchesOthers(step, input))
  );
}

/**
 * A shard, or a pass with a cache, first plans only the services that it must. If that plan depends on the others,
 * everything is read and planned after all, so the result is the same either way.
 */
async function readAndPlan(client: KubeClient, options: ReadOptions, evidence: Evidence): Promise<Planning> {
  const cache = openCache(client, options);
  const readPause = pauseReader(options);
  const mayNarrow = isOfWholeTree(options) && (options.shard !== undefined || Boolean(cache?.entries.size));
  const reading = mayNarrow ? await readNarrowly(client, options, cache, readPause) : undefined;
  const narrow = reading && planningOf(reading, evidence);
  if (narrow && !dependsOnFleet(narrow)) {
    cache?.save([...(narrow.unchanged?.values() ?? []), ...idleServices(narrow, narrow.memo.services)]);
    return narrow;
  }

  const whole = planningOf(await readForPass(client, options, readPause), evidence);
  // With an empty cache the next pass, which may well need the whole fleet too, doesn't read twice.
  if (cache && !whole.sources.parts.resources)
    cache.save(dependsOnFleet(whole) ? [] : idleServices(whole, whole.memo.services));
  return whole;
}
