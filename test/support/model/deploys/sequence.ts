// Plays one sequence of deploys: commits go out, fail and go back, and at the end one that works must be healthy.
import { expect } from 'vitest';
import type { Json } from '../../api.js';
import type { TestCluster } from '../../cluster.js';
import { isRolledOut } from '../live.js';
import { historiesIn } from '../revisions.js';
import { imageIn } from './pods.js';
import { INSTANCES, SERVICES } from './repository.js';
import { workloadOf } from './rules.js';
import { cron, cronUntilEnded, RUNS } from './runs.js';
import { type Stage, setStage } from './stage.js';

export async function playDeploys(cluster: TestCluster, drawn: Json, count: Stage['count']): Promise<void> {
  const stage = await setStage(cluster, drawn.services, count);
  try {
    await cronUntilEnded(stage, {});
    for (const round of drawn.rounds) await playRound(stage, round);
    await converge(stage);
  } catch (error) {
    console.error(stage.story.join('\n'));
    throw error;
  }
}

async function playRound(stage: Stage, { commits, run, podsStart }: Json): Promise<void> {
  const { repository, story, count, pods } = stage;
  for (const commit of commits) {
    story.push(repository.commit(commit));
    count(`commit: ${commit.do}`);
  }
  const { do: kind, ...details } = run;
  story.push(`${kind} ${JSON.stringify(details)}`);
  await RUNS[kind](stage, run);
  count(`deploy: ${kind}`);
  if (!podsStart) return;
  story.push('pods start');
  await pods.step();
  await stage.journal.catchUp();
}

async function converge(stage: Stage): Promise<void> {
  const { repository, journal, story } = stage;
  for (const service of SERVICES) story.push(repository.commit({ do: 'new image', service, fate: 'works' }));
  await cronUntilEnded(stage, {});
  for (const [service, { image, replicas }] of Object.entries(repository.checkout.services)) {
    for (const name of INSTANCES[service]) {
      const workload = workloadOf(journal.latest, `${service}.${name}`);
      expect([imageIn(workload), workload.spec.replicas, isRolledOut(workload)]).toEqual([image, replicas, true]);
    }
  }
  for (const { service, revisions, rollouts, pins } of historiesIn(journal.latest))
    expect([revisions.at(-1).outcome, rollouts, pins], `the record of ${service}`).toEqual(['healthy', {}, {}]);

  const methods = new Set<string>();
  const { ok } = await cron(stage, {}, { onRequest: ({ method }) => methods.add(method) });
  expect([ok, [...methods]], 'a pass with nothing to do').toEqual([true, ['GET']]);
}
