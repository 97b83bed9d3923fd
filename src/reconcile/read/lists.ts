import type { Target } from '../../config/target.js';
import { UserError } from '../../errors.js';
import { conventionFor } from '../../format/convention.js';
import { ALDENTE_LABEL, HISTORY_LABEL, PAASTA_LABEL } from '../../format/label-keys.js';
import type { ResourceKind } from '../../format/resources.js';
import { ApiError } from '../../kube/api-error.js';
import type { Discovery } from '../../kube/discovery.js';
import type { ListQuery } from '../../kube/list.js';
import type { LiveObject } from '../../kube/live.js';
import type { KindName, ResourceType } from '../../kube/resources.js';
import { groupKind, RESOURCES } from '../../kube/resources.js';
import type { PlanOptions } from '../../options.js';
import { KINDS, rowOf } from '../../wrappers/kinds.js';
import { workloadTypes } from '../../wrappers/wrap.js';
import { distinctKinds } from '../plan/inventory.js';
import { recordedKinds } from '../plan/inventory-entries.js';
import { recordsQuery } from '../revisions/record.js';
import type { KindListing, Snapshot } from './snapshot.js';

// The lists that make up a snapshot. A pass makes each once, and the daemon keeps each up to date.

export interface ListSource {
  readonly type: ResourceType;
  readonly query: ListQuery;
  /** Whether an object belongs in this list, if the kind has several. */
  covers?(live: LiveObject): boolean;
}

/** Only the metadata of Secrets is ever asked for. */
export const SECRET_LIST: ListSource = { type: RESOURCES.Secret, query: { metadataOnly: true } };

/** The kinds that a pass over the instances always lists, each as one list. */
export function baseKinds(target: Target, { switchProfile }: PlanOptions): ListSource[] {
  const { unusedKinds, hasFreeNames } = conventionFor(target);
  return KINDS.flatMap(({ type, list }) => {
    // The other profile may have left Services.
    const isUsed = !unusedKinds.includes(type.kind) || (switchProfile && type === RESOURCES.Service);
    if (!list || !isUsed) return [];
    const skipsDefault = type === RESOURCES.ServiceAccount && !hasFreeNames;
    const covers =
      type === RESOURCES.ConfigMap ? ({ labels }: LiveObject): boolean => !(HISTORY_LABEL in labels) : undefined;
    return [{ type, covers, query: skipsDefault ? { ...list, fieldSelector: 'metadata.name!=default' } : list }];
  });
}

/** The lists of a pass over the whole fleet. Adopting needs others' objects in full. */
export function baseLists(target: Target, options: PlanOptions): ListSource[] {
  return baseKinds(target, options).flatMap((source) =>
    rowOf(source.type)?.listsOthersByMetadata && !options.adopt ? splitByLabel(source.type, target) : source,
  );
}

/** The lists of a pass that plans only some services, and reads their objects in full afterwards. */
export function metadataLists(target: Target, options: PlanOptions): ListSource[] {
  return baseKinds(target, options).map(({ type, query }) => ({
    type,
    query: rowOf(type)?.listsOthersByMetadata ? { metadataOnly: true } : query,
  }));
}

function splitByLabel(type: ResourceType, { edition, tree }: Target): ListSource[] {
  const [ours, others] =
    edition === 2
      ? [`${ALDENTE_LABEL.tree}=${tree}`, `${ALDENTE_LABEL.tree}!=${tree}`]
      : [PAASTA_LABEL.service, `!${PAASTA_LABEL.service}`];
  const isOurs = ({ labels }: LiveObject): boolean =>
    edition === 2 ? labels[ALDENTE_LABEL.tree] === tree : PAASTA_LABEL.service in labels;
  return [
    { type, query: { labelSelector: ours }, covers: isOurs },
    { type, query: { labelSelector: others, metadataOnly: true }, covers: (live) => !isOurs(live) },
  ];
}

/**
 * What `secrets sync` lists besides Secrets. It needs the workloads' labels to tell whether this is the right cluster.
 */
export function listsForSecrets(target: Target, options: PlanOptions): ListSource[] {
  const kinds = ['ConfigMap', 'Namespace', 'RoleBinding', 'LimitRange'];
  const { keys } = conventionFor(target);
  const query = { metadataOnly: true, labelSelector: `${keys.cluster},${keys.configSha}` };
  return [
    ...baseKinds(target, options).filter(({ type }) => kinds.includes(type.kind)),
    ...(options.sharedCluster ? [] : workloadTypes(target).map((type) => ({ type, query }))),
  ];
}

export function recordList(target: Target, which: Parameters<typeof recordsQuery>[1]): ListSource {
  return {
    type: RESOURCES.ConfigMap,
    query: recordsQuery(target, which),
    covers: (live) => HISTORY_LABEL in live.labels,
  };
}

export function resourceList({ type, namespace }: ResourceKind): ListSource {
  return { type, query: { namespace } };
}

/** The kinds that may have members: those of the bundles, and those in the inventory. */
export function memberKinds(applied: readonly KindName[], snapshot: Snapshot, target: Target): KindName[] {
  return distinctKinds([...recordedKinds(snapshot, target), ...applied]);
}

/**
 * Finds out how to list the members of a kind. Custom resources that are also primaries are listed with their specs.
 */
export async function memberList(
  kind: KindName,
  discovery: Discovery,
  primaries: readonly KindName[],
): Promise<ListSource> {
  const type = rowOf(kind)?.type ?? (await discovery.findInAnyVersion(kind.apiVersion, kind.kind));
  if (!type) throw new UnservedKind(kind);
  return {
    type,
    query: rowOf(kind)?.listOnDemand ?? {
      metadataOnly: !primaries.some((primary) => groupKind(primary) === groupKind(kind)),
    },
  };
}

class UnservedKind extends UserError {
  constructor({ apiVersion, kind }: KindName) {
    super(`The cluster has no kind ${kind} in ${apiVersion}`, 'Install its CRD, or correct the kind.');
  }
}

/** Whether the error is the server's answer about a kind, and not a failure to ask it. */
export function isRefusedList(error: unknown): error is ApiError | UnservedKind {
  return error instanceof ApiError || error instanceof UnservedKind;
}

/** A kind that can't be listed fails only the instances that use it. Any other error is thrown on. */
export function failedListing(kind: KindName, error: unknown): KindListing {
  if (!isRefusedList(error)) throw error;
  const isUnserved = error instanceof UnservedKind || error.status === 404;
  return { error: isUnserved ? new UnservedKind(kind) : error, isUnserved };
}
