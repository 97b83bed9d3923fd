import type { Problem } from '../../results.js';
import { instanceKeys } from '../paasta/keys/instance.js';

// What only edition 2 has. Edition 1 knows these names only to point to it. A test holds them to the lists of keys.

const within = (parent: string, keys: string): string[] => keys.split(' ').map((key) => `${parent}.${key}`);

/** Trees had variables and labels with these names before they were keys, so there they are taken for no slip. */
export const LATER_KEYS: readonly string[] = [
  ...['container_name', 'container_after', 'image_pull_policy', 'working_dir', 'pre_stop', 'grace_period'],
  ...['non_root', 'seccomp', 'cap_drop', 'privilege_escalation', 'container_security', 'supplemental_groups'],
  ...['mount_token', 'service_links', 'spread', 'tolerations', 'priority_class', 'disk_limit', 'overlap'],
  ...['bounce_max_surge', 'bounce_max_unavailable', 'update_strategy', 'progress_deadline', 'revision_history'],
  ...['governing_service', 'restart_policy', 'workload_labels', 'workload_annotations'],
  ...['share_processes', 'runs', 'keep_apart'],
];

export const NEW_KEYS: readonly string[] = [
  ...LATER_KEYS,
  ...['name', 'kind', 'selector', 'labels', 'annotations', 'object_labels', 'cpu_limit', 'mem_limit', 'ports'],
  ...['readiness', 'liveness', 'startup', 'env_from', 'mounts', 'security', 'run_as', 'read_only_root'],
  ...['init', 'sidecars', 'disruption_budget', 'schedule', 'time_zone', 'before_deploy', 'service_account'],
  ...['container', 'pod', 'workload', 'on_failure', 'rollout_timeout', 'depends_on', 'restart_with'],
  ...['canary', 'observe', 'checks', 'after_deploy', 'use'],
  'pull_secret',
  ...within('expose', 'name ports type headless annotations labels selector spec host path tls ingress'),
  ...within('autoscaling', 'metrics scaleup_policies name start'),
  ...within('persistent_volumes', 'name sub_path access_mode labels annotations'),
];

/** Whether the word is a top-level key of an instance, in either edition. */
export function isInstanceKey(word: string): boolean {
  return (NEW_KEYS.includes(word) && !word.includes('.')) || Object.hasOwn(instanceKeys('strict').shape, word);
}

export const NEW_SETTINGS: readonly string[] = [
  ...['defaults', 'ingress', 'namespace', 'history', 'prometheus', 'presets', 'vars', 'freeze', 'notify'],
  ...within('clusters', 'defaults ingress namespace prometheus group vars freeze notify'),
];

/** In edition 1 and in `paasta`, the fix for an unknown key that is one of `newKeys` is the edition. */
export function pointToEdition2(problem: Problem, newKeys: readonly string[] = NEW_KEYS): Problem {
  const key = problem.key?.replace(/\[\d+\]/g, '').replace(/^clusters\..+\./, 'clusters.');
  if (key === undefined || !newKeys.includes(key)) return problem;
  return { ...problem, fix: 'It needs edition 2, which "edition: 2" in aldente.yaml turns on. Otherwise remove it.' };
}
