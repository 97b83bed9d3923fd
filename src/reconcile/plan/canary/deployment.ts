import * as z from 'zod';
import { serviceOf } from '../../../config/selector.js';
import { type KubeObject, type PrimaryBundle, templateIn } from '../../../format/bundle.js';
import { identityLabels } from '../../../format/identity.js';
import { ALDENTE_LABEL, CANARY } from '../../../format/label-keys.js';
import type { ObjectRef } from '../../../kube/resources.js';
import { jsonOf, recordAt, stringsAt, without } from '../../../values.js';
import { refOf } from '../../../wrappers/kinds.js';
import { withAppliedHash } from '../../../wrappers/members/applied.js';
import { backendsOf, splitName } from '../../../wrappers/route.js';
import { specOf } from '../../../wrappers/update.js';
import type { WorkloadWrapper } from '../../../wrappers/workload.js';
import type { PlanContext } from '../context.js';
import { labelledMembers } from '../members.js';
import { Endpoints, faceOf, routingOf } from '../traffic/routing.js';

// A canary's Deployment: as it is written, and what a live one tells.

const MARK = 'aldente.dev/canary-state';

const Mark = z.object({
  sha: z.string(),
  /** The step whose share it has, or gets as soon as its pods are ready. */
  step: z.string().optional(),
  /** Its percentage of the routes' traffic, and the Service that was split for that. */
  weight: z.number().optional(),
  service: z.string().optional(),
});
export type Mark = z.infer<typeof Mark>;

export interface LiveCanary extends Mark {
  readonly workload: WorkloadWrapper;
  readonly main: Pick<WorkloadWrapper, 'ref'>;
  /** Its real share of the traffic, from 0 to 1. */
  readonly share: number;
  /** The Services that lead to its pods, and to the old ones. */
  readonly services: { readonly new: string; readonly old: string };
}

const ENDING = '-canary';

export function canaryRef({ primary }: PrimaryBundle): ObjectRef {
  const ref = refOf(primary);
  return { ...ref, name: `${ref.name.slice(0, 253 - ENDING.length)}${ENDING}` };
}

export function canarySelector({ primary }: PrimaryBundle): Record<string, string> {
  return { ...stringsAt(primary, 'spec', 'selector', 'matchLabels'), [CANARY]: 'true' };
}

export function canaryDeployment(
  bundle: PrimaryBundle,
  replicas: number,
  mark: Mark,
  { target }: PlanContext,
): KubeObject {
  const { primary } = bundle;
  const ref = canaryRef(bundle);
  const { minReadySeconds, progressDeadlineSeconds } = specOf(primary);
  const template = recordAt(templateIn(primary));
  const podLabels = { ...stringsAt(template, 'metadata', 'labels'), [CANARY]: 'true' };
  const object = {
    apiVersion: primary.apiVersion,
    kind: primary.kind,
    metadata: {
      name: ref.name,
      labels: { ...without(primary.metadata.labels ?? {}, ALDENTE_LABEL.configSha), [CANARY]: 'true' },
      annotations: { [MARK]: JSON.stringify(mark) },
    },
    spec: {
      replicas,
      minReadySeconds,
      progressDeadlineSeconds,
      revisionHistoryLimit: 0,
      // The pods of a version that was given up go at once. The old version has room for their traffic.
      strategy: { type: 'Recreate' },
      selector: { ...recordAt(primary, 'spec', 'selector'), matchLabels: canarySelector(bundle) },
      template: { ...template, metadata: { ...recordAt(template, 'metadata'), labels: podLabels } },
    },
  };
  return withAppliedHash(object, ref, identityLabels(target, bundle));
}

export function liveCanary(id: string, context: PlanContext): LiveCanary | undefined {
  const { snapshot } = context;
  const members = labelledMembers(id, context).filter(({ deletionTimestamp }) => !deletionTimestamp);
  const [workload] = members.flatMap((live) => (CANARY in live.labels && snapshot.workload(live)) || []);
  if (!workload) return undefined;
  const mark = Mark.safeParse(jsonOf(workload.live.annotations[MARK] ?? '')).data ?? { sha: '' };
  const ref = { ...workload.ref, name: workload.ref.name.slice(0, -ENDING.length) };
  const { weight, service: split } = mark;
  if (weight !== undefined && split !== undefined) {
    const services = { new: splitName(split, 'canary'), old: splitName(split, 'stable') };
    return { ...mark, workload, main: { ref }, share: weight / 100, services };
  }
  const services = members.filter(({ type, labels }) => type.kind === 'Service' && !(CANARY in labels));
  const [face, old] = [faceOf(workload.template), snapshot.workload(ref)];
  const serving = services.filter((live) => new Endpoints([face, faceOf(old?.template)]).serves(routingOf(live), face));
  const pods = services.length === 0 || serving.length > 0 ? workload.count('readyReplicas') : 0;
  const name = serviceLeadingTo(id, context);
  const share = pods && Number((pods / (pods + (old?.count('readyReplicas') ?? 0))).toFixed(3));
  return { ...mark, workload, main: { ref }, share, services: { new: name, old: name } };
}

/** What `$service` stands for: the first of the instance's Services that has a route, or else its first. */
export function serviceLeadingTo(id: string, { tree }: PlanContext): string {
  const instance = tree.service(serviceOf(id))?.instances.find((each) => each.id === id);
  const members = instance?.status === 'ok' ? instance.bundle.members : [];
  return members.flatMap(backendsOf)[0]?.name ?? members.find(({ kind }) => kind === 'Service')?.metadata.name ?? '';
}
