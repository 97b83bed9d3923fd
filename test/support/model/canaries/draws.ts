// The random sequences of versions that go by canary, and of what happens meanwhile.
import fc from 'fast-check';
import type { Json } from '../../api.js';
import { oneIn, oneOf, step } from '../draws.js';

/** What an image's pods, Jobs and metrics do. Those of `errs` fail the check, and those of `quiet` give no verdict at first. */
export const FATES = ['works', 'late', 'crashes', 'hangs', 'errs', 'quiet', 'cannot-migrate', 'fails-after-deploy'];
export const CHANGES = ['a new version', 'a revert'];

const steps = oneOf<Json>(
  ['25%'],
  [1],
  ['10%', '50%'],
  ['10%', '50%'],
  [1, 2],
  ['manual'],
  ['20%', 'manual'],
  [1, '60%'],
);

const first = fc.record({
  steps,
  hasChecks: oneOf(true, true, false),
  hasAfterDeploy: oneIn(3),
  migrates: oneIn(4),
  rollsBack: oneOf(true, true, true, false),
  route: oneOf(undefined, 'Ingress', 'HTTPRoute', 'HTTPRoute', 'HTTPRoute'),
  isServiceManifest: oneIn(3),
  portName: oneOf(undefined, 'http'),
  replicas: oneOf<Json>(1, 2, 3, 'autoscaled', 'autoscaled'),
  worker: oneOf(undefined, undefined, 'worker', 'manifest-worker'),
  file: oneOf(undefined, 'first'),
});

const newVersion = {
  fate: oneOf(...FATES, 'works', 'works', 'errs', 'quiet'),
  /** Only its config file is new, if it has one. */
  keepsImage: oneIn(6),
  movesPort: oneIn(4),
  silence: fc.record({ how: oneOf('no series', 'NaN', 'out of reach'), minutes: oneOf(7, 20) }),
};
/** A revert is to the last healthy version, or else to what the main Deployment has. */
const change = fc.oneof(step(3, 'a new version', newVersion), step(1, 'a revert', { toHealthy: fc.boolean() }));

const manner = { isEager: oneIn(3) };
const run = fc.oneof(
  step(6, 'a pass', manner),
  step(3, '--wait', { ...manner, minutes: oneOf(0, 5, 20) }),
  step(6, 'killed', { ...manner, nth: fc.integer({ min: 1, max: 7 }), wait: oneIn(3), minutes: oneOf(0, 10) }),
  step(2, 'daemon', manner),
  step(1, 'named', { ...manner, pick: fc.nat(59) }),
  step(2, 'approve', { all: oneIn(3) }),
  step(1, 'rollback', { ...manner, wait: fc.boolean() }),
  step(2, 'scaling', { replicas: fc.integer({ min: 1, max: 4 }) }),
);
/** After the run, the pods get as far as `ticks`, and then `pause` minutes go by. */
const turn = fc.record({ run, ticks: oneOf(0, 1, 8, 8, 8), pause: oneOf(0, 0, 1, 3, 6, 6, 11) });
const turns = fc.array(turn, { minLength: 3, maxLength: 7 });

export const canarySequence: fc.Arbitrary<Json> = fc.record({
  first,
  opening: fc.record({ change: step(1, 'a new version', newVersion).arbitrary, turns }),
  rounds: fc.array(fc.record({ change, turns }), { minLength: 1, maxLength: 2 }),
  endsInRevert: fc.boolean(),
});
