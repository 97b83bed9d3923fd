import { serviceOf } from '../../config/selector.js';
import type { Target } from '../../config/target.js';
import { conventionFor } from '../../format/convention.js';
import type { KubeClient } from '../../kube/client.js';
import { getLive } from '../../kube/live.js';
import { listPods } from '../../kube/pods.js';
import { labelSelector } from '../../kube/selector.js';
import { recordRef, ServiceRecord } from '../../reconcile/revisions/record.js';
import { groupBy } from '../../values.js';
import { listWorkloads } from '../../wrappers/wrap.js';
import type { Seen } from './standing.js';

/** Reads what the cluster has of these instances. */
export async function readSource(
  client: KubeClient,
  target: Target,
  ids: readonly string[],
  withPods: boolean,
): Promise<Seen[]> {
  const readings = Array.from(groupBy(ids, serviceOf), async ([service, own]) => {
    const query = { labelSelector: labelSelector({ [conventionFor(target).keys.service]: service }) };
    const all = await listWorkloads(client, query, target);
    // A deploy writes the record first, so one that begins between the two reads is seen.
    const record = ServiceRecord.of(service, await getLive(client, recordRef(target, service)));
    const seen = own.map(async (id): Promise<Seen> => {
      const workloads = all.filter((each) => each.id === id && each.isDeletableBy(target) && !each.isTerminating);
      const lists = workloads
        .filter(({ podSelector }) => withPods && podSelector !== '')
        .map(({ ref, podSelector }) => listPods(client, { namespace: ref.namespace, labelSelector: podSelector }));
      return { id, record, workloads, pods: (await Promise.all(lists)).flat() };
    });
    return Promise.all(seen);
  });
  return (await Promise.all(readings)).flat();
}
