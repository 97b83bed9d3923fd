import type { Bundle } from '../../format/bundle.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { JobRun } from '../plan/before-deploy.js';
import type { LiveCanary } from '../plan/canary/deployment.js';
import type { HealthQuestion, Measurement, MetricQuestion, RolloutQuestion, Verdict } from '../plan/evidence.js';
import type { PodState } from '../plan/traffic/routing.js';
import type { Commit } from './history.js';

/** All that deciding about a service's revisions depends on, besides its record. An instance goes by its own name here. */
export interface Situation {
  readonly now: number;
  /** What the tree asks for. An instance is missing if its config can't be read. */
  readonly bundles: ReadonlyMap<string, Bundle>;
  /** The run has `--rollback`. */
  readonly rollsBack: boolean;
  /** The run has waited for as long as it may, so what would be rolled back is judged as it stands. */
  readonly isOutOfTime: boolean;
  hasLeftTree(instance: string): boolean;
  isHeld(instance: string): boolean;
  /** The instance's workload that has this config sha. */
  workloadWith(instance: string, sha: string): WorkloadWrapper | undefined;
  /** The config shas of all its workloads. */
  liveShas(instance: string): string[];
  canaryOf(instance: string): LiveCanary | undefined;
  /** The name of the Service that leads to its pods, or nothing. */
  serviceOf(instance: string): string;
  afterDeployOf(instance: string, run: string): JobRun | undefined;
  signatureOf(secret: string): string | undefined;
  /** Each of these gives `undefined` until the answer has been read. */
  verdictOn(question: RolloutQuestion | HealthQuestion): Verdict | undefined;
  podsOf(workload: WorkloadWrapper): readonly PodState[] | undefined;
  measure(question: MetricQuestion): Measurement | undefined;
  isOlderThan(commit: Commit): boolean | undefined;
}
