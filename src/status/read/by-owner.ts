import type { KubeClient } from '../../kube/client.js';
import type { LiveObject } from '../../kube/live.js';
import { listPods } from '../../kube/pods.js';
import { groupBy } from '../../values.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { isRunOf } from '../jobs.js';
import type { Planned } from '../planned.js';
import type { ReadScope } from './objects.js';
import { FEW_NAMESPACES, listRevisions } from './objects.js';
import { listOwnJobs, selectorFor } from './own.js';
import type { Parts } from './parts.js';

// In edition 2 only workloads and Jobs have our labels. Revisions and pods are found through their owners, since the
// selectors are the user's and may overlap.

/** Adds revisions, pods and the runs of CronJobs. */
export async function findByOwner(
  client: KubeClient,
  parts: Parts,
  all: readonly Planned[],
  withPods: boolean,
): Promise<Planned[]> {
  parts.insistOnAny(...all.map(({ workload }) => workload));
  const listIn = <T>(
    what: string,
    namespaces: readonly (string | undefined)[],
    list: (namespace: string | undefined) => Promise<T[]>,
  ): Promise<T[] | undefined> => {
    const places = new Set(namespaces);
    const lists = Promise.all(places.size > FEW_NAMESPACES ? [list(undefined)] : Array.from(places, list));
    return parts.attempt(
      what,
      lists.then((found) => found.flat()),
    );
  };
  const workloads = all.flatMap(({ copies }) => copies);
  const ofKind = (kind: string): WorkloadWrapper[] => workloads.filter(({ ref }) => ref.type.kind === kind);
  const listFor = <T>(
    what: string,
    owners: readonly WorkloadWrapper[],
    list: (scope: ReadScope) => Promise<T[]>,
  ): Promise<T[] | undefined> =>
    listIn(
      what,
      owners.map(({ ref }) => ref.namespace),
      (namespace) => list({ namespace, labelSelector: selectorFor(owners, namespace) }),
    );
  const cronJobs = ofKind('CronJob');
  const [replicaSets, controllerRevisions, pods, jobs] = await Promise.all([
    listFor('ReplicaSets', ofKind('Deployment'), (scope) => listRevisions(client, 'ReplicaSet', scope, 2)),
    listFor('ControllerRevisions', ofKind('StatefulSet'), (scope) =>
      listRevisions(client, 'ControllerRevision', scope, 2),
    ),
    withPods ? listFor('pods', workloads, (scope) => listPods(client, scope)) : undefined,
    listFor('Jobs', cronJobs, ({ namespace }) =>
      listOwnJobs(
        client,
        { namespace, target: all[0]?.wanted.config },
        cronJobs.map(({ id }) => id),
        cronJobs,
      ),
    ),
  ]);

  const jobsOf = groupBy(jobs ?? [], ({ id }) => id);
  const revisionsOf = byOwner(
    replicaSets && controllerRevisions && [...replicaSets, ...controllerRevisions],
    (live) => live,
  );
  const podsOf = byOwner(pods, ({ metadata }) => metadata);
  return all.map((seen) => {
    const { wanted, workload, copies } = seen;
    const runs = (jobsOf.get(wanted.config.id) ?? []).flatMap(({ job }) =>
      workload && isRunOf(job, workload) ? job : [],
    );
    const owners = [...copies, ...runs].map(({ live }) => live);
    const revisions = revisionsOf(owners);
    return { ...seen, revisions, pods: podsOf([...owners, ...(revisions ?? [])]), jobs: seen.jobs?.concat(runs) };
  });
}

/** Looks up the items of some owners. It gives `undefined` if the list could not be read. */
function byOwner<T>(
  items: readonly T[] | undefined,
  metadataOf: (item: T) => { readonly ownerReferences: readonly { readonly uid?: string | undefined }[] },
): (owners: readonly LiveObject[]) => T[] | undefined {
  const groups = groupBy(items ?? [], (item) => metadataOf(item).ownerReferences[0]?.uid);
  return (owners) => items && owners.flatMap(({ uid }) => groups.get(uid) ?? []);
}
