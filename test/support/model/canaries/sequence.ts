// Plays one sequence of versions that go by canary. At the end a good version, or a revert, must leave nothing behind.
import { expect } from 'vitest';
import type { Json } from '../../api.js';
import type { TestCluster } from '../../cluster.js';
import { keyOf } from '../live.js';
import { imageFor, serviceOf } from '../order/config.js';
import { pass } from '../order/runs.js';
import { expectAsConfigured, letPodsStart } from '../order/sequence.js';
import { check, commit, type Stage } from '../order/stage.js';
import { historiesIn, openRevisions } from '../revisions.js';
import { backendsOf, CANARY, healthyVersions, isTemporary, MAIN, routeIn, versionOf } from './objects.js';
import { RUNS } from './runs.js';
import { type CanaryStage, setCanaryStage } from './stage.js';
import { MINUTE } from './timeline.js';

/** A migration, three passes for each step, the rollout, a switch and the last watch, with some to spare. */
const PASSES_TO_END = 20;

export async function playCanaries(cluster: TestCluster, drawn: Json, count: Stage['count']): Promise<void> {
  const stage = await setCanaryStage(cluster, drawn.first, count);
  const rounds = [drawn.opening, ...drawn.rounds];
  try {
    await passUntilDone(stage);
    for (const [index, round] of rounds.entries()) await playRound(stage, round, index + 1);
    const last = drawn.endsInRevert ? { do: 'a revert', toHealthy: true } : { do: 'a new version', fate: 'works' };
    commitChange(stage, last, rounds.length + 1);
    await passUntilDone(stage);
    await expectNothingLeft(stage);
  } catch (error) {
    console.error(stage.story.join('\n'));
    throw error;
  }
}

async function playRound(stage: CanaryStage, { change, turns }: Json, number: number): Promise<void> {
  const { story, count, journal, timeline } = stage;
  commitChange(stage, change, number);
  for (const { run, ticks, pause } of turns) {
    const { do: kind, ...details } = run;
    story.push(`  ${kind} ${JSON.stringify(details)}`);
    if (kind === 'scaling' && journal.latest.has(CANARY)) count('in mid-canary: scaling');
    await RUNS[kind](stage, run);
    count(`run: ${kind}`);
    await letPodsStart(stage, ticks);
    await check(stage);
    if (pause === 0) continue;
    story.push(`  ${pause}m later`);
    await timeline.leap(pause);
  }
}

function commitChange(stage: CanaryStage, change: Json, number: number): void {
  const { referee, journal, story, count } = stage;
  const { image, file, portNumber } =
    change.do === 'a revert' ? revertedTo(stage, change) : newVersion(stage, change, number);
  story.push(`${change.do}: ${image}, port ${portNumber}, file ${file}`);
  count(`change: ${change.do}`);
  if (journal.latest.has(CANARY)) count(`in mid-canary: ${change.do}`);
  commit(stage, { ...referee.config, image, file, portNumber });
}

function revertedTo({ journal: { latest }, canaries }: CanaryStage, { toHealthy }: Json): Json {
  return canaries.configs.get((toHealthy && healthyVersions(latest).at(-1)) || versionOf(latest.get(MAIN)));
}

function newVersion(stage: CanaryStage, { fate, keepsImage, movesPort, silence }: Json, number: number): Json {
  const { config } = stage.referee;
  const rest = { file: config.file && `of ${number}`, portNumber: movesPort ? 8080 + number : config.portNumber };
  if (keepsImage && config.file) return { ...rest, image: config.image };
  const image = imageFor(number, fate);
  if (fate === 'quiet') stage.silences.set(image, { how: silence.how, until: stage.now() + silence.minutes * MINUTE });
  stage.count(`pods: ${fate}`);
  return { ...rest, image };
}

/** Ends with a pass that has nothing to do. Time passes, and a `manual` step is approved, when nothing else happens. */
async function passUntilDone(stage: CanaryStage): Promise<void> {
  const { journal, story, timeline } = stage;
  for (let passes = 0; ; passes++) {
    const rollouts = JSON.stringify(historiesIn(journal.latest).map((history) => history.rollouts));
    expect(passes, `the change never ends, with the rollouts ${rollouts}`).toBeLessThan(PASSES_TO_END);
    story.push('  a pass');
    const { ok, instances } = await pass(stage);
    const isIdle = ok && instances.every(({ action }) => action === 'unchanged');
    if (isIdle && openRevisions(journal.latest).length === 0) return;
    if (instances.some(({ trial }) => trial?.needsApproval)) await RUNS.approve(stage, {});
    if (await stage.tick()) await letPodsStart(stage);
    else await timeline.leap(6);
  }
}

async function expectNothingLeft(stage: CanaryStage): Promise<void> {
  const { latest } = stage.journal;
  await letPodsStart(stage);
  await check(stage);
  expect([...latest.values()].filter(isTemporary).map(keyOf), 'what is left of canaries').toEqual([]);
  const { config } = stage.referee;
  const backends = backendsOf(routeIn(latest)).map(({ name, weight }) => [name, weight]);
  expect(backends, "the route's backends").toEqual(config.route === 'HTTPRoute' ? [[serviceOf(config).name, 1]] : []);
  expectAsConfigured(stage);

  const versions = () => [...latest.values()].map((each) => `${keyOf(each)} ${each.metadata.resourceVersion}`);
  const before = versions();
  await stage.timeline.leap(20);
  await pass(stage);
  expect(versions(), 'the objects after a further pass').toEqual(before);
}
