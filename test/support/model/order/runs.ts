// The runs that deploy an edit. Each is in this process, and the controllers act whenever it sleeps.
import { expect } from 'vitest';
import { UserError } from '../../../../src/index.js';
import { runRollback } from '../../../../src/ops/rollback.js';
import { planPass } from '../../../../src/reconcile/pass.js';
import { runEngine, runReconcile } from '../../../../src/reconcile/reconcile.js';
import type { Json } from '../../api.js';
import { isWrite } from '../../kill.js';
import { picked } from '../draws.js';
import { filesOf } from './config.js';
import { check, type Stage } from './stage.js';

/** The time limit of `--wait` is on the real clock, so a run is interrupted once this many ticks have brought nothing. */
const IDLE_TICKS = 15;

type Command = (options: Json) => Promise<Json>;

/** After its `nth` write, nothing more of the run reaches the server, which is all that the cluster sees of a kill. */
export async function play(stage: Stage, { isEager, nth, wait, selectors }: Json, command?: Command): Promise<Json> {
  const { files, client, proxy, referee, story } = stage;
  const stop = new AbortController();
  let [writes, idleTicks] = [0, 0];
  const isKilled = () => writes >= nth;
  const sleep = async () => {
    if (stop.signal.aborted) return;
    idleTicks = (await stage.tick()) ? 0 : idleTicks + 1;
    if (idleTicks === IDLE_TICKS) stop.abort();
  };
  proxy.rule = (request) => {
    if (isKilled()) return { type: 'status', status: 403 };
    if (!isWrite(request)) return undefined;
    writes++;
    return { type: 'after-answer', run: () => (isKilled() ? stop.abort() : isEager && stage.controllers.tick()) };
  };
  const options = {
    ...files.options,
    ...{ by: 'ci', concurrency: 1, killThreshold: 1, wait, selectors, kubeconfig: proxy.kubeconfig },
    ...{ signal: stop.signal, clock: { now: stage.now, elapsed: stage.now, sleep } },
  };
  const direct: Command = () =>
    runEngine(
      client,
      options,
      (...asked) => planPass(client, ...asked),
      () => {},
    );
  const run = command ?? (isEager || nth ? runReconcile : direct);
  const lines: string[] = [];
  const report = await run(options)
    .catch((error) => {
      if (!stop.signal.aborted && !(command && error instanceof UserError)) throw error;
      lines.push(`    ${error.message}`);
    })
    .then((ended) => {
      for (const { id, action, reason = '' } of ended?.instances ?? [])
        if (action !== 'unchanged') lines.push(`    ${action} ${id} ${reason.replaceAll('\n', ' ')}`);
      return ended;
    })
    .finally(() => check(stage).finally(() => story.push(...lines)));

  if (!isKilled()) {
    expect(referee.absent, 'the run has ended, and not made this again').toBeUndefined();
    return report;
  }
  stage.count('killed: between two writes');
  // Only the next pass can bring it back.
  return referee.absent ? pass(stage) : report;
}

export function pass(stage: Stage, draw: Json = {}): Promise<Json> {
  return play(stage, draw);
}

export const RUNS: Record<string, (stage: Stage, draw: Json) => Promise<unknown>> = {
  'a pass': pass,
  '--wait': (stage, draw) => play(stage, { ...draw, wait: true }),
  killed: pass,

  named(stage, draw) {
    const { config } = stage.referee;
    const files = filesOf(config);
    const names = Object.keys(files[`${config.folder}/kubernetes.yaml`] ?? {});
    if (files[`${config.folder}/manifests/objects.yaml`]) names.push('manifests');
    const selector = picked([config.folder, ...names.map((name) => `${config.folder}.${name}`)], draw.pick);
    stage.story.push(`    only ${selector}`);
    return play(stage, { ...draw, selectors: [selector] });
  },

  rollback: (stage, draw) =>
    play(stage, draw, (options) =>
      runRollback({ ...options, selector: stage.referee.config.folder, reason: 'errors' }),
    ),
};
