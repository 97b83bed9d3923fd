// What deploys a commit, and what people do about it. Only a run that gets `kill -9` has a process of its own.
import { setMaxListeners } from 'node:events';
import { expect, vi } from 'vitest';
import { Daemon } from '../../../../src/daemon/daemon.js';
import { rollback, UserError } from '../../../../src/index.js';
import { connect } from '../../../../src/kube/connect.js';
import { Metrics } from '../../../../src/metrics/metrics.js';
import { runDiff } from '../../../../src/reconcile/diff.js';
import { planPass } from '../../../../src/reconcile/pass.js';
import { runEngine, runReconcile } from '../../../../src/reconcile/reconcile.js';
import type { Json } from '../../api.js';
import { cli, startCli } from '../../cli.js';
import { isWrite } from '../../kill.js';
import { picked } from '../draws.js';
import { historiesIn, openRevisions } from '../revisions.js';
import { imageIn } from './pods.js';
import { INSTANCES, isBad, SERVICES } from './repository.js';
import { workloadOf } from './rules.js';
import { checked, type Stage } from './stage.js';

/** A process that has written nothing and read nothing new for this long is taken to be waiting, and is killed there. */
const PATIENCE_MS = 500;
/** A migration, its deploy, a failure, a rollback and the end of that, with some to spare. */
const PASSES_TO_END = 8;

const optionsFor = ({ repository, cluster }: Stage) => ({
  ...repository.files.options,
  kubeconfig: cluster.kubeconfig,
  by: 'ci',
});
const historyOf = ({ journal }: Stage, name: string) =>
  historiesIn(journal.latest).find(({ service }) => service === name);

/** With `session`, the pass makes a connection of its own. */
export async function cron(stage: Stage, draw: Json, session?: object): Promise<Json> {
  const options = { ...optionsFor(stage), rollback: draw.rollback, clock: draw.clock };
  const { client } = stage;
  const planner = (request, evidence) => planPass(client, request, evidence);
  const report = await checked(stage, draw, () =>
    session ? runReconcile({ ...options, ...session }) : runEngine(client, options, planner, () => {}),
  );
  for (const { id, action, reason = '' } of report.instances)
    if (action !== 'unchanged') stage.story.push(`    ${action} ${id} ${reason.replaceAll('\n', ' ')}`);
  return report;
}

/** Passes follow each other, with pods starting between them. When nothing else happens, time passes. */
export async function cronUntilEnded(stage: Stage, draw: Json): Promise<void> {
  const { pods, journal, clock } = stage;
  for (let passes = 0, isLate = false; ; passes++) {
    expect(passes, `${openRevisions(journal.latest)} never ended`).toBeLessThan(PASSES_TO_END);
    await pods.step();
    stage.story.push(isLate ? '  a pass, much later' : '  a pass');
    await cron(stage, { ...draw, clock: isLate ? clock.skipAhead() : undefined });
    isLate = pods.due.length === 0;
    if (isLate && openRevisions(journal.latest).length === 0) return;
  }
}

/** Kills the process once the server has made its `nth` write, or when it only waits. Gives false if it ended first. */
function killed(stage: Stage, draw: Json, args: string[], nth: number, withPods: boolean): Promise<boolean> {
  const { proxy, repository, pods } = stage;
  const run = async () => {
    const flags = [...repository.files.flags, '--kubeconfig', proxy.kubeconfig, '--concurrency', '1'];
    const { child, done } = startCli([...args, ...flags, ...(draw.rollback ? ['--rollback'] : [])]);
    const kill = () => {
      child.kill('SIGKILL');
      return done;
    };
    const mayWait = args.length > 1;
    const paths = new Set<string>();
    let writes = 0;
    let timer: NodeJS.Timeout | undefined;
    // A write that is under way would land after the check.
    let isWriting = false;
    const killIfIdle = () => (isWriting ? timer?.refresh() : kill());
    proxy.rule = (request) => {
      if (mayWait) timer ??= setTimeout(killIfIdle, PATIENCE_MS);
      const [path] = request.path.split('?');
      if (!paths.has(path)) timer?.refresh();
      paths.add(path);
      if (child.killed) return { type: 'reset' };
      if (!isWrite(request)) return undefined;
      isWriting = true;
      const isLast = ++writes >= nth;
      const answered = () => {
        isWriting = false;
        timer?.refresh();
        return isLast && kill();
      };
      return { type: 'after-answer', run: answered };
    };
    const { status, stderr } = await done;
    clearTimeout(timer);
    expect([null, 0, 1], stderr).toContain(status);
    expect(paths.size, `it never reached the cluster: ${stderr}`).toBeGreaterThan(0);
    return status === null;
  };
  stage.story.push(`  ${args.join(' ')}`);
  return checked(stage, draw, () => (withPods ? pods.during(run) : run()));
}

