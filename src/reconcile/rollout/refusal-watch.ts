// Decides whether it is of any use to wait for a controller whose pods are refused.
import { identityOf } from '../../format/identity.js';
import { parseQuantity } from '../../format/quantity.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCondition, hasEnded, listPods, type Pod } from '../../kube/pods.js';
import { describeSpan, groupBy } from '../../values.js';
import { natureOfRefusal, PATIENCE_MS } from './error-nature.js';
import type { PodRefusal } from './refusal.js';

export interface RefusalVerdict {
  readonly isFatal: boolean;
  /** The controller's reason, and then what ends it. */
  readonly lines: readonly string[];
}

/** The quota's controller needs a moment to give back what a pod had used. */
const QUOTA_LAG_MS = 5000;
const EXCEEDED_QUOTA = /exceeded quota: \S+, requested: (\S+), used: \S+, limited: ([^\s\]]+)/;

/**
 * Follows the refusals of one controller. What it last said may be about a cause that has been mended, so a refusal is
 * fatal once it has happened again, or has stood for a while. A controller's events are rationed, and may stop.
 */
export class RefusalWatch {
  /** Since when no pod has been seen on its way out. */
  private quietSince: number | undefined;
  private hasExpectedRoom = false;

  constructor(private firstSeen?: number | undefined) {}

  /** Lists the namespace's pods if the judgement depends on them. */
  async look(
    client: KubeClient,
    namespace: string | undefined,
    refusal: PodRefusal | undefined,
    now: number,
    isRolling = false,
  ): Promise<RefusalVerdict | undefined> {
    const pods = refusal && lacksRoom(refusal) && !isRolling ? await listPods(client, { namespace }) : [];
    return this.judge(refusal, isRolling || mayFreeRoom(pods), now);
  }

  /** `expectsRoom` says that pods of the namespace are on their way out. */
  judge(refusal: PodRefusal | undefined, expectsRoom: boolean, now: number): RefusalVerdict | undefined {
    this.firstSeen = refusal && (this.firstSeen ?? now);
    this.quietSince = refusal && !expectsRoom ? (this.quietSince ?? now) : undefined;
    if (!refusal || this.firstSeen === undefined) return undefined;
    const { message, time = 0 } = refusal;
    const stood = now - this.firstSeen;
    const verdict = (isFatal: boolean, outlook: string): RefusalVerdict => ({
      isFatal,
      lines: [`Its pods can't be created: ${message}`, outlook],
    });

    if (lacksRoom(refusal)) {
      this.hasExpectedRoom ||= expectsRoom;
      // Once pods have left, only the controller's next try can tell if that was enough, however late it comes.
      const isFatal =
        time > (this.quietSince ?? Infinity) + QUOTA_LAG_MS || (!this.hasExpectedRoom && stood >= PATIENCE_MS.unknown);
      return verdict(isFatal, isFatal ? QUOTA_IS_FULL : 'The wait goes on while pods that stop may free the quota.');
    }
    const nature = EXCEEDED_QUOTA.test(message) ? 'lasting' : natureOfRefusal(message);
    const patience = PATIENCE_MS[nature === 'passing' ? 'passing' : 'unknown'];
    if (nature === 'lasting' && time > this.firstSeen) return verdict(true, `Waiting doesn't mend this. ${MEND}`);
    return stood >= patience
      ? verdict(true, `The controller has got no further in ${describeSpan(stood)}. ${MEND}`)
      : verdict(false, `The controller tries again. The wait ends if this lasts for ${describeSpan(patience)}.`);
  }
}

const MEND = 'Change the config, or what refuses it, and run again.';
const QUOTA_IS_FULL =
  'No pod is stopping that would free the quota. Raise it, ask for less, or let old pods stop first with bounce_margin_factor.';

/** A quota is full, and the pod would fit if others left. No pod frees a quota on claims by stopping. */
function lacksRoom({ message }: PodRefusal): boolean {
  const [, requested, limited] = EXCEEDED_QUOTA.exec(message) ?? [];
  if (!requested || !limited || message.includes('persistentvolumeclaims "')) return false;
  const limits = amountsIn(limited);
  return [...amountsIn(requested)].every(([resource, amount]) => amount <= (limits.get(resource) ?? amount));
}

function amountsIn(list: string): Map<string, bigint> {
  const pairs = list.split(',').map((pair) => pair.split('='));
  return new Map(pairs.map(([resource = '', amount]) => [resource, parseQuantity(amount, 3) ?? 0n]));
}

/** Whether a pod is stopping, is a Job's, or is an old one that will stop once its successor is ready. */
export function mayFreeRoom(all: readonly Pod[]): boolean {
  const pods = all.filter((pod) => !hasEnded(pod));
  const ownerOf = ({ metadata }: Pod): Pod['metadata']['ownerReferences'][number] | undefined =>
    metadata.ownerReferences[0];
  if (pods.some((pod) => pod.metadata.deletionTimestamp || ownerOf(pod)?.kind === 'Job')) return true;
  return [...groupBy(pods, ({ metadata }) => identityOf(metadata.labels)?.id)].some(
    ([id, replicas]) =>
      id !== undefined &&
      new Set(replicas.map((pod) => ownerOf(pod)?.name)).size > 1 &&
      replicas.some((pod) => !hasCondition(pod, 'Ready')),
  );
}
