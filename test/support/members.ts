// No config format makes members that are written by server-side apply, so these tests add them to bundles by hand.

import type { KubeObject } from '../../src/format/bundle.js';
import { bundlesIn } from '../../src/format/render.js';
import type { KubeClient } from '../../src/kube/client.js';
import { answerQuestions, type Pass, planningOf } from '../../src/reconcile/pass.js';
import type { PlanInput } from '../../src/reconcile/plan/context.js';
import { EvidenceReader } from '../../src/reconcile/read/evidence.js';
import { readForPass } from '../../src/reconcile/read/reading.js';
import { runEngine } from '../../src/reconcile/reconcile.js';
import { SYSTEM_CLOCK } from '../../src/timing.js';
import type { Json } from './api.js';
import { FLINK } from './resources.js';

/** The members to add, by instance id. */
export type Members = Record<string, KubeObject[]>;

export function ingress(name: string, spec: object = {}): Json {
  const defaultBackend = { service: { name, port: { number: 80 } } };
  return { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', metadata: { name }, spec: { defaultBackend, ...spec } };
}

export function configMap(name: string, data: object = { level: 'info' }): Json {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data };
}

export function flink(name: string, spec: object = { jobs: 1 }): Json {
  return { ...FLINK, metadata: { name }, spec };
}

/** Cluster-scoped. */
export function priorityClass(name: string, fields: object = {}): Json {
  return { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name }, value: 1, ...fields };
}

export function withMembers(input: PlanInput, members: Members): PlanInput {
  const services = input.services?.map((service) => ({
    ...service,
    instances: service.instances.map((instance) => {
      if (instance.status !== 'ok') return instance;
      const { bundle, id } = instance;
      return { ...instance, bundle: { ...bundle, members: [...bundle.members, ...(members[id] ?? [])] } };
    }),
  }));
  return { ...input, services };
}

/** Reads and plans as `planPass` does, with the members added before their kinds are listed. */
export async function planWithMembers(client: KubeClient, options: Json, members: Members): Promise<Pass> {
  const { sources, reader, input: rendered } = await readForPass(client, options);
  const input = withMembers(rendered, members);
  await reader.listMembers(bundlesIn(input.services ?? []), []);
  const evidence = new EvidenceReader(client, SYSTEM_CLOCK);
  return answerQuestions(client, planningOf({ sources, reader, input }, evidence.evidence), evidence, options);
}

/** Carries out a pass, and gives its report. */
export function applyPass(client: KubeClient, pass: Pass): Promise<Json> {
  return runEngine(
    client,
    {},
    async () => pass,
    () => {},
  );
}
