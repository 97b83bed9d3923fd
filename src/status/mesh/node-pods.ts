import * as z from 'zod';
import { UserError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { listPods, type Pod, parsePod } from '../../kube/pods.js';
import { refTo } from '../../kube/resources.js';
import { jsonOf } from '../../values.js';
import { OperationFailed } from '../failure.js';
import { download } from './download.js';

const PodList = z.object({ kind: z.literal('PodList'), items: z.array(z.unknown()).nullish() });

export async function podsOnNode(client: KubeClient, node: string): Promise<Pod[]> {
  const pods = await listPods(client, { fieldSelector: `spec.nodeName=${node}` });
  // An empty list for a mistyped name would have nerve withdraw every pod.
  if (pods.length === 0 && (await client.get(refTo('Node', undefined, node))) === undefined) {
    throw new OperationFailed(`There is no Node ${node}`, '"kubectl get nodes" has their names.');
  }
  return pods;
}

export async function podsOfKubelet(url: URL, timeoutMs: number): Promise<Pod[]> {
  try {
    return (await download(url, timeoutMs, itemsOf)).map(parsePod);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const fix = 'Check that --kubelet-url names its read-only port and /pods, or use --node.';
    throw new UserError(`Could not list the kubelet's pods: ${error.problem}`, fix);
  }
}

function itemsOf(body: string): unknown[] {
  const list = PodList.safeParse(jsonOf(body));
  if (!list.success) throw new UserError('did not answer with a PodList');
  return list.data.items ?? [];
}
