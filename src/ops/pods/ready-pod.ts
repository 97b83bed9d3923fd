import { UserError } from '../../errors.js';
import { CANARY, PAASTA_LABEL } from '../../format/label-keys.js';
import type { KubeClient } from '../../kube/client.js';
import { statusWord } from '../../kube/pod-status.js';
import type { Pod } from '../../kube/pods.js';
import { hasCondition } from '../../kube/pods.js';
import type { TreeOptions } from '../../options.js';
import { OperationFailed } from '../../status/failure.js';
import { containerNames, sourcesOf } from '../../status/logs/sources.js';
import { podsOfInstances } from '../../status/read/pods.js';
import { homeOf, manifestsOf, selectInstances, whyOutside } from '../../status/select.js';
import { byCodePoint } from '../../values.js';

export interface ReadyPod {
  readonly cluster: string;
  readonly id: string;
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
}

export interface PodChoice extends TreeOptions {
  /** It must select one instance. */
  readonly selector: string;
  /** Default: the main one. */
  readonly container?: string | undefined;
}

/** The newest ready replica, which a rollout will replace last. A canary's pods and a Job's are no replicas. */
export async function chooseReadyPod(client: KubeClient, choice: PodChoice): Promise<ReadyPod> {
  const { selector, container } = choice;
  const { target, instances, errors } = await selectInstances({ ...choice, selectors: [selector] });
  const candidates = instances.filter((each) => !manifestsOf(each));
  const [loaded, another] = candidates;
  if (!loaded) throw new UserError(errors.join('\n') || `${selector} has only manifests. Use kubectl for their pods.`);
  if (another)
    throw new UserError(
      `${selector} selects several instances`,
      `Name one: ${candidates.map(({ id }) => id).join(', ')}.`,
    );
  const outside = whyOutside(target, loaded);
  if (outside) throw outside;

  const { id } = loaded;
  const { cluster } = target;
  const replicas = (await podsOfInstances(client, { namespace: homeOf(loaded), target }, [id])).filter(
    ({ isOfJob, pod: { metadata } }) =>
      !isOfJob && !(CANARY in metadata.labels) && (metadata.labels[PAASTA_LABEL.cluster] ?? cluster) === cluster,
  );
  const ready = replicas.filter(({ pod }) => hasCondition(pod, 'Ready') && !pod.metadata.deletionTimestamp);
  const [chosen] = ready.sort((left, right) => newestFirst(left.pod, right.pod));
  if (!chosen) {
    const states = [...new Set(replicas.map(({ pod }) => statusWord(pod)))].join(', ');
    throw new OperationFailed(
      `${id} has no ready pod in ${cluster}${states && ` (its pods: ${states})`}`,
      `"aldente status -c ${cluster} ${id}" says why.`,
    );
  }
  const { name, namespace } = chosen.pod.metadata;
  const [source] = sourcesOf([chosen], { container, allContainers: false });
  if (!source)
    throw new UserError(`${id} has no container ${container}`, `Use one of ${containerNames(chosen.pod).join(', ')}.`);
  return { cluster, id, namespace, pod: name, container: source.container };
}

function newestFirst({ metadata: left }: Pod, { metadata: right }: Pod): number {
  return byCodePoint(right.creationTimestamp ?? '', left.creationTimestamp ?? '') || byCodePoint(left.name, right.name);
}
