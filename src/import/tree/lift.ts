import stableStringify from 'fast-json-stable-stringify';
import type { Fields } from '../../values.js';
import { at, groupBy, isRecord, recordAt, unlessEmpty, without } from '../../values.js';
import { inBatches } from '../batches.js';
import { DIVISIBLE, groupOf } from '../fit/settings.js';
import type { Instance, InstanceContext } from '../fit/trial.js';
import { bodyOf, isExact, mappingOf } from '../fit/trial.js';
import { countValues, defined, joined, nested } from '../objects.js';

// Moves what instances have in common up into `service.yaml` or `defaults`.

export interface Placed {
  readonly instance: Instance;
  readonly context: InstanceContext;
}

/** A setting: keys with their values, and the path of the mapping that has them. */
type Candidate = [path: readonly string[], keys: Fields];

/** They say which instance it is, so a reader looks for them under its name. */
const NEVER_SHARED =
  /^(name|namespace|kind|selector|schedule|desired_state|expose|instances|m(in|ax)_instances|autoscaling|persistent_volumes|container_after|governing_service|before_deploy|restart_with)$/;
/** Shared only if every instance has them alike. */
const ALL_OR_NOTHING = /^(image|cmd|args|ports|container_port|init|sidecars|readiness|liveness|startup)$/;

/** An instance that has to take a shared value back is about as hard to read as this many repeated values. */
const NULL_COST = 3;

/**
 * The keys to put above the instances of these services. A key must be common in each of them. It is tried, and stays
 * only if every instance still renders the same.
 */
export function sharedKeys(services: readonly (readonly Placed[])[]): Fields {
  const all = services.flat();
  if (all.length < 2) return {};
  const under = (shared: Fields): Placed[] =>
    all.map(({ instance, context }) => ({ instance, context: below(context, shared) }));
  const sizeWith = (shared: Fields): number =>
    under(shared).reduce(
      (sum, { instance, context }) => sum + countValues(bodyOf(instance, context)),
      countValues(unlessEmpty(shared)),
    );
  const [first = [], ...others] = services.map((placed) =>
    candidates(
      placed.map(({ instance }) => instance.keys),
      [],
    ),
  );
  const ofOthers = others.map((some) => new Set(some.map((one) => stableStringify(one))));
  const common = first.filter((one) => ofOthers.every((some) => some.has(stableStringify(one))));
  let shared: Fields = {};
  const share = (batch: readonly Candidate[]): void => {
    const tried = batch.reduce((fields, [path, keys]) => joined(fields, nested(path, keys)), shared);
    if (sizeWith(tried) < sizeWith(shared) && under(tried).every(({ instance, context }) => isExact(instance, context)))
      shared = tried;
    else if (batch.length > 1) for (const one of batch) share([one]);
  };
  for (const batch of inBatches(common)) share(batch);
  return shared;
}

export function below(context: InstanceContext, shared: Fields): InstanceContext {
  return { ...context, layers: [...context.layers, mappingOf(shared)] };
}

/** The commonest value of each setting, if most of the instances have it and few would have to say null. */
function candidates(records: readonly unknown[], path: readonly string[]): Candidate[] {
  const fields = new Set(records.flatMap((record) => Object.keys(recordAt(record))));
  const groups = Array.from(fields, (field) => (path.length === 0 ? groupOf(field) : [field]));
  return [...new Set(groups)].flatMap((group): Candidate[] => {
    const [field = ''] = group;
    const inner = [...path, field];
    if (path.length === 0 && NEVER_SHARED.test(field)) return [];
    if (DIVISIBLE.test(inner.join('.')))
      return candidates(
        records.map((record) => at(record, field)),
        inner,
      );
    const present = records
      .map((record) => defined(Object.fromEntries(group.map((key) => [key, at(record, key)]))))
      .filter(unlessEmpty);
    const [commonest = []] = [...groupBy(present, (keys) => stableStringify(keys)).values()].sort(
      (left, right) => right.length - left.length,
    );
    const [keys] = commonest;
    if (!keys || isHalfOfAMount(inner, keys[field])) return [];
    const saved = (commonest.length - 1) * countValues(keys);
    const isCommon = ALL_OR_NOTHING.test(inner[0] ?? '')
      ? commonest.length === records.length
      : commonest.length > records.length / 2 && saved >= NULL_COST * (records.length - present.length);
    return isCommon ? [[path, keys]] : [];
  });
}

/** A volume under `pod` stays beside the mounts that name it. */
function isHalfOfAMount(path: readonly string[], value: unknown): boolean {
  if (path[0] !== 'mounts') return path.join('.') === 'pod.volumes';
  return isRecord(value) && !['scratch', 'secret', 'config_map', 'claim'].some((source) => source in value);
}

/** What is written for an instance, without the nulls that make no difference to it. */
export function leanBody({ instance, context }: Placed): Fields {
  const whole = bodyOf(instance, context);
  return (
    Object.keys(whole)
      // A trial knows no presets, so it can't tell what leaving them in would do.
      .filter((key) => whole[key] === null && key !== 'use')
      .reduce((body, key) => (isExact(instance, context, without(body, key)) ? without(body, key) : body), whole)
  );
}
