// Keys that have no effect, because of another key or for want of one.
import { child, isNull, type Node, type Path } from '../../../config/node.js';
import type { InstanceConfig } from '../../../config/paasta/instance.js';
import { instanceKeys } from '../../../config/paasta/keys/instance.js';
import { at } from '../../../values.js';
import { isAutoscaled } from '../scaling.js';
import type { Check } from './paasta-defects.js';

/** The node is read and not the key, since in `paasta` a key that the renderer never reads may be unusable. */
function written({ source }: InstanceConfig, ...path: Path): Node | undefined {
  const node = path.reduce<Node | undefined>(child, source);
  return node && !isNull(node) ? node : undefined;
}

/** Whether the instance's own file has the key. A default that only some instances use is no mistake. */
function isOwn(config: InstanceConfig, ...path: Path): boolean {
  return written(config, ...path)?.file === config.source.file;
}

const noProbe: Check = ({ config, workload }, warn) => {
  // `healthcheck_mode: null` says that no probe is wanted.
  if (workload.spec.template.spec.containers[0]?.livenessProbe || child(config.source, 'healthcheck_mode')) return;
  const keys = Object.keys(instanceKeys('strict').shape).filter(
    (key) => key.startsWith('healthcheck_') && written(config, key),
  );
  const mode = keys.includes('healthcheck_uri') ? 'http' : keys.includes('healthcheck_cmd') ? 'cmd' : 'tcp';
  for (const key of keys) {
    const fix = `Add healthcheck_mode: ${mode}, or healthcheck_mode: null if it needs none.`;
    warn([key], `has no effect, because ${config.id} has no healthcheck_mode and so gets no probe`, fix);
  }
};

const otherProbe: Check = ({ config, workload }, warn) => {
  const probe = workload.spec.template.spec.containers[0]?.livenessProbe;
  if (!probe) return;
  const actual = probe.httpGet?.scheme?.toLowerCase() ?? (probe.exec ? 'cmd' : 'tcp');
  for (const [key, mode] of Object.entries({ healthcheck_uri: 'http', healthcheck_cmd: 'cmd' })) {
    if (actual.startsWith(mode) || !isOwn(config, key)) continue;
    warn([key], `has no effect, because the probe's mode is ${actual}`, `Set healthcheck_mode: ${mode}, or remove it.`);
  }
};

const notAutoscaled: Check = ({ config }, warn) => {
  if (isAutoscaled(config) || written(config, 'horizontal_autoscaling')) return;
  for (const key of ['min_instances', 'autoscaling'].filter((name) => isOwn(config, name)))
    warn([key], 'has no effect without max_instances', 'Add max_instances to autoscale, or use instances.');
};

const identity: Check = ({ config, workload }, warn) => {
  const { keys } = config;
  const { securityContext } = workload.spec.template.spec;
  if (isOwn(config, 'fs_group_change_policy') && at(securityContext, 'fsGroupChangePolicy') === undefined)
    warn(['fs_group_change_policy'], 'has no effect without fs_group', 'Add fs_group, or remove it.');
  if (isOwn(config, 'service_account_name') && keys.iam_role_provider === 'aws' && keys.iam_role) {
    const message = 'has no effect, because the pod runs as the ServiceAccount that is made for iam_role';
    warn(['service_account_name'], message, 'Remove one of the two.');
  }
};

/** In the mesh these keys also decide the grace period, so there they still count. */
const replacedHook: Check = ({ config }, warn) => {
  if (!config.keys.lifecycle.pre_stop_command || config.mesh.joined) return;
  for (const key of ['pre_stop_drain_seconds', 'pre_stop_wait_for_connections_to_complete'] as const) {
    if (!config.keys.lifecycle[key] || !isOwn(config, 'lifecycle', key)) continue;
    const message = 'has no effect, because pre_stop_command replaces the whole hook';
    warn(['lifecycle', key], message, 'Remove it, and wait in that command.');
  }
};

export const IGNORED_KEY_CHECKS: readonly Check[] = [noProbe, otherProbe, notAutoscaled, identity, replacedHook];
