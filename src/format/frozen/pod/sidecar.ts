// Hacheck, which answers the mesh's health checks for the pod and takes it out of the mesh before it stops.
import type { V1Probe, V1VolumeMount } from '@kubernetes/client-node';
import { keyError } from '../../../config/key-problem.js';
import type { InstanceConfig } from '../../../config/paasta/instance.js';
import { fillTemplate, pythonText } from '../../../config/paasta/python.js';
import { DEFAULT_SIDECAR_RESOURCES } from '../../../config/schema/setting-keys.js';
import type { RenderedContainer, Resources } from '../objects.js';
import { DOWNWARD_ENV } from './env.js';
import { drainPlus, preStop } from './shutdown.js';

export const SIDECAR_NAME = 'hacheck';
const SIDECAR_PORT = 6666;
const PROBE_SECONDS = 10;
const RESOURCE_NAMES = ['cpu', 'memory', 'ephemeral-storage'];

export function hasSidecar({ mesh, settings }: InstanceConfig): boolean {
  return mesh.joined && (settings.profile.yelp || Boolean(settings.keys.hacheck_sidecar_image_url));
}

export function sidecarContainer(config: InstanceConfig, volumeMounts: V1VolumeMount[]): RenderedContainer {
  const registrations = config.mesh.registrations.join(' ');
  return {
    name: SIDECAR_NAME,
    image: config.settings.keys.hacheck_sidecar_image_url ?? undefined,
    ports: [{ containerPort: SIDECAR_PORT }],
    env: [...DOWNWARD_ENV, { name: 'MESH_REGISTRATIONS', value: registrations }],
    lifecycle: preStop(['/bin/sh', '-c', `/usr/bin/hadown ${registrations}; sleep ${drainPlus(config, 1)}`]),
    resources: sidecarResources(config),
    readinessProbe: readinessProbe(config),
    volumeMounts,
  };
}

function sidecarResources({ keys, settings }: InstanceConfig): RenderedContainer['resources'] {
  const defaults = settings.keys.sidecar_requirements_config?.hacheck ?? DEFAULT_SIDECAR_RESOURCES;
  const own = keys.sidecar_resource_requirements?.hacheck;
  // PaaSTA sends a null for a missing resource, which the API server stores as a limit of 0.
  const collect = (entries: [string, Resources[string]][]): Resources =>
    Object.fromEntries([...new Map(entries)].filter(([, amount]) => settings.profile.defects || amount !== null));
  const requests = collect([
    ...RESOURCE_NAMES.map((name): [string, Resources[string]] => [name, defaults.get(name) ?? null]),
    ...(own?.requests ?? []),
  ]);
  const limits = collect([
    ...Object.entries(requests).filter(([name]) => RESOURCE_NAMES.includes(name)),
    ...(own?.limits ?? []),
  ]);
  return { requests, limits };
}

function readinessScript({ keys, settings: { keys: system } }: InstanceConfig): string[] | undefined {
  const {
    check_haproxy: haproxy = system.enable_nerve_readiness_check,
    check_envoy: envoy = system.enable_envoy_readiness_check,
  } = keys.bounce_health_params;
  if (envoy) return haproxy ? system.envoy_nerve_readiness_check_script : system.envoy_readiness_check_script;
  return haproxy ? system.nerve_readiness_check_script : undefined;
}

function readinessProbe(config: InstanceConfig): V1Probe | undefined {
  const { keys, mesh, settings } = config;
  const script = readinessScript(config);
  if (!script) return undefined;
  const delay = settings.keys.hacheck_match_initial_delay ? keys.healthcheck_grace_period_seconds : PROBE_SECONDS;
  const prefix = settings.keys.readiness_check_prefix_template.map((item, index) => {
    const filled = fillTemplate(item, { initial_delay: pythonText(delay), period_seconds: String(PROBE_SECONDS) });
    if (filled !== undefined) return filled;
    const fix = 'Use only {initial_delay} and {period_seconds}, and double any other brace.';
    throw keyError(settings, ['readiness_check_prefix_template', index], 'has an unknown placeholder', fix);
  });
  return {
    exec: { command: [...prefix, ...script, String(keys.container_port), ...mesh.registrations] },
    initialDelaySeconds: delay ?? undefined,
    periodSeconds: PROBE_SECONDS,
  };
}
