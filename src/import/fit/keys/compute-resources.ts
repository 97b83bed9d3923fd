import { recordAt } from '../../../values.js';
import type { Proposal } from './proposal.js';
import { only } from './proposal.js';

export function proposeComputeResources(container: unknown): Proposal[] {
  const [requests, limits] = [recordAt(container, 'resources', 'requests'), recordAt(container, 'resources', 'limits')];
  const memoryLimit = limits.memory === requests.memory ? undefined : (bytesOf(limits.memory) ?? null);
  const [disk, diskLimit] = [requests, limits].map((amounts) => bytesOf(amounts['ephemeral-storage']));
  return [
    only({ cpus: numberIfBare(requests.cpu) }),
    only({ cpu_limit: numberIfBare(limits.cpu) }),
    only({ mem: bytesOf(requests.memory), mem_limit: memoryLimit }),
    only({ disk, disk_limit: diskLimit === disk ? undefined : diskLimit }),
    only({ gpus: numberIfBare(requests['nvidia.com/gpu']) }),
  ];
}

function numberIfBare(quantity: unknown): unknown {
  return /^[\d.]+$/.test(String(quantity)) ? Number(quantity) : quantity;
}

/** A short key would take a bare number for MiB. */
function bytesOf(quantity: unknown): unknown {
  return /^\d+$/.test(String(quantity)) ? undefined : quantity;
}
