// The random sequences of edits to one service that serves, and of the runs that deploy them.
import fc from 'fast-check';
import type { Json } from '../../api.js';
import { oneIn, oneOf, pick, picked, step } from '../draws.js';
import type { Config } from './config.js';

/** What each edit may set. A value that is listed twice is twice as likely. */
export const EDITS = {
  portName: [undefined, 'http', 'http', 'web'],
  portNumber: [8080, 9090],
  hasAdminPort: [false, true],
  tier: [undefined, undefined, 'blue', 'green'],
  serviceName: [undefined, 'web', 'web', 'front'],
  servicePort: [80, 81],
  isHeadless: [false, false, false, true],
  isServiceManifest: [false, false, true],
  route: [undefined, 'Ingress', 'Ingress', 'HTTPRoute'],
  path: ['/', '/cart'],
  folder: ['shop', 'store'],
  key: ['web', 'front'],
  name: [undefined, undefined, 'app'],
  namespace: [undefined, undefined, 'common'],
  workload: ['Deployment', 'Deployment', 'Deployment', 'StatefulSet', 'manifest'],
  replicas: [1, 2, 'autoscaled'],
  bounce: ['rolling', 'rolling', 'downthenup', 'stopped'],
  worker: [undefined, undefined, 'worker', 'jobs', 'manifest-worker'],
  file: [undefined, 'one', 'two'],
  configMap: [undefined, undefined, 'one', 'two'],
  secret: [undefined, undefined, undefined, 'one', 'two'],
  account: [undefined, undefined, undefined, 'one', 'two'],
  level: ['1', '2'],
} satisfies { [Key in keyof Config]?: Config[Key][] };

/** The drawn field gets a value that it doesn't have. */
export function edited(config: Config, { field, pick }: Json): Partial<Config> {
  const others = EDITS[field].filter((value) => value !== config[field]);
  return { [field]: picked(others, pick) };
}

/** Edits of ports and selectors meet the most code. */
const field = oneOf(...Object.keys(EDITS), 'portName', 'portName', 'portNumber', 'portNumber', 'tier', 'configMap');
const edits = fc.array(fc.record({ field, pick }), { minLength: 1, maxLength: 3 });
/** With none, the image stays. */
const fate = oneOf(undefined, undefined, 'works', 'late', 'late', 'hangs', 'hangs', 'cannot-migrate');

/** With `isEager`, the controllers act after each write, and otherwise only while the run sleeps. */
const manner = { isEager: oneIn(3) };
const run = fc.oneof(
  step(5, 'a pass', manner),
  step(4, '--wait', manner),
  step(4, 'killed', { ...manner, nth: fc.integer({ min: 1, max: 6 }), wait: fc.boolean() }),
  step(2, 'named', { ...manner, pick, wait: oneIn(3) }),
  step(1, 'rollback', { ...manner, wait: fc.boolean() }),
);
/** `ticks` is how far the pods get after the run. */
const turn = fc.record({ run, ticks: oneOf(0, 1, 2, 8, 8) });
const round = fc.record({ edits, fate, turns: fc.array(turn, { minLength: 1, maxLength: 3 }) });

const first = fc.record({
  ...Object.fromEntries(Object.entries(EDITS).map(([name, values]) => [name, oneOf<unknown>(...values)])),
  bounce: fc.constant('rolling'),
  migrates: oneIn(3),
  rollsBack: fc.boolean(),
});
export const orderSequence: fc.Arbitrary<Json> = fc.record({
  first,
  rounds: fc.array(round, { minLength: 3, maxLength: 4 }),
});
