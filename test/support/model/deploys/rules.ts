// What must hold after every write of a deploy. It is judged from the stored objects and from what people have asked.
import { expect } from 'vitest';
import type { Json } from '../../api.js';
import type { Write, WriteRule } from '../journal.js';
import { idOf, isWorkload, keyOf, type Snapshot, shaOf, variableOf } from '../live.js';
import { endsEachRevisionOnce, historiesIn, historyIn, newsIn } from '../revisions.js';
import { instanceOf, serviceOf } from '../tree.js';
import { imageIn } from './pods.js';
import { isBad, type Repository, SERVICES } from './repository.js';

/** An image that an instance has gone back from. */
interface Rejection {
  readonly id: string;
  readonly image: string;
  /** If it failed, the service's own config then. Another may mend it. */
  readonly failedAtLevel: number | undefined;
  /** Its service was released, or a run has seen the tree move on to another image. */
  isLifted: boolean;
}

const levelOf = (workload: Json) => Number(variableOf(workload, 'LEVEL').value);
const isNewTemplate = ({ before, after }: Write) => after && isWorkload(after) && shaOf(before) !== shaOf(after);
export const workloadOf = (cluster: Snapshot, id: string): Json =>
  cluster.get(`Deployment ${serviceOf(id)}/${id.replace('.', '-')}`);

export class Referee {
  /** Whether the run at hand has `--rollback`. A rollout that it begins keeps that, whichever run judges it. */
  hasRollbackFlag = false;
  private rejections: Rejection[] = [];
  private readonly migrated = new Set<string>();
  /** The services that have been in a run with `--rollback` since they were last settled. */
  private readonly flagged = new Set<string>();
  /** By service, the number of the latest commit that has written a pod template. */
  private readonly deployedBy = new Map<string, number>();

  constructor(
    private readonly repository: Repository,
    private readonly story: string[],
    private readonly count: (what: string) => void,
  ) {}

  readonly rules: WriteRule[] = [
    (write) => this.tell(write),
    endsEachRevisionOnce,
    (write) => this.callsOnlyWhatWorksHealthy(write),
    (write) => this.goesBackOnlyIfAsked(write),
    (write) => this.noteRejections(write),
    (write) => this.keepsRejectedImagesOut(write),
    (write) => this.deploysOnlyTheCheckout(write),
    (write) => this.migratesFirst(write),
  ];

  released(service: string): void {
    for (const each of this.rejections) if (serviceOf(each.id) === service) each.isLifted = true;
  }

  /** Someone has named a revision with `rollback --to`. */
  askedFor(service: string, { instances }: Json): void {
    this.rejections = this.rejections.filter(
      ({ id, image }) => serviceOf(id) !== service || instances[instanceOf(id)]?.image !== image,
    );
  }

  /** A run has read the checkout, and its writes have been checked. */
  afterRun(cluster: Snapshot): void {
    const { number, services } = this.repository.checkout;
    for (const each of this.rejections) {
      const service = serviceOf(each.id);
      const isOlder = number < (this.deployedBy.get(service) ?? 0);
      if (services[service].image !== each.image) each.isLifted ||= !isOlder;
      else if (!isOlder && !this.isAskedFor(each)) this.count('kept out: a rejected image');
    }
    this.rejections = this.rejections.filter(
      (each) => !(this.isAskedFor(each) && imageIn(workloadOf(cluster, each.id)) === each.image),
    );
    if (this.hasRollbackFlag) for (const service of SERVICES) this.flagged.add(service);
    for (const { service, rollouts } of historiesIn(cluster))
      if (Object.keys(rollouts).length === 0) this.flagged.delete(service);
  }

  private isAskedFor({ id, image, isLifted, failedAtLevel }: Rejection): boolean {
    const wanted = this.repository.checkout.services[serviceOf(id)];
    return wanted.image === image && (isLifted || (failedAtLevel !== undefined && failedAtLevel !== wanted.level));
  }

  private tell(write: Write): void {
    const { before, after } = write;
    const say = (text: string) => this.story.push(`    ${text}`);
    if (isNewTemplate(write) || (after?.kind === 'Job' && !before)) say(`${keyOf(after)}: ${imageIn(after)}`);
    const { begun, ended } = newsIn(write);
    for (const { revision, kind, by, instances } of begun) {
      const images = Object.values<Json>(instances).map(({ image }) => image?.split(':')[1]);
      say(`${after.data.service} ${revision} begins: ${kind} by ${by}, ${images}`);
    }
    for (const { revision, outcome, cause = '' } of ended) {
      say(`${after.data.service} ${revision} is ${outcome} ${cause.replaceAll('\n', ' ')}`);
      this.count(`outcome: ${outcome}`);
      if (/did not roll out in/.test(cause)) this.count('failure: out of time');
      if (/CrashLoopBackOff/.test(cause)) this.count('failure: a crash loop');
    }
  }

