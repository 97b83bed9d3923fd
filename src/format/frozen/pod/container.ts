import type { V1EnvVar, V1Probe, V1SecurityContext, V1VolumeMount } from '@kubernetes/client-node';
import { keyError } from '../../../config/key-problem.js';
import type { InstanceConfig } from '../../../config/paasta/instance.js';
import { add, type Numeric } from '../../../config/paasta/python.js';
import { sanitizeName } from '../../names.js';
import type { RenderedContainer, Resources } from '../objects.js';
import { serviceLifecycle } from './shutdown.js';
import { hasSidecar } from './sidecar.js';

/** Docker's default capabilities. The order is part of the config sha. */
const DROPPED_CAPABILITIES = [
  'SETPCAP',
  'MKNOD',
  'AUDIT_WRITE',
  'CHOWN',
  'NET_RAW',
  'DAC_OVERRIDE',
  'FOWNER',
  'FSETID',
  'KILL',
  'SETGID',
  'SETUID',
  'NET_BIND_SERVICE',
  'SYS_CHROOT',
  'SETFCAP',
];

export function serviceContainer(
  config: InstanceConfig,
  env: V1EnvVar[],
  volumeMounts: V1VolumeMount[],
  probe: V1Probe | undefined,
): RenderedContainer {
  const { container_port: port, prometheus_port: metricsPort } = config.keys;
  return {
    name: sanitizeName(config.instance),
    image: config.release.image,
    ...commandAndArgs(config),
    env,
    ports: (metricsPort && metricsPort !== port ? [port, metricsPort] : [port]).map((containerPort) => ({
      containerPort,
    })),
    resources: { requests: resources(config, config.keys.cpus), limits: resources(config, cpuLimit(config)) },
    securityContext: securityContext(config),
    livenessProbe: probe,
    // With a sidecar, readiness means that the mesh has taken the pod in.
    readinessProbe: hasSidecar(config) ? undefined : probe,
    lifecycle: serviceLifecycle(config),
    volumeMounts,
  };
}

function commandAndArgs(config: InstanceConfig): Pick<RenderedContainer, 'command' | 'args'> {
  const { cmd, args } = config.keys;
  if (!cmd) return { args: args === undefined ? [] : (args ?? undefined) };
  if (args) throw keyError(config, ['args'], 'cannot be used together with cmd', 'Put the arguments in cmd.');
  return { command: typeof cmd === 'string' ? ['sh', '-c', cmd] : cmd };
}

function cpuLimit({ keys, settings }: InstanceConfig): Numeric {
  const sum = add(keys.cpus, keys.cpu_burst_add);
  // 0.1 + 0.2 is a little over 0.3, which the API server would round up to 301m.
  return settings.profile.defects ? sum : Number(Number(sum).toFixed(9));
}

function resources({ keys }: InstanceConfig, cpu: Numeric): Resources {
  const amounts: Resources = { cpu, memory: `${keys.mem}Mi`, 'ephemeral-storage': `${keys.disk}Mi` };
  if (keys.gpus?.valueOf()) amounts['nvidia.com/gpu'] = keys.gpus;
  return amounts;
}

function securityContext({ keys }: InstanceConfig): V1SecurityContext {
  const added = keys.cap_add;
  return {
    capabilities: added
      ? { add: added, drop: DROPPED_CAPABILITIES.filter((name) => !added.includes(name)).sort() }
      : { drop: DROPPED_CAPABILITIES },
    privileged: keys.privileged ?? undefined,
  };
}
