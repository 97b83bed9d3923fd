import { expect } from 'vitest';
import type { Json } from './api.js';
import { collectionPath, type World } from './deploy.js';
import { type Fate, variableOf } from './kubelet.js';

/** Pods do what their variable FATE says, and are otherwise fine. */
export const byVariable: Fate = (pod) => variableOf(pod, 'FATE') ?? 'ready';
export const CRASHING = { env: { FATE: 'CrashLoopBackOff' } };

export function fleetOf(size: number, keys: object = {}): Record<string, object> {
  return Object.fromEntries(Array.from({ length: size }, (_, index) => [`i${String(index).padStart(2, '0')}`, keys]));
}

export function isSettled({ metadata, spec, status }: Json): boolean {
  const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
  return status.observedGeneration === metadata.generation && counts.every((count) => (count ?? 0) === spec.replicas);
}

export async function deployments(world: World): Promise<Json[]> {
  return (await world.cluster.api('GET', collectionPath('deployments'))).items;
}

/** The names of the Deployments whose template sets this variable. */
export async function having(world: World, variable: string): Promise<string[]> {
  return (await deployments(world))
    .filter(({ spec }) => variableOf(spec.template, variable))
    .map(({ metadata }) => metadata.name);
}

export async function allSettle(world: World): Promise<void> {
  await expect.poll(async () => (await deployments(world)).filter((item) => !isSettled(item)).length).toBe(0);
}
