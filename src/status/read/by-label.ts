import { PAASTA_LABEL, paastaSelectorLabels } from '../../format/label-keys.js';
import type { KubeClient } from '../../kube/client.js';
import type { LiveObject } from '../../kube/live.js';
import { labelSelector } from '../../kube/selector.js';
import { groupBy } from '../../values.js';
import type { Planned } from '../planned.js';
import type { RevisionKind } from './objects.js';
import { commonOf, listReplicas, listRevisions, revisionKind } from './objects.js';
import type { Parts } from './parts.js';
import { PART_TIMEOUT_MS } from './parts.js';

// In edition 1 and the `paasta` profile, revisions and pods have the instance's labels.

interface Placed {
  readonly namespace?: string | undefined;
  readonly labels: Readonly<Record<string, string>>;
}

/** Adds revisions and pods, with one list of each kind however many instances there are. */
export async function findByLabel(
  client: KubeClient,
  parts: Parts,
  all: readonly Planned[],
  withPods: boolean,
): Promise<Planned[]> {
  const only = all.length === 1 ? all[0] : undefined;
  const scope = {
    namespace: commonOf(all.flatMap(namespacesOf)),
    labelSelector: only
      ? labelSelector(paastaSelectorLabels(only.wanted.config))
      : `${PAASTA_LABEL.service},${PAASTA_LABEL.instance}`,
  };
  // A fleet's lists may rightly take long.
  const attempt = <T>(what: string, reading: Promise<T>, ms?: number): Promise<T | undefined> =>
    only ? parts.timed(what, reading, ms) : parts.attempt(what, reading);
  const revisions = (kind: RevisionKind): Promise<LiveObject[] | undefined> | undefined =>
    all.some(({ wanted }) => revisionKind(wanted.workload) === kind)
      ? attempt(`the ${kind}s`, listRevisions(client, kind, scope))
      : undefined;
  const [replicaSets, controllerRevisions, pods] = await Promise.all([
    revisions('ReplicaSet'),
    revisions('ControllerRevision'),
    withPods ? attempt('the pods', listReplicas(client, scope), PART_TIMEOUT_MS.pods) : undefined,
  ]);
  parts.insistOnAny(...all.map(({ workload }) => workload), replicaSets, controllerRevisions, pods);

  const podsOf = byInstance(pods, ({ metadata }) => metadata);
  const revisionsOf = {
    ReplicaSet: byInstance(replicaSets, (live) => live),
    ControllerRevision: byInstance(controllerRevisions, (live) => live),
  };
  return all.map((seen) => ({
    ...seen,
    revisions: revisionsOf[revisionKind(seen.wanted.workload)](seen),
    pods: podsOf(seen),
  }));
}

function namespacesOf({ wanted, copies }: Planned): (string | undefined)[] {
  return [wanted.workload.namespace, ...copies.map(({ ref }) => ref.namespace)];
}

/** Looks up an instance's items. `undefined` if the list could not be read. */
function byInstance<T>(
  items: readonly T[] | undefined,
  placeOf: (item: T) => Placed,
): (seen: Planned) => T[] | undefined {
  const groups = groupBy(items ?? [], (item) => {
    const { labels } = placeOf(item);
    return `${labels[PAASTA_LABEL.service]}.${labels[PAASTA_LABEL.instance]}`;
  });
  return (seen) =>
    items &&
    (groups.get(seen.wanted.config.id) ?? []).filter((item) => namespacesOf(seen).includes(placeOf(item).namespace));
}
