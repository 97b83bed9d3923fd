// The daemon remembers what it has read, rendered and planned. None of that may change a plan.
import fc from 'fast-check';
import { beforeEach, expect, it, vi } from 'vitest';
import { Fleet } from '../../src/daemon/fleet.js';
import { TreeCache } from '../../src/daemon/tree-cache.js';
import { UserError } from '../../src/errors.js';
import { admit } from '../../src/reconcile/admit/admit.js';
import type { Pass } from '../../src/reconcile/pass.js';
import { stepKey } from '../../src/reconcile/plan/step.js';
import { entryOf, liveOf } from '../../src/reconcile/read/snapshot.js';
import type { Json } from '../support/api.js';
import { anyEdit, Scene } from '../support/edits.js';
import { evidenceOf, LiveObjects, passFor, snapshotOf, typeOf, verdicts } from '../support/plan.js';
import { TestTree } from '../support/tree.js';

const SCALE = Number(process.env.FUZZ_SCALE ?? 1);
const RUNS = { seed: Number(process.env.SEED ?? 7), numRuns: 9 * SCALE };

const mostly = fc.constantFrom(true, true, false);
const anyOptions = fc.record({
  syncSecrets: mostly,
  syncResources: mostly,
  repairDrift: fc.boolean(),
  maxBouncing: fc.constantFrom(1, '50%', undefined),
  killThreshold: fc.constantFrom(0.2, undefined),
  shard: fc.constantFrom(undefined, undefined, { index: 1, count: 2 }),
});

/** Each of these changes the plan of a service whose own files stay as they are, which few random runs do. */
const FROM_AFAR = [
  ['signature', 'shop', 'two'],
  ['settings', 'two'],
  ['instance', 'shop', 'c', 'role'],
  ['deploy', 100],
  ['instance', 'shop', 'c', 'rivalRole'],
  ['breakFile', 'a', 'kubernetes-test.yaml'],
  ['hold', 'shop', 'c'],
];

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['performance'] });
  return () => vi.useRealTimers();
});

/** The daemon's planning, told only of the folder and the objects that have changed. */
function daemonFor(scene: Scene, flags: Json) {
  const options = { ...scene.tree.options, ...flags };
  let waits: [number, string | undefined][] = [];
  const cache = new TreeCache(options, { beforeReading() {}, readAgainIn: (...wait) => void waits.push(wait) });
  const snapshot = snapshotOf(new LiveObjects());
  const entryFrom = (text: string) => entryOf(typeOf(JSON.parse(text)), JSON.parse(text));
  let seen = new Set<string>();
  let fleet: Fleet | undefined;
  let mustReadAll = true;

  return async (touched: string | undefined) => {
    const stored = new Set(scene.live.items.map((item) => JSON.stringify(item)));
    for (const text of seen) if (!stored.has(text)) snapshot.remove(liveOf(entryFrom(text)));
    for (const text of stored) if (!seen.has(text)) snapshot.put(entryFrom(text));
    seen = stored;

    const suspects = mustReadAll ? 'all' : new Set(touched ? [touched] : []);
    mustReadAll = true;
    waits = [];
    let { sources } = await cache.refresh(suspects);
    // The two plans agree only once the grace of a vanished file is over.
    while (waits.length > 0) {
      const due = waits.splice(0);
      vi.advanceTimersByTime(Math.max(...due.map(([ms]) => ms)));
      ({ sources } = await cache.refresh(due.every(([, name]) => name) ? new Set(due.map(([, name]) => name)) : 'all'));
    }
    mustReadAll = false;
    fleet ??= new Fleet(sources, snapshot, options, evidenceOf());
    fleet.sources = sources;
    const { planned, unchanged, input } = fleet.plan(scene.now);
    const admission = admit(planned, input);
    const leftOut = [...unchanged.values()].flat();
    return {
      planned: [...planned, ...leftOut],
      admission: { ...admission, steps: [...admission.steps, ...leftOut] },
    };
  };
}

/** All of a plan, but for the configs and the wrappers that an orphan refers to. */
function comparable(result: Pick<Pass, 'planned' | 'admission'> | UserError): Json {
  if (result instanceof UserError) return result.message;
  const { planned, admission } = result;
  const asData = (step: Json) =>
    JSON.parse(JSON.stringify(step, (key, value) => (key === 'orphan' ? Boolean(value) : value)));
  return {
    planned: Object.fromEntries(planned.map((step) => [stepKey(step), asData(step)])),
    unchanged: new Set(admission.steps.filter(({ type }) => type === 'unchanged').map(stepKey)),
    admitted: admission.steps
      .filter(({ type }) => type !== 'unchanged')
      .map((step) => [stepKey(step), step.type, 'cause' in step && step.cause, 'reason' in step && step.reason]),
    startable: admission.startable.map(stepKey),
    budget: admission.budget,
  };
}

function orRefusal<T>(planning: Promise<T>): Promise<T | UserError> {
  return planning.catch((error) => (error instanceof UserError ? error : Promise.reject(error)));
}

it.each(['standalone', 'paasta'] as const)(
  'the daemon plans and admits as reconcile does, in %s',
  async (profile) => {
    const met = new Set<string>();
    const edits = fc.array(anyEdit, { maxLength: 30, size: 'max' });
    const property = fc.asyncProperty(anyOptions, edits, async (options, sequence) => {
      const scene = new Scene(new TestTree(profile));
      const daemon = daemonFor(scene, options);
      for (const [method, ...args] of [['wait', 0], ['deploy', 100], ...sequence]) {
        const remembered = await orRefusal(daemon(scene[method](...args)));
        const fresh = await orRefusal(passFor(scene.tree, scene.live, options, scene.now));
        expect(comparable(remembered)).toEqual(comparable(fresh));
        scene.admitted = fresh instanceof UserError ? [] : fresh.admission.steps;
        for (const verdict of Object.values(verdicts(scene.admitted))) met.add(verdict);
      }
    });
    await fc.assert(property, { ...RUNS, examples: [[{}, FROM_AFAR]] });
    // Two plans that are both empty would agree too.
    expect([...met]).toEqual(
      expect.arrayContaining(['create', 'config-bounce', 'delete', 'invalid', 'hold', 'budget']),
    );
  },
  120_000 * SCALE,
);
