import { APPLIED_HASH, READY_WHEN } from '../../format/label-keys.js';
import { ApiError, ignoreForbidden } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { LiveObject } from '../../kube/live.js';
import { parseLive } from '../../kube/live.js';
import { hasEnded, listPods } from '../../kube/pods.js';
import { describeRef, groupKind } from '../../kube/resources.js';
import { selectorText } from '../../kube/selector.js';
import { healthOf } from '../../wrappers/health.js';
import { keepsPods } from '../../wrappers/kinds.js';
import { wrapWorkload } from '../../wrappers/wrap.js';
import type { HealthQuestion, Verdict } from '../plan/evidence.js';
import { diagnosePod, explainPod } from './diagnose.js';
import type { Inspector } from './inspect.js';
import { troubleOf } from './pod-trouble.js';

/** How an object of the manifests stands. A Deployment or a StatefulSet is judged like an instance. */
export async function inspectObject(
  client: KubeClient,
  inspector: Inspector,
  { object, limit }: HealthQuestion,
  now: number,
): Promise<Verdict> {
  const name = describeRef(object);
  const failed = (...cause: string[]): Verdict => ({ state: 'failed', cause, mayRollBack: false });
  const unfinished = (why: string): Verdict =>
    limit === 'none' ? { state: 'rolling', why: `${name}: ${why}.` } : failed(`${name}: ${why}.`);
  const item = await client
    .get(object)
    .catch((error: unknown) => (error instanceof ApiError ? error : Promise.reject(error)));
  if (item instanceof ApiError) return unfinished(item.problem);
  // A Job may remove itself when it ends.
  if (item === undefined) return object.type.kind === 'Job' ? { state: 'complete' } : unfinished('it does not exist');
  const live = parseLive(object.type, item);
  if (live.annotations[APPLIED_HASH] !== object.hash) return unfinished('it does not have this version');

  const { state, reason = '' } = healthOf(live);
  const workload = keepsPods(live.type) && state !== 'terminating' ? wrapWorkload(live.type, item) : undefined;
  if (workload) {
    const verdict = await inspector.inspect(client, { about: 'rollout', workload, limit }, now);
    if (verdict.state === 'failed') return failed(`${name}: ${verdict.cause[0]}`, ...verdict.cause.slice(1));
    if (verdict.state === 'rolling')
      return { state: 'rolling', why: `${name}: ${verdict.why ?? `${reason || 'old pods are stopping'}.`}` };
  }
  if (state === 'healthy' || (workload && !(READY_WHEN in live.annotations))) return { state: 'complete' };
  const hopeless = await hopelessPod(client, live, now).catch(ignoreForbidden);
  if (hopeless) return failed(`${name}: ${hopeless[0]}`, ...hopeless.slice(1));
  return state === 'failed' ? failed(`${name}: ${reason}.`) : unfinished(reason);
}

/** An account of a pod of a DaemonSet's or a Job's present template that will never start as it is. */
async function hopelessPod(client: KubeClient, live: LiveObject, now: number): Promise<string[] | undefined> {
  if (!/^(DaemonSet\.apps|Job\.batch)$/.test(groupKind(live.type))) return undefined;
  const generation = live.annotations['deprecated.daemonset.template.generation'];
  const pods = await listPods(client, { namespace: live.namespace, labelSelector: selectorText(live.spec.selector) });
  const pod = pods.find(
    (each) =>
      each.metadata.ownerReferences[0]?.uid === live.uid &&
      each.metadata.labels['pod-template-generation'] === generation &&
      !hasEnded(each) &&
      troubleOf(each, [], now),
  );
  const trouble = pod && (await diagnosePod(client, pod, now));
  return pod && trouble?.isFatal ? [...(await explainPod(client, pod, trouble.container)), trouble.outlook] : undefined;
}
