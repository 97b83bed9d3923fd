import * as z from 'zod';
import { meshSettingKeys } from '../paasta/keys/mesh.js';
import { resourceKeys } from '../paasta/keys/resource.js';
import { hostVolumes, tokenVolume } from '../paasta/keys/storage.js';
import { Float } from '../paasta/python.js';
import { clusterKeys, clusters, dnsLabel } from './cluster-keys.js';
import { defineKeys, type Kit, type Parsed } from './kit.js';
import { selectors, spreadConstraints } from './placement-keys.js';
import { secretKeys } from './secret-keys.js';
import * as t from './types.js';

const generalKeys = (kit: Kit) => ({
  cluster: t.string.optional().describe('The cluster, when the command line names none.'),
  edition: t.whole(1, 2).optional().describe('The config format of the `standalone` profile. Default: 1.'),
  tree: dnsLabel
    .optional()
    .describe('A name for this tree. Trees with different names can share a cluster, and leave each other alone.'),
  clusters: clusters(kit.struct(clusterKeys()))
    .optional()
    .describe('Each cluster by name, with its kubeconfig context and its namespaces.'),
  state_namespace: dnsLabel
    .optional()
    .describe("Where holds and overrides are kept. Default: the first of the cluster's `namespaces`, else `paasta`."),
  docker_registry: t.string
    .optional()
    .describe("Put before the images of `deployments.json`. A service's `service.yaml` may have its own."),
  volumes: hostVolumes(kit).optional().describe('Host volumes of every instance. Required in `paasta`.'),
  pod_defaults: t
    .pairs(t.anything)
    .optional()
    .describe("Pod spec fields for every instance: names in snake_case, values in Kubernetes' spelling."),
  default_bounce_overprovision_factor: t.amount(0).default(1).describe('Default of `bounce_overprovision_factor`.'),
  pdb_max_unavailable: t
    .nullable(z.union([t.whole(0), t.string], 'a whole number or a percentage'))
    .optional()
    .describe(
      'The `maxUnavailable` of a PDB without `bounce_margin_factor`. Default: 0 in `paasta`, 1 in `standalone`.',
    ),
  unhealthy_pod_eviction_policy: t
    .nullable(t.oneOf('IfHealthyBudget', 'AlwaysAllow'))
    .default('IfHealthyBudget')
    .describe('Default of the instance key. In `standalone` it is `AlwaysAllow` unless set.'),
  supported_storage_classes: t.strings.optional().describe('The storage classes that instances may name.'),
  topology_spread_constraints: spreadConstraints(kit).optional().describe('Default of the instance key.'),
  pool_node_affinities: t
    .pairs(t.nullable(selectors(kit)))
    .optional()
    .describe('Pool → node selectors, for instances that choose no zone themselves.'),
  service_auth_token_settings: t
    .whenSet(tokenVolume(kit))
    .describe('A token volume for the services that `authenticating.yaml` lists.'),
  enable_cost_owner_label: kit.flag.optional().describe('Label pods with `cost_owner`.'),
  auto_config_instance_types_enabled: t
    .pairs(kit.flag)
    .optional()
    .describe('Instance type → whether `autotuned_defaults` is read.'),
  auto_config_instance_type_aliases: t
    .pairs(t.string)
    .optional()
    .describe('Instance type → the type whose `autotuned_defaults` it uses.'),
});

const sidecarKeys = (kit: Kit) => ({
  hacheck_sidecar_image_url: t
    .nullable(t.string)
    .optional()
    .describe('The image of the mesh sidecar. In `standalone` there is no sidecar without it.'),
  hacheck_sidecar_volumes: hostVolumes(kit).optional().describe("The sidecar's host volumes. Required in `paasta`."),
  sidecar_requirements_config: t
    .from(
      t.fields,
      z.object(
        {
          hacheck: t
            .pairs(t.nullable(t.quantity))
            .optional()
            .describe('Its `cpu`, `memory` and `ephemeral-storage`. Default: 0.1, 1024Mi and 256Mi.'),
        },
        'a mapping',
      ),
    )
    .optional()
    .describe('The default resources of the mesh sidecar.'),
  hacheck_match_initial_delay: kit.flag
    .optional()
    .describe("Delay the sidecar's probe by `healthcheck_grace_period_seconds`, not by 10 seconds."),
  kubernetes_add_registration_labels: kit.flag.optional().describe('Label pods with each registration.'),
  enable_nerve_readiness_check: kit.flag.default(true).describe('Default of `check_haproxy`.'),
  enable_envoy_readiness_check: kit.flag.default(false).describe('Default of `check_envoy`.'),
  nerve_readiness_check_script: t.strings
    .default(['/check_smartstack_up.sh'])
    .describe("The sidecar's readiness command with `check_haproxy` alone."),
  envoy_readiness_check_script: t.strings
    .default(['/check_proxy_up.sh', '--enable-envoy', '--envoy-check-mode', 'eds-dir'])
    .describe("The sidecar's readiness command with `check_envoy` alone."),
  envoy_nerve_readiness_check_script: t.strings
    .default(['/check_proxy_up.sh', '--enable-smartstack', '--enable-envoy'])
    .describe("The sidecar's readiness command with both checks."),
  readiness_check_prefix_template: t.strings
    .default(['flock', '-n', '/readiness_check_lock', 'timeout', '120'])
    .describe('These words are put before that command. May use `{initial_delay}` and `{period_seconds}`.'),
});

export const settingKeys = defineKeys((kit) => ({
  ...generalKeys(kit),
  ...sidecarKeys(kit),
  ...meshSettingKeys(kit),
  ...resourceKeys(kit),
  ...secretKeys(),
}));
export type SettingKeys = Parsed<typeof settingKeys>;

export const DEFAULT_SIDECAR_RESOURCES: t.Pairs<t.Quantity> = new Map<string, t.Quantity>([
  ['cpu', new Float(0.1)],
  ['memory', '1024Mi'],
  ['ephemeral-storage', '256Mi'],
]);