/** Runs until it has nothing left to do and every revision has ended. */
async function daemon(stage: Stage, draw: Json): Promise<void> {
  const { pods, journal, clock, story } = stage;
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const election = { leaderElection: false, leaseNamespace: undefined, leaseMs: 15_000 };
  const life = { resyncMs: 600_000, signal: stop.signal, clock };
  const options = { ...optionsFor(stage), ...election, ...life, rollback: draw.rollback };
  const say = (message: string) => void story.push(`    daemon: ${message}`);
  const ignore = () => {};
  const log = {
    outcome: ignore,
    warnings: ignore,
    problems: ignore,
    revision: ignore,
    info: ignore,
    warn: say,
    error: say,
  };
  const client = await connect(options);
  const running = new Daemon(client, options, new Metrics(), log).run();

  let seen = '';
  const expectEnd = async () => {
    const state = `${[...journal.latest.values()].map(({ metadata }) => metadata.resourceVersion)}`;
    const isQuiet = seen === state && pods.due.length === 0;
    seen = state;
    expect(isQuiet, 'the daemon goes on writing').toBe(true);
    const { steps } = await runDiff(client, options);
    expect(
      steps.filter(({ type }) => type === 'change').map(({ id }) => id),
      'left undone',
    ).toEqual([]);
    await journal.catchUp();
    expect(pods.due, 'pods are still to start').toEqual([]);
    const open = openRevisions(journal.latest);
    if (open.length > 0) clock.skipAhead();
    expect(open, 'the daemon has left revisions open').toEqual([]);
  };
  const stopped = () => {
    stop.abort();
    return running.finally(() => client.close());
  };
  story.push('  daemon');
  await checked(stage, draw, () =>
    pods.during(() => vi.waitFor(expectEnd, { timeout: 60_000, interval: 150 }).finally(stopped)),
  );
}

/** A failed rollout of a service that was healthy stays, or goes back, as was asked. */
async function expectingVerdicts(stage: Stage, draw: Json, run: () => Promise<void>): Promise<void> {
  const { repository, journal, count } = stage;
  const wasSettled = SERVICES.filter((name) => {
    const { revisions, pins } = historyOf(stage, name);
    return revisions.at(-1).outcome === 'healthy' && Object.keys(pins).length === 0;
  });
  await run();
  for (const name of wasSettled) {
    const { image, onFailure } = repository.checkout.services[name];
    if (!isBad(image)) continue;
    const stays = onFailure === 'stay' && !draw.rollback;
    const images = INSTANCES[name].map((each) => imageIn(workloadOf(journal.latest, `${name}.${each}`)));
    expect(images.includes(image), `${name} has ${images}, and its rollout of ${image} has failed`).toBe(stays);
    if (stays) expect(historyOf(stage, name).revisions.at(-1).outcome, `the outcome of ${name}`).toBe('failed');
    if (stays) count('stayed: a failed rollout');
  }
}

export const RUNS: Record<string, (stage: Stage, draw: Json) => Promise<unknown>> = {
  cron,
  'cron, until it has ended': (stage, draw) => expectingVerdicts(stage, draw, () => cronUntilEnded(stage, draw)),
  daemon: (stage, draw) => expectingVerdicts(stage, draw, () => daemon(stage, draw)),

  /** The cluster sees the same as after a kill, and it costs no process. */
  'cron, cut off'(stage, draw) {
    let writes = 0;
    stage.proxy.rule = (request) =>
      isWrite(request) && ++writes > draw.nth ? { type: 'status', status: 403 } : undefined;
    return cron(stage, draw, { kubeconfig: stage.proxy.kubeconfig, concurrency: 1 });
  },

  'cron, from an older checkout'(stage, draw) {
    const { repository } = stage;
    const commit = picked(repository.commits.slice(0, -1), draw.pick) ?? repository.checkout;
    stage.story.push(`  at commit ${commit.number}`);
    return repository.at(commit, async () => {
      const { instances } = await cron(stage, draw);
      if (instances.some(({ reason = '' }) => reason.includes('--allow-older-commit')))
        stage.count('kept out: an older checkout');
    });
  },

  handover: (stage, draw) =>
    expectingVerdicts(stage, draw, async () => {
      const { kills, podsStartEarly } = draw;
      if (await killed(stage, draw, ['reconcile'], kills.cron, false)) stage.count('killed: cron');
      if (await killed(stage, draw, ['reconcile', '--wait'], kills.wait, podsStartEarly)) stage.count('killed: --wait');
      const args = ['daemon', '--no-leader-election', '--listen', '127.0.0.1:0'];
      if (kills.daemon && (await killed(stage, draw, args, kills.daemon, true))) stage.count('killed: the daemon');
      await daemon(stage, draw);
    }),

  async rollback(stage, { service, to }) {
    const { referee, journal, story } = stage;
    const target: Json = to === undefined ? undefined : picked(historyOf(stage, service).revisions, to);
    if (target) referee.askedFor(service, target);
    const options = { ...optionsFor(stage), selector: service, to: target?.revision, reason: 'errors', by: 'ada' };
    const report = await rollback(options).catch((error) => {
      expect(error).toBeInstanceOf(UserError);
      story.push(`    ${error.message}`);
    });
    await journal.check(referee.rules);
    if (!report) return;
    const { revisions } = historyOf(stage, service);
    const { instances } = revisions.find(({ revision }) => revision === report.rollbacks[0].to) ?? revisions.at(-1);
    for (const [name, { image }] of Object.entries<Json>(instances))
      expect(imageIn(workloadOf(journal.latest, `${service}.${name}`)), `${service}.${name} went back to`).toBe(image);
  },

  async release(stage, { service }) {
    const { repository, cluster, referee } = stage;
    const { status, stderr } = await cli([
      'release',
      service,
      ...repository.files.flags,
      '--kubeconfig',
      cluster.kubeconfig,
    ]);
    expect(status, stderr).toBe(0);
    referee.released(service);
    await cron(stage, {});
  },
};
