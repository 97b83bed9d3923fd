// What `pod_defaults` asks for, and pods don't get.
import stableStringify from 'fast-json-stable-stringify';
import { keyProblem } from '../../../config/key-problem.js';
import { child, isNull, isSet } from '../../../config/node.js';
import { IGNORED_POD_DEFAULTS } from '../../../config/paasta/pod-defaults.js';
import type { Settings } from '../../../config/settings.js';
import type { Problem } from '../../../results.js';
import { at, isRecord } from '../../../values.js';
import type { InstanceObjects } from '../objects.js';
import { podDefaults } from '../pod/template.js';

const NODE_AFFINITY_KEYS = ['node_selectors_preferred', 'deploy_whitelist', 'deploy_blacklist', 'node_selectors'];

export function ignoredDefaults(settings: Settings): Problem[] {
  return [...IGNORED_POD_DEFAULTS].flatMap(([name, fix]) => {
    const node = child(child(settings.source, 'pod_defaults'), name);
    return node && !isNull(node) ? keyProblem('warning', settings, ['pod_defaults', name], 'is ignored', fix) : [];
  });
}

export function droppedDefaults(desired: InstanceObjects): Problem[] {
  const defaults = podDefaults(desired.config.settings);
  return [
    droppedSecurityContext(desired, defaults.securityContext),
    droppedAffinity(desired, defaults.affinity),
    droppedGracePeriod(desired, defaults.terminationGracePeriodSeconds),
  ].filter((problem) => problem !== undefined);
}

function droppedSecurityContext({ config, workload }: InstanceObjects, wanted: unknown): Problem | undefined {
  const { securityContext } = workload.spec.template.spec;
  const lost = Object.entries(isRecord(wanted) ? wanted : {})
    .filter(([field, value]) => value !== null && at(securityContext, field) === undefined)
    .map(([field]) => field);
  if (lost.length === 0) return undefined;
  const message = `replaces all of pod_defaults.security_context, so the pod loses ${lost.join(', ')}`;
  const move = `put fsGroup: ${at(securityContext, 'fsGroup')} in pod_defaults.security_context`;
  if (config.keys.iam_role_provider !== 'aws' || !config.keys.iam_role)
    return keyProblem('warning', config, ['fs_group'], message, `Remove it, and ${move}, for every instance.`);
  const fix = `In place of iam_role and fs_group, name a ServiceAccount that has the role with service_account_name, and ${move}.`;
  return keyProblem('warning', config, ['iam_role'], `needs an fsGroup, which ${message}`, fix);
}

function droppedAffinity({ config, workload }: InstanceObjects, wanted: unknown): Problem | undefined {
  const kept = new Set(affinityRules(workload.spec.template.spec.affinity));
  if (affinityRules(wanted).every((rule) => kept.has(rule))) return undefined;
  const key = NODE_AFFINITY_KEYS.find((name) => {
    const node = child(config.source, name);
    // A selector with a single value goes into `nodeSelector`, and makes no affinity.
    if (node?.kind === 'mapping') return [...node.entries.values()].some(({ value }) => value.kind === 'list');
    return node && isSet(node);
  });
  const message = 'replaces all of pod_defaults.affinity, so pods lose its rules';
  const fix = 'Repeat them here, or move them from pod_defaults to the instances that need them.';
  return key
    ? keyProblem('warning', config, [key], message, fix)
    : keyProblem('warning', config.settings, ['pool_node_affinities'], message, fix);
}

/** Each requirement on nodes and each term about pods, as text that also says in which part it stands. */
function affinityRules(value: unknown, place = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => affinityRules(item, place));
  if (!isRecord(value)) return [];
  if ('operator' in value || 'topologyKey' in value) return [`${place} ${stableStringify(value)}`];
  return Object.entries(value).flatMap(([field, inner]) => affinityRules(inner, `${place}.${field}`));
}

function droppedGracePeriod({ config, workload }: InstanceObjects, wanted: unknown): Problem | undefined {
  const isKept = wanted === undefined || wanted === workload.spec.template.spec.terminationGracePeriodSeconds;
  if (isKept || config.keys.lifecycle.termination_grace_period_seconds !== undefined) return undefined;
  return keyProblem(
    'warning',
    config.settings,
    ['pod_defaults', 'termination_grace_period_seconds'],
    'is ignored for instances in the mesh, which get the time that their pre-stop hook needs',
    'Set lifecycle.termination_grace_period_seconds in those instances.',
  );
}
