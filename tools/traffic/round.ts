// A round is one tool and one fate of the new pods. It plays its cases at once, on a cluster of its own.
import { isRecord, textAt } from '../../src/values.js';
import { callApi, ignoreNotFound } from '../../test/support/api.js';
import type { Fate } from '../cluster/fate.js';
import type { Pod } from '../cluster/pods.js';
import type { Case, Pods } from './cases.js';
import { type Release, renderRelease } from './release.js';
import { imageOf, type PodServers } from './rig/pod-servers.js';
import { type Reply, RequestLoop, request } from './rig/requests.js';
import { type Rig, startRig } from './rig/rig.js';
import { TOOLS, type ToolName } from './tools.js';
import { type Write, writesOf } from './writes.js';

const START_UP_MS = 2000;
/** Longer than any step of a rollout. */
const QUIET_MS = 10_000;
const ROUTING = new Map([
  ['Service', (namespace: string) => `/api/v1/namespaces/${namespace}/services`],
  ['Ingress', (namespace: string) => `/apis/networking.k8s.io/v1/namespaces/${namespace}/ingresses`],
  ['HTTPRoute', (namespace: string) => `/apis/gateway.networking.k8s.io/v1/namespaces/${namespace}/httproutes`],
]);

export interface Result {
  readonly tool: ToolName;
  readonly pods: Pods;
  readonly case: Case;
  readonly requests: number;
  readonly failures: readonly Reply[];
  /** Whether good pods came to serve alone, behind the new Services and routes. Doing nothing fails no request either. */
  readonly isUnfinished: boolean;
  readonly writes: readonly Write[];
}

export async function playRound(tool: ToolName, pods: Pods, cases: readonly Case[]): Promise<Result[]> {
  const rig = await startRig(fateOf, (pod, servers) => (isOverloaded(pod, servers, cases) ? 503 : 200));
  const { cluster, servers } = rig;
  try {
    const before = await renderRelease(cluster, cases, 'old');
    const after = await renderRelease(cluster, cases, pods);
    await setUp(rig, tool, cases, before);

    const auditOffset = (await cluster.readAuditLog(0)).length;
    const loops = cases.map((each) => ({ each, loop: new RequestLoop(each.url) }));
    const errors = await TOOLS[tool](cluster, cases, after, before);
    if (pods === 'good') for (const error of errors) console.error(error);
    const endedAtMs = Date.now();
    await rig.waitFor(() =>
      Date.now() - Math.max(endedAtMs, servers.changedAtMs) < QUIET_MS ? ['pods to settle'] : [],
    );

    const writes = writesOf(tool, await cluster.readAuditLog(auditOffset));
    const results = loops.map(async ({ each, loop }) => {
      const replies = await loop.stop();
      return {
        tool,
        pods,
        case: each,
        requests: replies.length,
        failures: replies.filter((reply) => !isServed(each, reply)),
        isUnfinished: pods === 'good' && !(await isFinished(rig, each, after)),
        writes: writes.filter(({ namespace }) => each.names.includes(namespace)),
      };
    });
    return await Promise.all(results);
  } finally {
    await rig.stop();
  }
}

/** Ends when every case is served by its old pods. */
async function setUp(rig: Rig, tool: ToolName, cases: readonly Case[], before: Release): Promise<void> {
  const { cluster, servers } = rig;
  for (const name of cases.flatMap(({ names }) => names))
    await callApi(cluster, 'POST', '/api/v1/namespaces', { metadata: { name } });
  const errors = await TOOLS[tool](cluster, cases, before, before);
  if (errors.length > 0) throw new Error(`Could not deploy the old version: ${errors.join('\n')}`);

  for (const { id, edit } of cases.filter(({ edit }) => edit.busyPods)) {
    const scale = `/apis/apps/v1/namespaces/${id}/deployments/${id}-web/scale`;
    await callApi(cluster, 'PATCH', scale, { spec: { replicas: edit.busyPods } });
  }
  await rig.waitFor(async () => {
    const isUp = async (each: Case): Promise<boolean> =>
      imagesOf(each, servers).length === (each.edit.busyPods ?? 2) && isServed(each, await request(each.url));
    const areUp = await Promise.all(cases.map(isUp));
    return cases.filter((_each, index) => !areUp[index]).map(({ id }) => id);
  });
}

function fateOf(pod: Pod): Fate {
  if (imageOf(pod).endsWith(':old')) return 'ready';
  return imageOf(pod).endsWith(':good') ? { readyAfterMs: START_UP_MS } : 'unready';
}

function imagesOf(each: Case, servers: PodServers): string[] {
  return servers.serving.map(imageOf).filter((image) => each.runs(image));
}

function isOverloaded(pod: Pod, servers: PodServers, cases: readonly Case[]): boolean {
  const busy = cases.find((each) => each.edit.busyPods && each.runs(imageOf(pod)));
  return busy !== undefined && imagesOf(busy, servers).length < (busy.edit.busyPods ?? 0) / 2;
}

function isServed(each: Case, { status, body }: Reply): boolean {
  return status === 200 && each.runs(body);
}

async function isFinished({ cluster, servers }: Rig, each: Case, after: Release): Promise<boolean> {
  for (const wanted of after.objectsOf(each)) {
    const collection = ROUTING.get(textAt(wanted, 'kind') ?? '')?.(textAt(wanted, 'metadata', 'namespace') ?? '');
    if (collection === undefined || !isRecord(wanted)) continue;
    const live = await callApi(cluster, 'GET', `${collection}/${textAt(wanted, 'metadata', 'name')}`).catch(
      ignoreNotFound,
    );
    if (!includes(live, { spec: wanted.spec }) || isHeadless(live) !== isHeadless(wanted)) return false;
  }
  const images = imagesOf(each, servers);
  return images.length > 0 && !images.includes(each.image('old'));
}

function isHeadless(object: unknown): boolean {
  return textAt(object, 'spec', 'clusterIP') === 'None';
}

/** The API server adds fields, but no items. */
function includes(live: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted))
    return Array.isArray(live) && live.length === wanted.length && wanted.every((item, at) => includes(live[at], item));
  if (!isRecord(wanted)) return live === wanted;
  return isRecord(live) && Object.entries(wanted).every(([key, value]) => includes(live[key], value));
}
