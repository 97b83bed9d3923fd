// A part is what a mapping of an instance's keys stands for, such as a container or a probe.

/** For these keys null is a value, and doesn't only remove what an earlier layer set. */
export function isNullAValue(part: string, key: string): boolean {
  return part === 'kubernetes' || (/^(mem_limit|disruption_budget)$/.test(key) && /^(instance|container)$/.test(part));
}

/**
 * What the keys of a mapping are, going by the key that holds it. `kubernetes` stands for Kubernetes' own
 * fields.
 */
export function innerPart(part: string, key: string): string {
  if (part === 'kubernetes' || (part === 'expose' && key === 'spec')) return 'kubernetes';
  if (part === 'containers' || part === 'sources') return part.slice(0, -1);
  if (part !== 'instance' && part !== 'container') return 'other';
  if (key === 'container' || key === 'pod' || key === 'workload') return 'kubernetes';
  if (key === 'init' || key === 'sidecars') return 'containers';
  if (key === 'env' || key === 'mounts') return 'sources';
  if (key === 'readiness' || key === 'liveness' || key === 'startup') return 'probe';
  return /^(expose|disruption_budget|service_account|before_deploy)$/.test(key) ? key : 'other';
}
