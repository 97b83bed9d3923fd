import type { Problem } from '../../results.js';
import { checkFields } from '../fields/check.js';
import { fieldSpeltAs, typeOfField } from '../fields/field-type.js';
import { child } from '../node.js';
import type { Settings } from '../settings.js';

/** The fields of `pod_defaults` that the renderer always overwrites, each with what to do instead. */
export const IGNORED_POD_DEFAULTS: ReadonlyMap<string, string> = new Map([
  ['containers', 'Remove it. Only init_containers can be added to every pod.'],
  ['volumes', "Use the setting volumes for folders of the node, or an instance's own keys for other volumes."],
  ['node_selector', "Use node_selectors, in an instance or in its service's service.yaml."],
  ['service_account_name', "Set service_account_name in an instance, or in its service's service.yaml."],
  ['share_process_namespace', 'Remove it. The containers of a pod always share their processes.'],
  ['restart_policy', "Remove it. A workload's pods always restart, and a one-off Job's never do."],
]);

/**
 * Checks the values of `pod_defaults`, once for the whole tree. The renderer checks their names. A wrong type is only a
 * warning, since the instances may all override that field.
 */
export function checkPodDefaults({ source, profile }: Settings): Problem[] {
  const defaults = child(source, 'pod_defaults');
  if (defaults?.kind !== 'mapping') return [];
  return [...defaults.entries].flatMap(([name, { value }]) => {
    const field = IGNORED_POD_DEFAULTS.has(name) ? undefined : fieldSpeltAs('V1PodSpec', name);
    const type = field && typeOfField('V1PodSpec', field);
    return type
      ? checkFields(value, type, ['pod_defaults', name], 'warning', profile.defects ? 'unknown-key' : 'error')
      : [];
  });
}
