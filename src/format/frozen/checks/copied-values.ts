// An instance's values that the renderer copies into an object as they are. `pod_defaults` is checked with the
// settings.
import { checkFields } from '../../../config/fields/check.js';
import type { FieldType } from '../../../config/fields/field-type.js';
import { child, type Node, type Path } from '../../../config/node.js';
import type { Problem } from '../../../results.js';
import { at } from '../../../values.js';
import type { InstanceObjects } from '../objects.js';

export function copiedValueProblems({ config, hpa, workload }: InstanceObjects): Problem[] {
  const { keys, source, settings } = config;
  const problems: Problem[] = [];
  // A wrong type is an error only if it is sent, since the API server would then refuse it.
  const check = (root: Node, path: Path, type: FieldType, isSent: boolean): void => {
    const node = path.reduce<Node | undefined>(child, root);
    if (node)
      problems.push(...checkFields(node, type, path, isSent && !settings.profile.defects ? 'error' : 'warning'));
  };
  if (source.entries.has('autoscaling'))
    check(
      source,
      ['autoscaling', 'scaledown_policies'],
      'V2HPAScalingRules',
      at(hpa, 'spec', 'behavior') !== undefined,
    );

  const [, sidecar] = workload.spec.template.spec.containers;
  if (!sidecar) return problems;
  const own = keys.sidecar_resource_requirements?.hacheck;
  for (const part of ['requests', 'limits'] as const)
    if (own?.[part]) check(source, ['sidecar_resource_requirements', 'hacheck', part], 'quantity{}', true);
  for (const [name, amount] of settings.keys.sidecar_requirements_config?.hacheck ?? []) {
    const isSent = at(sidecar.resources, 'requests', name) === amount;
    check(settings.source, ['sidecar_requirements_config', 'hacheck', name], 'quantity', isSent);
  }
  return problems;
}
