import type { KubeObject } from '../../format/bundle.js';
import { templateIn } from '../../format/bundle.js';
import { slug } from '../../format/edition2/types.js';
import type { Fields } from '../../values.js';
import { at, listAt, recordAt, unlessEmpty } from '../../values.js';
import { defined, joined, nested } from '../objects.js';
import { proposeCommand, proposeLifecycle } from './keys/command.js';
import { proposeComputeResources } from './keys/compute-resources.js';
import { proposeEnv } from './keys/env.js';
import { proposeMounts } from './keys/mounts.js';
import { proposePorts } from './keys/ports.js';
import { proposeProbes } from './keys/probes.js';
import type { Proposal } from './keys/proposal.js';
import { proposeSecurity } from './keys/security.js';

// Where each of a pod's containers goes among an instance's keys.

export interface Slot {
  /** The keys that lead to the container's own. The main container has none. */
  readonly path: readonly string[];
  readonly container: Fields;
}

/** The main container comes first. */
export function slotsOf(workload: KubeObject, mainName: string | undefined): Slot[] {
  const pod = at(templateIn(workload), 'spec');
  const all = listAt(pod, 'containers');
  const main = all.find((container) => at(container, 'name') === mainName) ?? all[0];
  const others = all.filter((container) => container !== main);
  const under = (key: string, containers: readonly unknown[]): Slot[] =>
    containers.map((container) => ({ path: [key, String(at(container, 'name'))], container: recordAt(container) }));
  return [
    { path: [], container: recordAt(main) },
    ...under('init', listAt(pod, 'initContainers')),
    // A CronJob's `sidecars` are Kubernetes' native ones, so its other containers are left to `pod`.
    ...under('sidecars', workload.kind === 'CronJob' ? [] : others),
  ];
}

export function bareContainers(workload: KubeObject, slots: readonly Slot[], instance: string): Fields {
  const inPod = listAt(templateIn(workload), 'spec', 'containers');
  const earlier = inPod[inPod.indexOf(slots[0]?.container) - 1];
  const mainImage = slots[0]?.container.image;
  const each = slots.map(({ path, container: { name, image, restartPolicy } }) => {
    const isMain = path.length === 0;
    // Only a native sidecar may have probes, so its `restartPolicy` must come before them.
    const container = defined({ restartPolicy });
    const naming = isMain && {
      container_name: name === slug(instance) ? undefined : name,
      container_after: at(earlier, 'name'),
    };
    return nested(
      path,
      defined({
        image: isMain || image !== mainImage ? image : undefined,
        ...naming,
        container: unlessEmpty(container),
      }),
    );
  });
  return each.reduce(joined, {});
}

/** `claimed` has the paths at which `persistent_volumes` mounts something. */
export function proposeContainerKeys({ path, container }: Slot, pod: unknown, claimed: readonly unknown[]): Proposal[] {
  const isMain = path.length === 0;
  const proposals = [
    ...proposeCommand(container),
    ...proposePorts(container),
    ...proposeComputeResources(container),
    ...proposeProbes(container),
    ...proposeEnv(container),
    ...proposeMounts(container, pod, isMain ? claimed : []),
    ...proposeSecurity(container, isMain ? pod : undefined),
    ...proposeLifecycle(container),
  ];
  return proposals.map((ways) => ways.map((keys) => nested(path, keys)));
}
