import type { Target } from '../../config/target.js';
import type { Bundle, KubeObject } from '../../format/bundle.js';
import { identityLabels } from '../../format/identity.js';
import type { KubeClient } from '../../kube/client.js';
import { getLive } from '../../kube/live.js';
import type { Pod } from '../../kube/pods.js';
import { listPods } from '../../kube/pods.js';
import { groupKind } from '../../kube/resources.js';
import { labelSelector, selectorText } from '../../kube/selector.js';
import { groupBy } from '../../values.js';
import { refOf } from '../../wrappers/kinds.js';
import type { InstancePod } from '../read/pods.js';
import { podsOfInstances } from '../read/pods.js';

const POD_OWNER = /^((Deployment|StatefulSet|DaemonSet)\.apps|(Cron)?Job\.batch|Pod)$/;

/** The pods of a service's manifests, which may be in any namespace. Only the kinds that they have are read. */
export async function podsOfManifests(client: KubeClient, target: Target, bundle: Bundle): Promise<InstancePod[]> {
  const ours = identityLabels(target, bundle);
  const owners = bundle.members.filter((member) => POD_OWNER.test(groupKind(member)));
  const lists = [...groupBy(owners, ({ metadata }) => metadata.namespace)]
    .filter(([namespace = '']) => target.namespaces?.includes(namespace) ?? true)
    .flatMap(([namespace, here]) => {
      const others = here.filter(({ kind }) => kind === 'DaemonSet').map((set) => podsOfDaemonSet(client, set, ours));
      if (here.some(({ kind }) => kind === 'Pod'))
        others.push(listPods(client, { namespace, labelSelector: labelSelector(ours) }));
      return [
        podsOfInstances(client, { namespace, target }, [bundle.id]),
        ...others.map(async (pods) => (await pods).map((pod) => ({ id: bundle.id, pod, isOfJob: false }))),
      ];
    });
  return (await Promise.all(lists)).flat();
}

async function podsOfDaemonSet(client: KubeClient, set: KubeObject, ours: Record<string, string>): Promise<Pod[]> {
  const live = await getLive(client, refOf(set));
  if (!live || Object.entries(ours).some(([key, value]) => live.labels[key] !== value)) return [];
  const pods = await listPods(client, { namespace: live.namespace, labelSelector: selectorText(live.spec.selector) });
  return pods.filter(({ metadata }) => metadata.ownerReferences[0]?.uid === live.uid);
}
