import * as z from 'zod';
import { UserError } from '../errors.js';
import { at, isRecord } from '../values.js';
import type { KubeClient } from './client.js';
import type { ObjectRef, ResourceType } from './resources.js';

// Checked but not copied: a pass parses tens of thousands of these.
const fields = z.custom<Readonly<Record<string, unknown>>>(isRecord);
const strings = z.custom<Readonly<Record<string, string>>>(
  (value) => isRecord(value) && Object.values(value).every((item) => typeof item === 'string'),
);

const Stored = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string().optional(),
    uid: z.string().default(''),
    resourceVersion: z.string().default(''),
    generation: z.number().default(0),
    creationTimestamp: z.string().nullish(),
    deletionTimestamp: z.string().optional(),
    labels: strings.default({}),
    annotations: strings.default({}),
    ownerReferences: z.array(z.object({ kind: z.string(), name: z.string(), uid: z.string() })).default([]),
  }),
  spec: fields.default({}),
  status: fields.default({}),
  data: strings.default({}),
});

/** An object in the cluster, without its `managedFields`. */
export interface LiveObject extends ObjectRef, Readonly<z.infer<typeof Stored>['metadata']> {
  readonly namespace?: string;
  readonly spec: Readonly<Record<string, unknown>>;
  readonly status: Readonly<Record<string, unknown>>;
  readonly data: Readonly<Record<string, string>>;
}

export function parseLive(type: ResourceType, item: unknown): LiveObject {
  const { metadata, spec, status, data } = parseAnswer(Stored, item, type);
  return { type, ...metadata, spec, status, data };
}

export function parseAnswer<T>(schema: z.ZodType<T>, item: unknown, type: ResourceType): T {
  const parsed = schema.safeParse(item);
  if (parsed.success) return parsed.data;
  const where = parsed.error.issues[0]?.path.join('.');
  const problem = `The API server sent a ${type.kind} (${String(at(item, 'metadata', 'name'))}) with an unexpected ${where}`;
  throw new UserError(problem, 'Check that the kubeconfig leads to a Kubernetes API server.');
}

export async function getLive(client: KubeClient, ref: ObjectRef): Promise<LiveObject | undefined> {
  const item = await client.get(ref);
  return item === undefined ? undefined : parseLive(ref.type, item);
}

export function numberAt(value: unknown, ...path: string[]): number | undefined {
  const found = at(value, ...path);
  return typeof found === 'number' ? found : undefined;
}

export function textAt(value: unknown, ...path: string[]): string | undefined {
  const found = at(value, ...path);
  return typeof found === 'string' ? found : undefined;
}

export function listAt(value: unknown, ...path: string[]): readonly unknown[] {
  const found = at(value, ...path);
  return Array.isArray(found) ? found : [];
}
