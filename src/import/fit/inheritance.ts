import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../../format/bundle.js';
import { templateIn } from '../../format/bundle.js';
import type { Fields } from '../../values.js';
import { at, isRecord, recordAt, unlessEmpty } from '../../values.js';
import { defined } from '../objects.js';
import { slotsOf } from './containers.js';
import { DIVISIBLE, groupOf } from './settings.js';

// An instance inherits from `defaults` and `service.yaml`. Its own keys must say what differs from those, and no more.

/** What to write under the instance's name so that it has exactly `keys`, and renders `workload`. */
export function keysOver(inherited: Fields, keys: Fields, workload: KubeObject, main: string | undefined): Fields {
  const template = templateIn(workload);
  const wanted = {
    container: slotsOf(workload, main)[0]?.container,
    pod: { ...recordAt(template, 'spec'), ...recordAt(template) },
    workload: { ...recordAt(workload, 'spec'), ...workload },
  };
  const kubernetesFields = Object.entries(wanted)
    .filter(([key]) => isRecord(keys[key]) && isRecord(inherited[key]))
    .map(([key, fields]) => [key, overlaid(restored(inherited[key], fields), keys[key])]);
  // For this key null is a value, so it can't stand for "as if it weren't set".
  const memoryLimit = 'mem_limit' in inherited && {
    mem_limit: 'mem_limit' in keys ? keys.mem_limit : (keys.mem ?? null),
  };
  return changes(inherited, { ...keys, ...Object.fromEntries(kubernetesFields), ...memoryLimit });
}

/** A setting that differs is written whole. With `isWhole`, these are the parts of such a setting. */
function changes(inherited: Fields, keys: Fields, path: readonly string[] = [], isWhole = false): Fields {
  const differs = (key: string): boolean => !isDeepStrictEqual(at(inherited, key), at(keys, key));
  const written = Object.entries(keys).map(([key, value]) => {
    if (!isWhole && !(path.length === 0 ? groupOf(key) : [key]).some(differs)) return [key, undefined];
    const [under, inner] = [at(inherited, key), [...path, key]];
    if (!isRecord(under) || !isRecord(value)) return [key, value];
    // A container has the settings of an instance.
    const isContainer = /^(init|sidecars)$/.test(path.join('.'));
    const isDivisible = isContainer || DIVISIBLE.test(inner.join('.')) || /^(init|sidecars)$/.test(inner.join('.'));
    return [key, unlessEmpty(changes(under, value, isContainer ? [] : inner, isWhole || !isDivisible))];
  });
  const removed = Object.keys(inherited).filter((key) => !Object.hasOwn(keys, key) && inherited[key] !== null);
  return defined(Object.fromEntries([...written, ...removed.map((key) => [key, null])]));
}

/** In Kubernetes' own fields a null also removes what the short keys render, so each gets its wanted value back. */
function restored(inherited: unknown, wanted: unknown): unknown {
  if (!isRecord(inherited) || !isRecord(wanted)) return wanted ?? null;
  return Object.fromEntries(
    Object.entries(inherited).map(([field, value]) => [field, restored(value, at(wanted, field))]),
  );
}

function overlaid(under: unknown, over: unknown): unknown {
  if (!isRecord(under) || !isRecord(over)) return over;
  const merged = Object.entries(over).map(([field, value]) => [field, overlaid(at(under, field), value)]);
  return { ...under, ...Object.fromEntries(merged) };
}
