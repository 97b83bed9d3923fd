// Plays one sequence of changes to a service that serves. At the end an image that works must finish them all.
import { expect } from 'vitest';
import type { Json } from '../../api.js';
import type { TestCluster } from '../../cluster.js';
import { imageIn } from '../deploys/pods.js';
import { isRolledOut, keyOf } from '../live.js';
import { historiesIn, openRevisions } from '../revisions.js';
import { imageFor, namespaceOf, serviceOf, workloadNameOf } from './config.js';
import { edited } from './draws.js';
import { allOf, isHeadless, roleOf, servedPorts, servedRoutes, workloadsIn } from './objects.js';
import { pass, RUNS } from './runs.js';
import { check, commit, type Stage, setStage } from './stage.js';

/** A migration, its deploy, a switch, the deletes and the end of the revision, with some to spare. */
const PASSES_TO_END = 10;

export async function playOrder(cluster: TestCluster, { first, rounds }: Json, count: Stage['count']): Promise<void> {
  const config = { ...first, image: imageFor(0, 'works') };
  const stage = await setStage(cluster, config, count);
  try {
    commit(stage, config);
    await passUntilDone(stage);
    await stage.controllers.autoscale();
    await letPodsStart(stage);
    await check(stage);
    expectAsConfigured(stage);
    for (const [index, round] of rounds.entries()) await playRound(stage, round, index + 1);

    stage.story.push('an image that works');
    commit(stage, { ...stage.referee.config, bounce: 'rolling', image: imageFor(rounds.length + 1, 'works') });
    await passUntilDone(stage);
    expectAsConfigured(stage);
  } catch (error) {
    console.error(stage.story.join('\n'));
    throw error;
  }
}

async function playRound(stage: Stage, { edits, fate, turns }: Json, number: number): Promise<void> {
  const { referee, story, count } = stage;
  // A stop lasts for one round, or it would exempt the rest.
  const change = referee.config.bounce === 'rolling' ? {} : { bounce: 'rolling' };
  Object.assign(
    change,
    ...edits.map((edit) => edited(referee.config, edit)),
    fate && { image: imageFor(number, fate) },
  );
  story.push(
    `edit ${Object.entries(change)
      .map(([field, value]) => `${field}=${value}`)
      .join(' ')}`,
  );
  for (const { field } of edits) count(`edit: ${field}`);
  if (fate) count(`pods: ${fate}`);
  commit(stage, { ...referee.config, ...change } as Json);
  for (const { run, ticks } of turns) {
    const { do: kind, ...details } = run;
    story.push(`  ${kind} ${JSON.stringify(details)}`);
    await RUNS[kind](stage, run);
    count(`run: ${kind}`);
    await letPodsStart(stage, ticks);
  }
  await check(stage);
}

export async function letPodsStart(stage: Stage, ticks = Infinity): Promise<void> {
  for (let done = 0; done < ticks && (await stage.tick()); ) done++;
}

/** Ends with a pass that has nothing to do. */
async function passUntilDone(stage: Stage): Promise<void> {
  for (let passes = 0; ; passes++) {
    const rollouts = JSON.stringify(historiesIn(stage.journal.latest).map((history) => history.rollouts));
    expect(passes, `the change never ends, with the rollouts ${rollouts}`).toBeLessThan(PASSES_TO_END);
    stage.story.push('  a pass');
    const { ok, instances } = await pass(stage);
    const isIdle = ok && instances.every(({ action }) => action === 'unchanged');
    if (isIdle && openRevisions(stage.journal.latest).length === 0) return;
    // The rollout of an instance that has left is given up only after a while.
    if (isIdle) stage.skip(60_000);
    await stage.controllers.unstick();
    await letPodsStart(stage);
  }
}

export function expectAsConfigured({ journal: { latest }, referee: { config } }: Stage): void {
  const workloads = workloadsIn(latest);
  const web = workloads
    .filter((each) => roleOf(each) === 'web')
    .map(({ metadata }) => [metadata.namespace, metadata.name]);
  expect(web, 'the workloads').toEqual([[namespaceOf(config), workloadNameOf(config)]]);
  expect(workloads.length, 'the workers').toBe(config.worker ? 2 : 1);
  for (const each of workloads) {
    const found = [imageIn(each), isRolledOut(each), each.spec.minReadySeconds ?? 0];
    expect(found, keyOf(each)).toEqual([config.image, true, 0]);
  }

  const { namespace, name, ports } = serviceOf(config);
  const services = allOf(latest, 'Service').map((each) => ({
    key: keyOf(each),
    ports: servedPorts(each, latest)
      .map(({ port }) => port)
      .sort(),
    isHeadless: isHeadless(each),
    isNarrowed: Object.keys(each.spec.selector).some((key) => key.endsWith('-hash')),
  }));
  const key = `Service ${namespace}/${name}`;
  expect(services).toEqual([{ key, ports: ports.toSorted(), isHeadless: config.isHeadless, isNarrowed: false }]);
  const routes = allOf(latest, 'Ingress', 'HTTPRoute');
  expect(
    routes.map(({ kind }) => kind),
    'the routes',
  ).toEqual(config.route ? [config.route] : []);
  expect(servedRoutes(latest).length, 'the routes that serve').toBe(routes.length);
}