  private callsOnlyWhatWorksHealthy(write: Write): void {
    for (const { revision, instances } of newsIn(write).ended.filter(({ outcome }) => outcome === 'healthy')) {
      const bad = Object.values<Json>(instances).filter(({ image }) => isBad(image));
      expect(bad, `${write.after.data.service} ${revision} is called healthy`).toEqual([]);
    }
  }

  private goesBackOnlyIfAsked(write: Write): void {
    for (const { revision } of newsIn(write).begun.filter(({ kind, by }) => kind === 'rollback' && by === 'aldente')) {
      const { service } = write.after.data;
      const byConfig = this.repository.checkout.services[service].onFailure === 'rollback';
      const isAsked = byConfig || this.hasRollbackFlag || this.flagged.has(service);
      expect(isAsked, `${service} ${revision} is a rollback that nobody has asked for`).toBe(true);
      this.count(`went back: by ${byConfig ? 'on_failure' : '--rollback'}`);
    }
  }

  private noteRejections(write: Write): void {
    for (const { rollback, by, instances } of newsIn(write).begun.filter(({ kind }) => kind === 'rollback')) {
      const { service, revisions } = historyIn(write.after);
      const left = revisions.find(({ revision }) => revision === rollback.from);
      if (by !== 'aldente') this.count('went back: by hand');
      for (const [name, { image }] of Object.entries<Json>(left.instances)) {
        if (instances[name].image === image) continue;
        const id = `${service}.${name}`;
        const workload = workloadOf(write.cluster, id);
        const failedAtLevel = by === 'aldente' ? levelOf(workload) : undefined;
        this.rejections.push({ id, image, failedAtLevel, isLifted: false });
      }
    }
  }

  private keepsRejectedImagesOut(write: Write): void {
    const { before, after } = write;
    if (!isNewTemplate(write) || imageIn(before) === imageIn(after)) return;
    const own = this.rejections.filter(({ id, image }) => id === idOf(after) && image === imageIn(after));
    for (const rejection of own) {
      expect(this.isAskedFor(rejection), `${imageIn(after)} came back to ${idOf(after)} unasked`).toBe(true);
      this.count('came back: a rejected image that was asked for');
    }
    this.rejections = this.rejections.filter((each) => !own.includes(each));
  }

  /** A template is that of a rollback which is on record, or else that of a checkout which is not an older one. */
  private deploysOnlyTheCheckout(write: Write): void {
    if (!isNewTemplate(write) || isPinned(write)) return;
    const { after } = write;
    const { number, services, shared } = this.repository.checkout;
    const service = serviceOf(idOf(after));
    const { image, level } = services[service];
    const found = [imageIn(after), levelOf(after), Number(variableOf(after, 'SHARED').value)];
    expect(found, `the template of ${idOf(after)}`).toEqual([image, level, shared]);
    const latest = this.deployedBy.get(service) ?? 0;
    expect(number, `an older checkout has changed ${idOf(after)}`).toBeGreaterThanOrEqual(latest);
    this.deployedBy.set(service, number);
  }

  private migratesFirst(write: Write): void {
    const { before, after } = write;
    if (after?.kind === 'Job') {
      const { image } = this.repository.checkout.services[after.metadata.namespace];
      if (!before) expect(imageIn(after), 'a migration of another image than the checkout has').toBe(image);
      if (after.status.succeeded) this.migrated.add(imageIn(after));
      if (after.status.conditions) this.count(`migration: ${after.status.succeeded ? 'passed' : 'failed'}`);
    }
    if (!isNewTemplate(write) || instanceOf(idOf(after)) !== 'web') return;
    if (this.repository.checkout.services[serviceOf(idOf(after))].migrates)
      expect([...this.migrated], `${idOf(after)} went out before its migration had passed`).toContain(imageIn(after));
  }
}

function isPinned({ after, cluster }: Write): boolean {
  const id = idOf(after);
  const history = historiesIn(cluster).find(({ service }) => service === serviceOf(id));
  return history?.pins[instanceOf(id)]?.version.sha === shaOf(after);
}
