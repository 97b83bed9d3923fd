// A stand-in for the workload controllers and the garbage collector. Pods get ready only when a sequence says so,
// and so a check knows exactly what was ready when a run began.

import { createInterface } from 'node:readline';
import { ignoreNotFound, type Json } from '../api.js';
import { collectionPath } from '../deploy.js';
import {
  containerOf,
  isObserved,
  isRolledOut,
  isWorkload,
  type Live,
  pathTo,
  type Snapshot,
  shaOf,
  variableOf,
} from './live.js';

const revisionOf = (workload: Json) => `${shaOf(workload)} ${containerOf(workload).image}`;

export class Controllers {
  /** By uid, the pod template that each workload's ready pods have. */
  private readonly running = new Map<string, string>();

  constructor(
    private readonly live: Live,
    private readonly canGetReady = (workload: Json) => !variableOf(workload, 'CRASH'),
  ) {}

  /** Ends each foreground delete, until the connections close. */
  async collectGarbage(): Promise<void> {
    for (const plural of ['deployments', 'statefulsets']) {
      const input = await this.live.open('GET', `${collectionPath(plural)}?watch=true&resourceVersion=0`);
      const events = createInterface({ input }).on('error', () => {});
      events.on('line', (line) => {
        const { type, object } = JSON.parse(line);
        if (type === 'DELETED' || !object.metadata.deletionTimestamp) return;
        // If this fails, the workload stays, and the sequence runs out of time.
        this.live.api('PATCH', pathTo(object), { metadata: { finalizers: null } }).catch(() => {});
      });
    }
  }

  /** Gives each workload its status, in the cluster and in the snapshot. Old pods stay until new ones are ready. */
  async report(snapshot: Snapshot, podsGetReady: boolean): Promise<void> {
    const isSettled = podsGetReady ? isRolledOut : isObserved;
    const due = [...snapshot].filter(
      ([, object]) => isWorkload(object) && this.live.ownerOf(object) !== 'a stranger' && !isSettled(object),
    );
    const updates = due.map(async ([key, workload]) => {
      const status = this.statusOf(workload, podsGetReady && this.canGetReady(workload));
      // A daemon may have deleted it meanwhile.
      const stored = await this.live.api('PATCH', `${pathTo(workload)}/status`, { status }).catch(ignoreNotFound);
      if (stored) snapshot.set(key, stored);
    });
    await Promise.all(updates);
  }

  private statusOf(workload: Json, getsReady: boolean): object {
    const { uid, generation } = workload.metadata;
    const { replicas } = workload.spec;
    if (getsReady) this.running.set(uid, revisionOf(workload));
    const isCurrent = this.running.get(uid) === revisionOf(workload);
    const keepsPods = isCurrent || workload.spec.strategy?.type !== 'Recreate';
    const ready = getsReady ? replicas : Math.min(keepsPods ? (workload.status.readyReplicas ?? 0) : 0, replicas);
    return {
      observedGeneration: generation,
      replicas: isCurrent ? replicas : replicas + ready,
      updatedReplicas: replicas,
      readyReplicas: ready,
      availableReplicas: ready,
    };
  }
}
