// The random sequences. A draw names no instance, but has a `pick` among those that exist by then, so few are wasted.
import fc from 'fast-check';
import type { Json } from '../api.js';
import type { Fault } from '../proxy.js';

/** What keeps an instance from getting ready. The last two lie in the cluster, and the others in its config. */
export const FLAWS = ['skipped', 'broken', 'never ready', 'without its secret', 'held', 'blocked'] as const;
/** What can happen to a service's files. It lasts until the service's next edit. */
export const DAMAGES = [
  'folder gone',
  'folder empty',
  'instance file set aside',
  'instance file gone',
  'instance file empty',
  'instance file garbled',
  'service.yaml gone',
  'secret file gone',
] as const;
export const HAND_EDITS = ['scale to 0', 'scale to 3', 'set image', 'delete workload', 'delete PDB'] as const;

const FAULTS: Fault[] = [
  { type: 'status', status: 500 },
  { type: 'status', status: 403 },
  { type: 'status', status: 410 },
  { type: 'reset' },
  { type: 'drop-answer' },
  { type: 'cut-body' },
];

export const pick = fc.nat(59);
export const oneOf = <T>(...values: readonly T[]) => fc.constantFrom(...values);
export const oneIn = (odds: number) => fc.nat(odds - 1).map((drawn) => drawn === 0);
export const step = (weight: number, name: string, fields = {}) => ({
  weight,
  arbitrary: fc.record({ do: fc.constant(name), ...fields }, { noNullPrototype: true }),
});

const TRAITS = {
  version: fc.nat(2),
  level: fc.nat(2),
  replicas: fc.integer({ min: 1, max: 2 }),
  autoscaled: fc.boolean(),
  exposed: fc.boolean(),
  stopped: oneIn(6),
  moved: oneIn(3),
  stateful: oneIn(3),
  downthenup: oneIn(3),
  usesSecret: fc.boolean(),
};
const allTraits = fc.record(TRAITS, { noNullPrototype: true });
const someTraits = fc.record(TRAITS, { requiredKeys: [], noNullPrototype: true });
const rename = { pick, to: pick, flaw: oneOf(undefined, 'skipped', ...FLAWS), newCode: oneIn(4) };

const EDITS = [
  step(6, 'edit', { pick, traits: someTraits }),
  step(5, 'move', { pick, changesKind: fc.boolean() }),
  step(5, 'scale and bounce', { pick }),
  step(3, 'add', { pick, to: pick, traits: allTraits }),
  step(3, 'remove', { pick }),
  step(1, 'remove most', { pick }),
  step(5, 'restore what was removed'),
  step(8, 'rename instance', rename),
  step(7, 'rename folder', rename),
  step(4, 'change a shared default'),
  step(4, 'set secret', { pick }),
  step(2, 'hold', { pick }),
  step(3, 'mend'),
  step(8, 'damage', { pick, how: oneOf(...DAMAGES) }),
  step(6, 'by hand', { pick, how: oneOf(...HAND_EDITS) }),
  step(2, 'delete by hand, and remove', { pick }),
];
const edits = fc.array(fc.oneof(...EDITS), { minLength: 1, maxLength: 3 });

const whileDaemonRuns = fc.oneof(
  { weight: 6, arbitrary: fc.oneof(...EDITS) },
  step(2, 'pods get ready'),
  step(4, 'flicker', { pick, how: oneOf(...DAMAGES, 'settings gone', 'settings empty') }),
);
const faults = fc.array(fc.option(oneOf(...FAULTS), { freq: 2 }), { minLength: 5, maxLength: 20, size: 'max' });
const nth = fc.integer({ min: 1, max: 4 });
const maxBouncing = oneOf(undefined, undefined, undefined, 0, 0, 1, 2);
const flags = { force: oneIn(8), hasKey: oneIn(3).map((lacks) => !lacks), maxBouncing };

const run = fc.oneof(
  step(20, 'pass', flags),
  step(6, 'faulty pass', { ...flags, faults, sparesReads: fc.boolean() }),
  step(6, 'pass that is cut off', { ...flags, nth }),
  step(2, 'killed pass', { ...flags, nth }),
  step(3, 'pass without settings', { ...flags, how: oneOf('settings gone', 'settings gone', 'settings empty') }),
  step(3, "pass with the other tree's instance", { ...flags, pick }),
  step(2, 'daemon', { maxBouncing, meanwhile: fc.array(whileDaemonRuns, { minLength: 2, maxLength: 4 }) }),
  step(1, 'daemon, as the tree drains', { maxBouncing }),
);

/** One tree is edited and deployed, and then its pods start or don't. */
const round = fc.record({ tree: oneOf(0, 0, 1), edits, run, podsGetReady: oneIn(3).map((lag) => !lag) });
const tree = (name: fc.Arbitrary<string | undefined>, size: number) =>
  fc.record({
    name,
    profile: oneOf('standalone', 'paasta', 'edition 2'),
    instances: fc.array(allTraits, { minLength: size, maxLength: size }),
  });
export const editSequence = fc.record({
  trees: fc.tuple(tree(oneOf(undefined, 'red'), 6), tree(fc.constant('blue'), 4)),
  rounds: fc.array(round, { minLength: 5, maxLength: 8 }),
});

/** A seed's first sequences are the same, however many are drawn. */
export function drawSequences(sequence: fc.Arbitrary<Json>, seed: number, numRuns: number): Json[] {
  return fc.sample(sequence, { seed, numRuns, unbiased: true });
}

export function picked<T>(items: readonly T[], pick: number): T | undefined {
  return items[pick % items.length];
}
