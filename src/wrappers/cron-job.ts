import type { Difference } from '../diff/compare.js';
import { CRON_JOB_SHAPE } from '../diff/kind-shapes.js';
import { at } from '../values.js';
import { annotationOperations } from './annotations.js';
import { FIELDS, ownedFieldsOf } from './owned-fields.js';
import type { Update } from './update.js';
import { NO_UPDATE, specOperations } from './update.js';
import { WorkloadWrapper } from './workload.js';

/** A CronJob has no replicas and no rollout. Its next run simply uses the new template. */
export class CronJobWrapper extends WorkloadWrapper {
  protected readonly shape = CRON_JOB_SHAPE;

  override get replicas(): number {
    return 0;
  }

  override get isObserved(): boolean {
    return true;
  }

  get rolloutControl(): undefined {
    return undefined;
  }

  get isSuspended(): boolean {
    return this.live.spec.suspend === true;
  }

  /** Stops or starts the CronJob, and leaves its template as it is. */
  suspendLike(desired: object): Update {
    const suspend = at(desired, 'spec', 'suspend');
    if (!this.convention.listsFields || suspend === this.live.spec.suspend) return NO_UPDATE;
    const owned = ownedFieldsOf(this.live);
    // Someone else may have suspended it.
    if (suspend === undefined && !owned.spec.includes('suspend')) return NO_UPDATE;
    const listed = JSON.stringify({ ...owned, spec: [...new Set([...owned.spec, 'suspend'])] });
    const operations = [
      ...specOperations(this.shape, this.live.spec, { suspend }),
      ...annotationOperations(this.live, { [FIELDS]: listed }),
    ];
    if (operations.length === 0) return NO_UPDATE;
    const edit = { ref: this.ref, before: { spec: { suspend: this.live.spec.suspend } }, after: { spec: { suspend } } };
    return { writes: [this.guardedPatch(operations)], edits: [edit] };
  }

  async currentRevision(): Promise<undefined> {
    return undefined;
  }

  protected settingsOf(): Record<string, unknown> {
    return {};
  }

  immutableChanges(): Difference[] {
    return [];
  }
}
