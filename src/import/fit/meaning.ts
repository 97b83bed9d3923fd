import stableStringify from 'fast-json-stable-stringify';
import type { KubeObject } from '../../format/bundle.js';
import type { Fields } from '../../values.js';
import { at, isRecord, jsonOf, recordAt } from '../../values.js';
import { tidy } from '../input/tidy.js';
import { asObject, isKind } from '../objects.js';

/** The order of these lists makes no difference to a pod or a Service. */
const UNORDERED = /^(volumes|volumeMounts|ports)$/;

export function isSame(left: unknown, right: unknown, field = ''): boolean {
  return firstDifference(left, right, field) === undefined;
}

/** The path of a field in which the two differ. `field` is the name of the field that holds them. */
export function firstDifference(left: unknown, right: unknown, field = ''): string[] | undefined {
  if (left === right) return undefined;
  if (Array.isArray(left) && Array.isArray(right) && left.length === right.length) {
    const inOrder = (items: readonly unknown[]): Fields => {
      const sorted = UNORDERED.test(field)
        ? items
            .map((item) => stableStringify(item))
            .sort()
            .map(jsonOf)
        : items;
      return Object.fromEntries(sorted.entries());
    };
    return firstDifference(inOrder(left), inOrder(right));
  }
  if (!isRecord(left) || !isRecord(right)) return [];
  for (const inner of new Set([...Object.keys(left), ...Object.keys(right)])) {
    const path = firstDifference(at(left, inner), at(right, inner), inner);
    if (path) return [inner, ...path];
  }
  return undefined;
}

/** One form for all the ways to write a tidy object, or a rendered one. */
export function meaningOf(object: KubeObject): KubeObject {
  const plain = tidy(asObject(jsonOf(JSON.stringify(object))) ?? object);
  const spec = recordAt(plain, 'spec');
  const withSpec = (fields: Fields, apiVersion = plain.apiVersion): KubeObject & Fields => ({
    ...plain,
    apiVersion,
    spec: fields,
  });
  if (isKind(plain, 'Deployment.apps', 'StatefulSet.apps')) return withSpec({ ...spec, replicas: spec.replicas ?? 1 });
  if (!isKind(plain, 'HorizontalPodAutoscaler.autoscaling')) return plain;
  const { targetCPUUtilizationPercentage: averageUtilization = 80, ...rest } = spec;
  const cpu = { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization } } };
  // Version 1 keeps other metrics in annotations.
  return plain.metadata.annotations ? plain : withSpec({ metrics: [cpu], ...rest }, 'autoscaling/v2');
}
