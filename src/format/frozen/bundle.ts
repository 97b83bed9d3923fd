import { Float } from '../../config/paasta/python.js';
import { secretId } from '../../secrets/file.js';
import { at, isRecord } from '../../values.js';
import type { KubeObject, PrimaryBundle, RolloutPolicy } from '../bundle.js';
import { withTree } from '../identity.js';
import { ownConfigOf } from '../own-config.js';
import type { InstanceObjects } from './objects.js';
import { replicasFor } from './scaling.js';
import { secretsNamedBy } from './secrets.js';

export function bundleOf(objects: InstanceObjects): PrimaryBundle {
  const { config, namespace, configSha, workload, pdb, hpa, service, serviceAccount } = objects;
  return {
    id: config.id,
    service: config.service,
    instance: config.instance,
    namespace,
    primary: withTree(withPlainNumbers(workload), config),
    members: [pdb, hpa && withPlainNumbers(hpa), service]
      .filter((member) => member !== undefined)
      .map((member) => withTree(member, config)),
    needs: {
      serviceAccount: serviceAccount && withTree(serviceAccount, config),
      secrets: secretsNamedBy(config).map(secretId),
    },
    configSha,
    // Only a rollback needs this, so an idle pass doesn't work it out.
    ownConfig(): string {
      return ownConfigOf(config);
    },
    rollout: rolloutPolicy(objects),
  };
}

function rolloutPolicy({ config, hpa, paused }: InstanceObjects): RolloutPolicy {
  const [min, max] = [replicasFor(config, 0), replicasFor(config, Infinity)];
  // The method is read as it was written, since a StatefulSet may have any word here.
  const method = config.source.entries.get('bounce_method')?.value;
  return {
    stopsFirst: method?.kind === 'scalar' && method.value === 'downthenup',
    replicas: min === undefined || max === undefined ? undefined : { min, max },
    keepsReplicas: paused || (hpa !== undefined && Boolean(config.keys.horizontal_autoscaling)),
  };
}

export function withPlainNumbers(object: KubeObject): KubeObject {
  return Object.assign({}, object, { spec: plain(at(object, 'spec')) });
}

/** Replaces each Python float with its number. A part that has none is shared, and not copied. */
function plain(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Float) return value.value;
  if (Array.isArray(value)) {
    const items = value.map(plain);
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  if (!isRecord(value)) return value;
  let copy: Record<string, unknown> | undefined;
  for (const key in value) {
    const inner = plain(value[key]);
    if (inner !== value[key]) copy = { ...(copy ?? value), [key]: inner };
  }
  return copy ?? value;
}
