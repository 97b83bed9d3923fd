import stableStringify from 'fast-json-stable-stringify';
import type { Fields } from '../../values.js';
import { at, groupBy, isRecord, unlessEmpty, without } from '../../values.js';
import { inBatches } from '../batches.js';
import type { Instance, InstanceContext } from '../fit/trial.js';
import { bodyOf, isExact, mappingOf } from '../fit/trial.js';
import { countValues, replaced } from '../objects.js';

// This file moves what instances have in common up into `service.yaml` or `defaults`.

/** This is an instance, and where it is. */
export interface Placed {
  readonly instance: Instance;
  readonly context: InstanceContext;
}

type Candidate = [path: readonly string[], value: unknown];

/** These say which instance it is, so a reader looks for them under its name. */
const NEVER_SHARED =
  /^(name|namespace|kind|selector|schedule|desired_state|expose|instances|m(in|ax)_instances|autoscaling|persistent_volumes)$/;
/** These are shared only if every instance has them alike. */
const ALL_OR_NOTHING = /^(image|cmd|args|ports|container_port|init|sidecars|readiness|liveness|startup)$/;
/** The fields of these are shared one by one. */
const DIVISIBLE =
  /^(labels|annotations|object_labels|env|mounts|container|pod|workload|(container|pod)\.securityContext|workload\.metadata(\.labels)?)$/;

/** An instance that has to take a shared value back is about as hard to read as this many repeated values. */
const NULL_COST = 3;

/**
 * This gives the keys to put above the instances of these services. A key must be common in each of them. It is tried, and stays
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
    const tried = batch.reduce((fields, [path, value]) => replaced(fields, path, value), shared);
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

/** This gives the commonest value of each key, if most of the instances have it and few would have to say null. */
function candidates(values: readonly unknown[], path: readonly string[]): Candidate[] {
  const present = values.filter((value) => value !== undefined);
  if ((path.length === 0 || DIVISIBLE.test(path.join('.'))) && present.every(isRecord)) {
    const fields = new Set(
      present.flatMap(Object.keys).filter((field) => path.length > 0 || !NEVER_SHARED.test(field)),
    );
    return [...fields].flatMap((field) =>
      candidates(
        values.map((value) => at(value, field)),
        [...path, field],
      ),
    );
  }
  const [commonest = []] = [...groupBy(present, (value) => stableStringify(value)).values()].sort(
    (left, right) => right.length - left.length,
  );
  const saved = (commonest.length - 1) * countValues(commonest[0]);
  const isCommon = ALL_OR_NOTHING.test(path[0] ?? '')
    ? commonest.length === values.length
    : commonest.length > values.length / 2 && saved >= NULL_COST * (values.length - present.length);
  return isCommon ? [[path, commonest[0]]] : [];
}

/** This gives what is written for an instance, without the nulls that make no difference to it. */
export function leanBody({ instance, context }: Placed): Fields {
  const whole = bodyOf(instance, context);
  return Object.keys(whole)
    .filter((key) => whole[key] === null)
    .reduce((body, key) => (isExact(instance, context, without(body, key)) ? without(body, key) : body), whole);
}
