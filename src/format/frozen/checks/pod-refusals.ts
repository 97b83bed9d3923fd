// Traces what is wrong with a rendered pod spec back to the key that caused it, in the instance or in the settings.
import { keyProblem } from '../../../config/key-problem.js';
import type { MappingNode, Path } from '../../../config/node.js';
import type { InstanceConfig } from '../../../config/paasta/instance.js';
import type { Problem } from '../../../results.js';
import { listAt } from '../../../values.js';
import type { NodeSelectors } from '../../placement.js';
import { checkPodSpec, type PodFinding } from '../../pod-checks.js';
import { poolOf } from '../labels.js';
import type { InstanceObjects } from '../objects.js';
import { affinity, nodeLabel, podSpread } from '../pod/placement.js';
import { tokenVolumeName } from '../pod/volumes.js';

interface Culprit {
  readonly owner: { readonly source: MappingNode };
  readonly path: Path;
  /** Where the key has a simpler fix than the field has. */
  readonly fix?: string;
}

export function podRefusals({ config, workload }: InstanceObjects): Problem[] {
  const { spec } = workload.spec.template;
  return checkPodSpec(spec).map((finding) => {
    const { owner, path, fix = finding.fix } = culpritOf(finding, config, spec);
    return keyProblem('error', owner, path, finding.cause, fix);
  });
}

function culpritOf(finding: PodFinding, config: InstanceConfig, spec: unknown): Culprit {
  const [field, index] = finding.path;
  if (field === 'volumes') return tokenCulprit(finding, config);
  if (field === 'affinity' && affinity(config)) return requirementCulprit(finding, config);
  if (field === 'containers') {
    return index === 0
      ? { owner: config, path: ['cpu_burst_add'], fix: 'Use 0 or more.' }
      : { owner: config, path: ['sidecar_resource_requirements', 'hacheck', 'limits', finding.subject] };
  }
  if (field === 'topologySpreadConstraints') {
    // The constraints of `pod_defaults` come first.
    const fromDefaults = listAt(spec, field).length - podSpread(config).length;
    const owner = config.keys.topology_spread_constraints ? config : config.settings;
    const place = Number(index) - fromDefaults;
    const fix = fromDefaults > 0 ? 'Keep one of the two. The other may be in pod_defaults.' : finding.fix;
    if (place >= 0) return { owner, path: ['topology_spread_constraints', place], fix };
  }
  const setting = String(field).replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return { owner: config.settings, path: ['pod_defaults', setting, ...finding.path.slice(1)] };
}

function tokenCulprit({ subject }: PodFinding, config: InstanceConfig): Culprit {
  const index = config.keys.projected_sa_volumes.findIndex(({ audience }) => tokenVolumeName(audience) === subject);
  return index >= 0
    ? { owner: config, path: ['projected_sa_volumes', index, 'expiration_seconds'] }
    : { owner: config.settings, path: ['service_auth_token_settings', 'expiration_seconds'] };
}

function requirementCulprit({ path, subject: label }: PodFinding, config: InstanceConfig): Culprit {
  const { keys, settings } = config;
  if (path.includes('preference')) {
    const index = Number(path[path.indexOf('preference') - 1]);
    const inner = emptyRequirement(keys.node_selectors_preferred[index]?.preferences, label) ?? [];
    return { owner: config, path: ['node_selectors_preferred', index, 'preferences', ...inner] };
  }
  // The whitelist is always the first requirement.
  if (keys.deploy_whitelist && path.at(-2) === 0) return { owner: config, path: ['deploy_whitelist', 1] };
  const own = emptyRequirement(keys.node_selectors, label);
  if (own) return { owner: config, path: ['node_selectors', ...own] };
  const pool = poolOf(config);
  const ofPool = emptyRequirement(settings.keys.pool_node_affinities?.get(pool), label) ?? [];
  return { owner: settings, path: ['pool_node_affinities', pool, ...ofPool] };
}

/** The path, within `selectors`, of the empty `values` of a requirement on `label`. */
function emptyRequirement(selectors: NodeSelectors | null | undefined, label: string): Path | undefined {
  for (const [name, selector] of selectors ?? []) {
    if (typeof selector === 'string' || nodeLabel(name) !== label) continue;
    const index = selector.findIndex(
      (item) => typeof item !== 'string' && item.operator.endsWith('In') && item.values?.length === 0,
    );
    if (index >= 0) return [name, index, 'values'];
  }
  return undefined;
}
