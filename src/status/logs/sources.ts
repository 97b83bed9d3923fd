import { DEFAULT_CONTAINER } from '../../format/label-keys.js';
import type { KubeClient } from '../../kube/client.js';
import { statusWord } from '../../kube/pod-status.js';
import type { Pod } from '../../kube/pods.js';
import { groupBy } from '../../values.js';
import { FEW_NAMESPACES } from '../read/objects.js';
import type { InstancePod } from '../read/pods.js';
import { podsOfInstances } from '../read/pods.js';
import type { Selected } from '../select.js';
import { homeOf, manifestsOf, whyOutside } from '../select.js';
import type { LogSource } from './container.js';
import { podsOfManifests } from './manifest-pods.js';

export interface ContainerChoice {
  readonly container: string | undefined;
  readonly allContainers: boolean;
}

/** The pods of an instance whose config can't be read are looked for in every namespace. */
export async function selectedPods(client: KubeClient, { target, instances }: Selected): Promise<InstancePod[]> {
  const reachable = instances.filter(
    (loaded) => loaded.status !== 'skipped' && !manifestsOf(loaded) && !whyOutside(target, loaded),
  );
  const homes = groupBy(reachable, homeOf);
  const groups = homes.size > FEW_NAMESPACES ? new Map([[undefined, reachable]]) : homes;
  const lists = Array.from(groups, ([namespace, alike]) =>
    podsOfInstances(
      client,
      { namespace, target },
      alike.map(({ id }) => id),
    ),
  );
  const ofManifests = instances
    .flatMap((loaded) => manifestsOf(loaded) ?? [])
    .map((bundle) => podsOfManifests(client, target, bundle));
  return (await Promise.all([...lists, ...ofManifests])).flat();
}

export function sourcesOf(pods: readonly InstancePod[], choice: ContainerChoice): LogSource[] {
  return pods.flatMap((found) => containersOf(found.pod, choice).map((container) => ({ ...found, container })));
}

export function containerNames({ spec }: Pod): string[] {
  return [...spec.initContainers, ...spec.containers].map(({ name }) => name);
}

function containersOf(pod: Pod, { container, allContainers }: ContainerChoice): string[] {
  const names = containerNames(pod);
  if (allContainers) return names;
  if (container !== undefined) return names.filter((name) => name === container);
  const main =
    names.find((name) => name === pod.metadata.annotations[DEFAULT_CONTAINER]) ?? pod.spec.containers[0]?.name;
  return main === undefined ? [] : [main];
}

export function whyNoLog({ pod, container }: LogSource): string {
  const init = pod.status.initContainerStatuses.find(({ state }) => state.terminated?.exitCode !== 0);
  const word = statusWord(pod);
  const hint = init && init.name !== container && word.startsWith('Init:') ? ` Try --container ${init.name}.` : '';
  return `${pod.metadata.name} has no log of ${container}, which has not started (${word}).${hint}`;
}
