import type { Target } from '../config/target.js';
import { foreignTemplateFields } from '../diff/drift.js';
import { templatePath } from '../format/bundle.js';
import { conventionFor } from '../format/convention.js';
import { APPLIED_TO } from '../format/label-keys.js';
import type { KubeClient } from '../kube/client.js';
import type { ListQuery } from '../kube/list.js';
import type { ObjectRef, ResourceType } from '../kube/resources.js';
import { KINDS, rowOf } from './kinds.js';
import { parseApplied } from './members/applied.js';
import type { WorkloadWrapper } from './workload.js';

export const WORKLOAD_TYPES: readonly ResourceType[] = KINDS.filter(({ wrap }) => wrap).map(({ type }) => type);

export function workloadTypes(target: Pick<Target, 'edition'>): ResourceType[] {
  return WORKLOAD_TYPES.filter((type) => !conventionFor(target).unusedKinds.includes(type.kind));
}

/** `undefined` if the kind is not a workload. With `adopts`, the workloads of others are kept whole. */
export function wrapWorkload(type: ResourceType, item: unknown, adopts = false): WorkloadWrapper | undefined {
  const wrap = rowOf(type)?.wrap;
  const wrapper = wrap?.(parseApplied(type, item), foreignTemplateFields(item, templatePath(type.kind)));
  if (!wrapper || adopts || wrapper.isManaged || wrapper.live.annotations[APPLIED_TO] !== undefined) return wrapper;
  // Only the name, the labels and the selector of others' workloads matter, and a shared cluster has many of them.
  return wrap?.({ ...wrapper.live, spec: { selector: wrapper.live.spec.selector }, annotations: {} }, undefined);
}

export async function getWorkload(client: KubeClient, ref: ObjectRef): Promise<WorkloadWrapper | undefined> {
  const item = await client.get(ref);
  return item === undefined ? undefined : wrapWorkload(ref.type, item);
}

/** Deployments come first. */
export async function listWorkloads(
  client: KubeClient,
  query: ListQuery,
  target: Pick<Target, 'edition'> = { edition: 1 },
): Promise<WorkloadWrapper[]> {
  const lists = workloadTypes(target).map((type) => client.list(type, query, (item) => wrapWorkload(type, item)));
  return (await Promise.all(lists)).flatMap(({ items }) => items);
}
