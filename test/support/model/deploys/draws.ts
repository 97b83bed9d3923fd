// The random sequences of commits, and of the runs that deploy them.
import fc from 'fast-check';
import type { Json } from '../../api.js';
import { oneIn, oneOf, pick, step } from '../draws.js';

/** An image's tag says what its pods do. One that `hangs` is never ready, and fails only by `rollout_timeout`. */
export const FATES = ['works', 'crashes', 'hangs', 'cannot-migrate'] as const;

const service = oneOf('shop', 'shop', 'mail');
const fate = oneOf('works', 'works', 'crashes', ...FATES);
const commit = fc.oneof(
  step(10, 'new image', { service, fate }),
  step(2, 'earlier image', { service, pick }),
  step(2, 'own config', { service }),
  step(2, 'scale', { service }),
  step(3, 'shared default'),
  step(1, 'unrelated'),
);

const nth = fc.integer({ min: 1, max: 4 });
const rollback = oneIn(4);
const run = fc.oneof(
  step(8, 'cron', { rollback }),
  step(6, 'cron, until it has ended', { rollback }),
  step(3, 'cron, cut off', { rollback, nth }),
  step(3, 'cron, from an older checkout', { rollback, pick }),
  step(4, 'rollback', { service, to: fc.option(pick, { freq: 2, nil: undefined }) }),
  step(3, 'release', { service }),
  step(1, 'daemon', { rollback }),
);
const round = fc.record({ commits: fc.array(commit, { maxLength: 2 }), run, podsStart: oneIn(4).map((lag) => !lag) });

/** Each `kill` is the write after which that process dies. */
const kills = fc.record({
  cron: oneOf(1, 1, 2, 3),
  wait: nth,
  daemon: fc.option(oneOf(1, 2), { freq: 2, nil: undefined }),
});
const handover = fc.record({
  commits: fc.tuple(step(1, 'new image', { service, fate }).arbitrary),
  run: step(1, 'handover', { rollback, kills, podsStartEarly: fc.boolean() }).arbitrary,
  podsStart: fc.constant(true),
});

const policy = fc.record({ onFailure: oneOf('rollback', 'stay'), migrates: fc.boolean() });
export const deploySequence: fc.Arbitrary<Json> = fc
  .record({
    services: fc.record({ shop: policy, mail: policy }),
    rounds: fc.array(round, { minLength: 5, maxLength: 8 }),
    handover,
    at: pick,
  })
  .map(({ services, rounds, handover, at }) => ({ services, rounds: rounds.toSpliced(at % 6, 0, handover) }));
