import { JOB_TYPE_LABEL, PAASTA_LABEL } from '../format/label-keys.js';
import { listAt, numberAt, textAt } from '../values.js';
import { Application } from './application.js';

export type JobState = 'Pending' | 'Running' | 'Complete' | 'Failed' | 'Terminating';

/** A one-off Job. It has no config sha and is never updated, and no pass looks at it. */
export class JobWrapper extends Application {
  get label(): string | undefined {
    return this.live.labels[JOB_TYPE_LABEL];
  }

  override get isManaged(): boolean {
    return (
      this.label !== undefined &&
      this.live.labels[PAASTA_LABEL.managed] === 'true' &&
      this.live.ownerReferences.length === 0
    );
  }

  get state(): JobState {
    if (this.isTerminating) return 'Terminating';
    if (this.condition('Complete')) return 'Complete';
    if (this.failure !== undefined) return 'Failed';
    return numberAt(this.live.status, 'ready') ? 'Running' : 'Pending';
  }

  /** The controller's word for it, such as `DeadlineExceeded`. */
  get failure(): string | undefined {
    const failed = this.condition('Failed') ?? this.condition('FailureTarget');
    return failed ? (textAt(failed, 'reason') ?? 'Failed') : undefined;
  }

  private condition(type: string): unknown {
    return listAt(this.live.status, 'conditions').find(
      (found) => textAt(found, 'type') === type && textAt(found, 'status') === 'True',
    );
  }
}

export function isUnfinished({ state }: JobWrapper): boolean {
  return state !== 'Complete' && state !== 'Failed';
}
