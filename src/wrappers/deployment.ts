import type { Workload } from '../format/objects.js';
import type { Difference } from './compare.js';
import { WorkloadWrapper } from './workload.js';

export class DeploymentWrapper extends WorkloadWrapper {
  protected settingsOf({
    spec: { strategy, minReadySeconds, revisionHistoryLimit },
  }: Workload): Record<string, unknown> {
    return { strategy, minReadySeconds, revisionHistoryLimit };
  }

  /** Only the selector is immutable, and an instance's never changes. */
  immutableChanges(): Difference[] {
    return [];
  }
}
