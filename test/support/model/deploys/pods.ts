// A stand-in for what runs pods: it ends Jobs, gives workloads their status, and makes a pod for an image that crashes.
import { setTimeout as sleep } from 'node:timers/promises';
import { CRASH_LOOP, podStatus } from '../../../../tools/cluster/fate.js';
import { ignoreNotFound, type Json } from '../../api.js';
import { collectionPath } from '../../deploy.js';
import { Controllers } from '../controllers.js';
import type { Journal } from '../journal.js';
import { containerOf, isObserved, isRolledOut, isWorkload, keyOf, type Live, pathTo } from '../live.js';
import { fateOf, isBad, SERVICES } from './repository.js';

const TICK_MS = 25;
const HASH = 'crashing';

export const imageIn = (workload: Json): string => workload && containerOf(workload).image;

export class Pods {
  private readonly controllers: Controllers;
  /** By a workload's key, the paths of its crashing pod and of that pod's ReplicaSet. */
  private readonly crashing = new Map<string, string[]>();

  constructor(
    private readonly live: Live,
    private readonly journal: Journal,
  ) {
    this.controllers = new Controllers(live, (workload) => !isBad(imageIn(workload)));
  }

  /** Removes what `Live.clear` doesn't know of. */
  static async clear(live: Live): Promise<void> {
    const paths = SERVICES.flatMap((name) => ['jobs', 'replicasets', 'pods'].map((each) => collectionPath(each, name)));
    await Promise.all(paths.map((path) => live.api('DELETE', `${path}?propagationPolicy=Background`)));
  }

  /** Those of the journal's objects that await their status. */
  get due(): Json[] {
    return [...this.journal.latest.values()].filter((object) => {
      if (object.kind === 'Job') return !object.status.conditions;
      return isWorkload(object) && !(isBad(imageIn(object)) ? isObserved(object) : isRolledOut(object));
    });
  }

  async step(): Promise<void> {
    await Promise.all(this.due.map((object) => (isWorkload(object) ? this.roll(object) : endJob(this.live, object))));
  }

  /** Takes steps for as long as `action` lasts. */
  async during<T>(action: () => Promise<T>): Promise<T> {
    let isOver = false;
    const steps = async () => {
      for (; !isOver; await sleep(TICK_MS)) await this.step();
    };
    const stop = () => {
      isOver = true;
    };
    return (await Promise.all([action().finally(stop), steps()]))[0];
  }

  private async roll(workload: Json): Promise<void> {
    for (const path of this.crashing.get(keyOf(workload)) ?? []) await this.live.api('DELETE', path);
    this.crashing.set(keyOf(workload), fateOf(imageIn(workload)) === 'crashes' ? await this.crash(workload) : []);
    await this.controllers.report(new Map([[keyOf(workload), workload]]), true);
  }

  private async crash(workload: Json): Promise<string[]> {
    const { namespace } = workload.metadata;
    const { selector, template } = workload.spec;
    const labels = { ...template.metadata.labels, 'pod-template-hash': HASH };
    const create = (plural: string, { kind, metadata: { name, uid } }: Json, spec: object) => {
      const ownerReferences = [{ apiVersion: 'apps/v1', kind, name, uid, controller: true }];
      const metadata = { name: `${name}-${HASH}`, labels, ownerReferences };
      return this.live.api('POST', collectionPath(plural, namespace), { metadata, spec });
    };
    const accountPath = `${collectionPath('serviceaccounts', namespace)}/default`;
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default' } };
    if (!(await this.live.api('GET', accountPath).catch(ignoreNotFound)))
      await this.live.api('POST', collectionPath('serviceaccounts', namespace), account).catch(() => {});
    const set = await create('replicasets', workload, { selector, template });
    const pod = await create('pods', set, template.spec);
    const podPath = `${collectionPath('pods', namespace)}/${pod.metadata.name}`;
    await this.live.api('PATCH', `${podPath}/status`, { status: podStatus(pod, CRASH_LOOP, Date.now()) });
    return [podPath, `${collectionPath('replicasets', namespace)}/${set.metadata.name}`];
  }
}

export async function endJob(live: Live, job: Json): Promise<void> {
  const time = job.metadata.creationTimestamp;
  const conditions = (...types: string[]) => types.map((type) => ({ type, status: 'True', lastTransitionTime: time }));
  const failsFor = 'aldente.dev/after-deploy' in job.metadata.labels ? 'fails-after-deploy' : 'cannot-migrate';
  const end =
    fateOf(imageIn(job)) === failsFor
      ? { failed: 1, conditions: conditions('FailureTarget', 'Failed') }
      : { succeeded: 1, completionTime: time, conditions: conditions('SuccessCriteriaMet', 'Complete') };
  await live.api('PATCH', `${pathTo(job)}/status`, { status: { startTime: time, ...end } }).catch(ignoreNotFound);
}
