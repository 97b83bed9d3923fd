// Pods, as the stand-in kubelet reads and writes them. No code is shared with src/kube, which the tests judge.
import https from 'node:https';
import { createInterface } from 'node:readline';
import * as z from 'zod';
import { callApi, ignoreNotFound } from '../../test/support/api.js';
import type { Access } from './control-plane.js';

// Loose, since a fate may depend on any field.
const Pod = z.looseObject({
  metadata: z.looseObject({
    name: z.string(),
    namespace: z.string(),
    uid: z.string(),
    deletionTimestamp: z.string().optional(),
  }),
  spec: z.looseObject({
    restartPolicy: z.string(),
    nodeName: z.string().optional(),
    containers: z.array(z.looseObject({ name: z.string(), image: z.string() })),
  }),
  status: z.looseObject({ phase: z.string() }),
});
export type Pod = z.infer<typeof Pod>;

const PodList = z.object({ items: z.array(Pod) });
const PodEvent = z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED']), object: Pod });

export function isOfJob(pod: Pod): boolean {
  return pod.spec.restartPolicy !== 'Always';
}

export async function listPods(access: Access, labelSelector: string): Promise<Pod[]> {
  return PodList.parse(await callApi(access, 'GET', `/api/v1/pods?${new URLSearchParams({ labelSelector })}`)).items;
}

/** Keeps `pods` current, by uid. Ends quietly when the watch does, for whatever reason. */
export function watchPods(
  { server, ca, token }: Access,
  labelSelector: string,
  pods: Map<string, Pod>,
  signal: AbortSignal,
): Promise<void> {
  // From version 0, a watch begins with an ADDED for each pod that there is.
  const url = `${server}/api/v1/pods?${new URLSearchParams({ labelSelector, watch: 'true', resourceVersion: '0' })}`;
  const options = { ca, agent: false, headers: { authorization: `Bearer ${token}` }, signal };
  return new Promise((resolve) => {
    const request = https.get(url, options, (input) => {
      if (input.statusCode !== 200) return void input.resume();
      const lines = createInterface({ input }).on('error', () => {});
      lines.on('line', (line) => {
        const { data } = PodEvent.safeParse(JSON.parse(line));
        if (data?.type === 'DELETED') pods.delete(data.object.metadata.uid);
        else if (data) pods.set(data.object.metadata.uid, data.object);
      });
    });
    request.on('error', () => {}).on('close', resolve);
  });
}

export function patchStatus(access: Access, pod: Pod, status: object): Promise<void> {
  return write(access, pod, 'PATCH', '/status', { metadata: { uid: pod.metadata.uid }, status });
}

export function bind(access: Access, pod: Pod, node: string): Promise<void> {
  const { name, uid } = pod.metadata;
  return write(access, pod, 'POST', '/binding', { metadata: { name, uid }, target: { kind: 'Node', name: node } });
}

/** A deleted pod that is on a node stays until its kubelet says that it has stopped. */
export function finishDeletion(access: Access, pod: Pod): Promise<void> {
  return write(access, pod, 'DELETE', '', { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } });
}

/** A pod that has gone meanwhile is no error, nor is one that another has replaced under the same name. */
async function write(access: Access, pod: Pod, method: string, subresource: string, body: object): Promise<void> {
  const { namespace, name, uid } = pod.metadata;
  const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
  try {
    await callApi(access, method, path + subresource, body);
  } catch (error) {
    const current = Pod.optional().parse(await callApi(access, 'GET', path).catch(ignoreNotFound));
    if (current?.metadata.uid === uid) throw error;
  }
}
