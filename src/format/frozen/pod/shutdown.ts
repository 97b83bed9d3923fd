// How a pod stops: it sleeps while the mesh stops sending to it, then waits for its connections to close.
import type { V1Lifecycle } from '@kubernetes/client-node';
import { keyError } from '../../../config/key-problem.js';
import type { InstanceConfig } from '../../../config/paasta/instance.js';
import { add, Float, type Numeric, pythonText } from '../../../config/paasta/python.js';
import type { Quantity } from '../../../config/schema/types.js';

const MESH_DRAIN_SECONDS = 30;
const MAX_WAIT_SECONDS = 1800;
const WAIT_SLACK_SECONDS = 300;

function drain({ keys, mesh }: InstanceConfig): Quantity | null {
  const { pre_stop_drain_seconds: seconds = mesh.joined ? MESH_DRAIN_SECONDS : 0 } = keys.lifecycle;
  return seconds;
}

function waitsForConnections({ keys, mesh }: InstanceConfig): boolean {
  const { pre_stop_wait_for_connections_to_complete: wait = mesh.joined } = keys.lifecycle;
  return Boolean(wait);
}

function badDrain(config: InstanceConfig): Error {
  const path = ['lifecycle', 'pre_stop_drain_seconds'];
  return keyError(config, path, 'in the mesh this must be a whole number', 'Write it with no quotes and no fraction.');
}

export function drainPlus(config: InstanceConfig, seconds: number): Numeric {
  const base = drain(config);
  if (base === null || typeof base === 'string') throw badDrain(config);
  return add(base, seconds);
}

export function preStop(command: string[]): V1Lifecycle {
  return { preStop: { exec: { command } } };
}

export function serviceLifecycle(config: InstanceConfig): V1Lifecycle | undefined {
  const own = config.keys.lifecycle.pre_stop_command;
  if (own) return preStop(typeof own === 'string' ? [own] : own);

  const sleep = `sleep ${pythonText(drain(config))}`;
  if (waitsForConnections(config)) {
    const port = config.keys.container_port.toString(16).toUpperCase().padStart(4, '0');
    const established = `grep '^ *[0-9]*: ........:${port} ........:.... 01 ' /proc/net/tcp`;
    return preStop(['/bin/sh', '-c', `${sleep}; while ${established}; do sleep 1; echo; done`]);
  }
  // It does nothing, and fails in an image with no shell.
  return sleep === 'sleep 0' && !config.settings.profile.defects ? undefined : preStop(['/bin/sh', '-c', sleep]);
}

export function terminationGracePeriod(config: InstanceConfig): number | undefined {
  const { keys, mesh } = config;
  const own = keys.lifecycle.termination_grace_period_seconds;
  if (own !== undefined || !mesh.joined) return own ?? undefined;

  const base = drainPlus(config, 2);
  if (base instanceof Float) throw badDrain(config);
  if (!waitsForConnections(config)) return base;
  const timeouts = [mesh.keys.timeout_server_ms, ...(mesh.keys.endpoint_timeouts?.values() ?? [])];
  const longest = timeouts.reduce<number>((most, timeout) => Math.max(most, Number(timeout)), -Infinity);
  return base + Math.ceil(Math.min(MAX_WAIT_SECONDS, longest / 1000 + WAIT_SLACK_SECONDS));
}
