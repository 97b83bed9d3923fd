import * as z from 'zod';
import { ConnectionError } from './api-error.js';
import type { KubeClient, ListQuery } from './client.js';
import { parseAnswer } from './live.js';
import { objectPath, withQuery } from './paths.js';
import { describeRef, type ObjectRef, RESOURCES, refTo } from './resources.js';

const text = z.string().optional();
const time = z.string().nullish();
const strings = z.record(z.string(), z.string());
const port = z.union([z.number(), z.string()]);

const Probe = z.object({
  initialDelaySeconds: z.number().default(0),
  periodSeconds: z.number().default(10),
  failureThreshold: z.number().default(3),
  httpGet: z.object({ scheme: z.string().default('HTTP'), host: text, port, path: z.string().default('') }).optional(),
  tcpSocket: z.object({ port }).optional(),
  exec: z.object({ command: z.array(z.string()).default([]) }).optional(),
});

const Container = z.object({
  name: z.string(),
  image: text,
  restartPolicy: text,
  livenessProbe: Probe.optional(),
  readinessProbe: Probe.optional(),
  ports: z.array(z.object({ name: text, containerPort: z.number() })).default([]),
});

/** At most one of the three is set. */
const ContainerState = z.object({
  running: z.object({ startedAt: time }).optional(),
  waiting: z.object({ reason: text, message: text }).optional(),
  terminated: z
    .object({
      exitCode: z.number().default(0),
      signal: z.number().optional(),
      reason: text,
      message: text,
      startedAt: time,
      finishedAt: time,
    })
    .optional(),
});

const ContainerStatus = z.object({
  name: z.string(),
  image: z.string().default(''),
  ready: z.boolean().default(false),
  started: z.boolean().optional(),
  restartCount: z.number().default(0),
  state: ContainerState.default({}),
  lastState: ContainerState.default({}),
});

const Condition = z.object({
  type: z.string(),
  status: z.string(),
  reason: text,
  message: text,
  lastTransitionTime: time,
});

const Pod = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    uid: z.string().default(''),
    resourceVersion: z.string().default(''),
    creationTimestamp: time,
    deletionTimestamp: text,
    labels: strings.default({}),
    annotations: strings.default({}),
    ownerReferences: z.array(z.object({ kind: z.string(), name: z.string(), uid: text })).default([]),
  }),
  spec: z
    .object({
      nodeName: text,
      containers: z.array(Container).default([]),
      initContainers: z.array(Container).default([]),
    })
    .prefault({}),
  status: z
    .object({
      phase: text,
      reason: text,
      message: text,
      podIP: text,
      hostIP: text,
      startTime: time,
      conditions: z.array(Condition).default([]),
      containerStatuses: z.array(ContainerStatus).default([]),
      initContainerStatuses: z.array(ContainerStatus).default([]),
    })
    .prefault({}),
});

/** A `Pod` has only what status and diagnosis need. That leaves out `env`, which may hold secrets. */
export type Pod = z.infer<typeof Pod>;
export type Container = z.infer<typeof Container>;
export type ContainerState = z.infer<typeof ContainerState>;
export type ContainerStatus = z.infer<typeof ContainerStatus>;
export type PodCondition = z.infer<typeof Condition>;

const LONGEST_LOG_BYTES = 256 * 1024;

export function parsePod(item: unknown): Pod {
  return parseAnswer(Pod, item, RESOURCES.Pod);
}

export function podRef({ metadata }: Pod): ObjectRef {
  return refTo('Pod', metadata.namespace, metadata.name);
}

export function conditionOf(pod: Pod, type: string): PodCondition | undefined {
  return pod.status.conditions.find((condition) => condition.type === type);
}

export function hasCondition(pod: Pod, type: string): boolean {
  return conditionOf(pod, type)?.status === 'True';
}

export async function listPods(
  client: KubeClient,
  query: Pick<ListQuery, 'namespace' | 'labelSelector' | 'fieldSelector'>,
): Promise<Pod[]> {
  return (await client.list(RESOURCES.Pod, query, parsePod)).items;
}

/** The last lines that a container wrote, or with `previous` that its run before did. */
export async function logTail(
  client: KubeClient,
  pod: Pod,
  container: string,
  { lines, previous }: { readonly lines: number; readonly previous?: boolean | undefined },
): Promise<string[]> {
  // The server's own limitBytes would keep the start of the tail, and it is the end that says why.
  const parameters = { container, tailLines: String(lines), previous: previous ? 'true' : undefined };
  const log = await client.getText(podRef(pod), 'log', { parameters, lastBytes: LONGEST_LOG_BYTES });
  return log === ''
    ? []
    : log
        .replace(/\r?\n$/, '')
        .split(/\r?\n/)
        .slice(-lines);
}

/** A container's log from its start, until it ends or the connection does. */
export function followLog(
  client: KubeClient,
  pod: Pod,
  container: string,
  signal: AbortSignal,
): AsyncGenerator<string> {
  return logLines(client, pod, { container, follow: 'true' }, 'follow', signal);
}

export interface LogQuery {
  readonly follow?: boolean | undefined;
  readonly previous?: boolean | undefined;
  /** The time is in milliseconds. The API server takes whole seconds. */
  readonly since?: number | undefined;
  readonly tail?: number | undefined;
}

/** A container's log, with the time before each line. It throws if the connection breaks before the end. */
export async function* timedLog(
  client: KubeClient,
  pod: Pod,
  container: string,
  { follow, previous, since, tail }: LogQuery,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const parameters = {
    timestamps: 'true',
    follow: follow ? 'true' : undefined,
    previous: previous ? 'true' : undefined,
    sinceTime: since === undefined ? undefined : `${new Date(since).toISOString().slice(0, 19)}Z`,
    tailLines: tail?.toString(),
  };
  const isWhole = yield* logLines(client, pod, { container, ...parameters }, 'read', signal);
  if (isWhole || signal.aborted) return;
  throw new ConnectionError(
    `The log of ${describeRef(podRef(pod))} was cut off`,
    'Check the connection, and the node.',
  );
}

function logLines(
  client: KubeClient,
  pod: Pod,
  parameters: Readonly<Record<string, string | undefined>>,
  verb: string,
  signal: AbortSignal,
): AsyncGenerator<string, boolean> {
  const path = withQuery(`${objectPath(podRef(pod))}/log`, parameters);
  const action = `${verb} the log of ${describeRef(podRef(pod))}`;
  return client.lines({ path, headers: { accept: 'application/json, */*' }, resource: 'pods/log', action }, signal);
}

/** A pod that has ended takes up no room, and is nobody's replica. */
export function hasEnded({ status }: Pod): boolean {
  return status.phase === 'Failed' || status.phase === 'Succeeded';
}

/** Init containers come first. */
export function allContainers({ status }: Pod): ContainerStatus[] {
  return [...status.initContainerStatuses, ...status.containerStatuses];
}
