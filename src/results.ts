// What the library returns, and what `-o json` prints. These shapes only ever gain fields.
import type { ProfileName } from './options.js';

export interface Problem {
  /** An unknown key fails `validate`, and is only a warning elsewhere. */
  readonly severity: 'error' | 'unknown-key' | 'warning';
  readonly file: string;
  readonly line?: number;
  readonly column?: number;
  /** The key that it is about, such as `lifecycle.pre_stop_command`. */
  readonly key?: string;
  readonly message: string;
  readonly fix: string;
  /** `validate` names the clusters that have the problem, if they share the file with others that don't. */
  readonly clusters?: readonly string[];
}

/** A value, and where it is written. A default has no file. */
export interface WrittenValue {
  readonly value: unknown;
  readonly file?: string | undefined;
  readonly line?: number | undefined;
  /** The preset that it is a part of. */
  readonly preset?: string | undefined;
}

export interface ExplainedValue extends WrittenValue {
  /** Such as `env.LOG_LEVEL` or `expose[0].port`. */
  readonly key: string;
  /** What is written, if `value` is that with its placeholders filled in. */
  readonly template?: unknown;
  /** The `vars` that the template uses. */
  readonly variables?: readonly (WrittenValue & { readonly name: string })[] | undefined;
  /** What weaker files say of the key, the strongest first. Only edition 2 tells. */
  readonly replaces: readonly WrittenValue[];
}

export interface Explanation {
  /** `false` if the instance has an error. Its values are then those that can still be told. */
  readonly ok: boolean;
  readonly id: string;
  readonly cluster: string;
  /** Why a pass would skip the instance. */
  readonly skipped?: string | undefined;
  readonly values: readonly ExplainedValue[];
  /** The keys that a later file has removed, by a `null` or by setting an alternative. */
  readonly removed: readonly ExplainedValue[];
  readonly problems: readonly Problem[];
}

/** The actions are listed in the order in which a pass takes them. */
export const ACTIONS = [
  'create',
  'new-code',
  'scale',
  'config-bounce',
  'related',
  'delete',
  'drift',
  'unchanged',
  'skipped',
  'held',
  'deferred',
  'blocked',
  'failed',
] as const;

export type Action = (typeof ACTIONS)[number];
/** `drift` is a change only when it is being repaired. */
export type ChangeAction = Exclude<Action, 'unchanged' | 'skipped' | 'held' | 'deferred' | 'blocked' | 'failed'>;

export interface ObjectName {
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
}

export interface WriteReport extends ObjectName {
  /** The verb is `create`, `patch` or `delete`. */
  readonly verb: string;
}

export interface FieldChange {
  readonly kind: string;
  /**
   * The field is named in words, such as `env LOG_LEVEL`. It is empty for a whole object, whose name is then the value.
   */
  readonly field: string;
  /** A side is null where there is no such field. */
  readonly before: string | null;
  readonly after: string | null;
}

/** One step of a change that takes several. */
export interface StepReport {
  readonly step: 'add' | 'migrate' | 'try' | 'roll' | 'scale' | 'switch' | 'check' | 'remove';
  readonly objects: readonly ObjectName[];
  /** What it waits for, such as `new-pods`. The instance's `reason` says more, and what ends the wait. */
  readonly waitsFor?: string | undefined;
}

/** What becomes of one object of the manifests. */
export interface ObjectReport extends ObjectName {
  readonly action: Action | 'update' | 'replace';
  readonly reason?: string | undefined;
}

export interface CheckReport {
  readonly name: string;
  /** `old-fails` is a failure that the old version has too. `refused` is a query that Prometheus won't answer. */
  readonly verdict: 'pass' | 'fail' | 'unknown' | 'old-fails' | 'refused';
  /** Absent unless the answer was one finite number. */
  readonly value?: number | undefined;
  readonly min?: number | undefined;
  readonly max?: number | undefined;
  /** Why there is no value, or what the old version's was. */
  readonly reason?: string | undefined;
  /** As it was sent. */
  readonly query: string;
  /** The values of this step so far, oldest first, and at most 20. */
  readonly values?: (number | null)[] | undefined;
}

/** How far a version with a `canary`, `checks` or `after_deploy` has come. */
export interface TrialReport {
  readonly stage: 'canary' | 'rollout' | 'checks';
  /** The canary's steps as they are written, and the present one, counted from 1. */
  readonly steps?: (number | string)[] | undefined;
  readonly step?: number | undefined;
  /** The canary's ready pods, and the share of the traffic that they really get, from 0 to 1. */
  readonly pods?: number | undefined;
  readonly share?: number | undefined;
  /** When the watch ends. Absent before it has begun, and in a `manual` step. */
  readonly endsAt?: string | undefined;
  readonly needsApproval?: boolean | undefined;
  readonly checks: CheckReport[];
  readonly afterDeploy?: 'running' | 'passed' | 'failed' | undefined;
}

export interface InstanceReport {
  /** The id is `service.instance`, or the service alone if its instance file can't be read. */
  readonly id: string;
  readonly action: Action;
  /** The change that was put off, blocked or refused. `restartsPods`, `pods` and `changes` are then about that. */
  readonly planned?: ChangeAction | undefined;
  readonly reason?: string | undefined;
  readonly object?: ObjectName | undefined;
  /** How its rollout ended, if it was waited for or has failed. */
  readonly rollout?: 'complete' | 'failed' | 'rolled-back' | undefined;
  /** The revision that this run recorded for the change, or whose rollout it judged. */
  readonly revision?: number | undefined;
  readonly trial?: TrialReport | undefined;
  readonly restartsPods: boolean;
  /** How many restart. */
  readonly pods: number;
  readonly changes: readonly FieldChange[];
  /** The hand edits of the pod template: `before` is live, and `after` is what the config says. */
  readonly drift: readonly FieldChange[];
  /** A withheld change may still have some: the scaling that goes ahead, or the note of a blocked delete. */
  readonly writes: readonly WriteReport[];
  /** Absent if the change is made in one go. */
  readonly steps?: readonly StepReport[] | undefined;
  /** Of manifests: each object that the change is about, in the order of writing. */
  readonly objects?: readonly ObjectReport[] | undefined;
  readonly problems: readonly Problem[];
  /** The API server's warnings, and other things to know that stop nothing. It is absent if there are none. */
  readonly warnings?: readonly string[] | undefined;
}

export interface BudgetReport {
  readonly limit: number;
  /** The instances that are rolling out, or are about to. */
  readonly holders: readonly string[];
}

export interface RolloutCounts {
  readonly open: number;
  readonly failed: number;
  /** Counts of instances. */
  readonly canaries: number;
  readonly awaitingApproval: number;
  readonly checksBlocked: number;
}

export interface Freeze {
  /** Absent if it is on the whole cluster. */
  readonly selector?: string | undefined;
  readonly by: string;
  readonly reason: string;
  readonly until: string;
  /** The cron line, if it comes from the settings. */
  readonly schedule?: string | undefined;
}

export interface Report {
  /** No instance failed or is blocked, and the pass ran to its end. */
  readonly ok: boolean;
  readonly cluster: string;
  readonly profile: ProfileName;
  readonly dryRun: boolean;
  readonly stopped?: string | undefined;
  readonly budget?: BudgetReport | undefined;
  /** Those that are in force. Absent if there are none. */
  readonly freezes?: readonly Freeze[] | undefined;
  /** How many services have a revision that is still rolling out, or whose rollout has failed and is not mended. */
  readonly rollouts?: RolloutCounts | undefined;
  readonly summary: Readonly<Partial<Record<Action, number>>>;
  readonly restarts: { readonly instances: number; readonly pods: number };
  readonly instances: readonly InstanceReport[];
  /** For namespaces that are in use but lack their RoleBinding or LimitRange. */
  readonly namespaceWrites: readonly WriteReport[];
  /** Warnings about whole files. */
  readonly problems: readonly Problem[];
  /**
   * Present if the run includes secrets. Its `instances` are secrets, with ids of the form `service.name@namespace`.
   */
  readonly secrets?: Report | undefined;
  /** Present if the run includes custom resources. Its `instances` are those resources. */
  readonly resources?: Report | undefined;
}

/** One instance as `render` gives it: its objects, or why there are none. */
export type Rendering = { readonly id: string; readonly problems: readonly Problem[] } & (
  | { readonly objects: readonly object[] }
  | { readonly error: string }
  | { readonly skipped: string }
);

export interface Listing<T> {
  /** The instances are sorted by id. */
  readonly instances: readonly T[];
  /** The problems of whole files. After an error here, some instances may be missing. */
  readonly problems: readonly Problem[];
}

export interface Validation {
  readonly ok: boolean;
  readonly clusters: readonly string[];
  /** How many were checked. */
  readonly instances: number;
  /** The problems are sorted by file and line. */
  readonly problems: readonly Problem[];
}

export interface ClusterReport {
  readonly cluster: string;
  /** It is about the cluster's `eks-` files. */
  readonly eks: boolean;
  /** Whether both versions of the tree have the cluster, or only one. */
  readonly presence: 'kept' | 'added' | 'removed';
  /** A removed cluster has none, since no pass runs for it. */
  readonly report?: Report | undefined;
  /** The instances of a removed cluster. Nothing deletes them. */
  readonly leftRunning?: readonly string[] | undefined;
}

export interface ClustersReport {
  /** No instance failed or is blocked in any cluster. */
  readonly ok: boolean;
  readonly restarts: Report['restarts'];
  readonly clusters: readonly ClusterReport[];
}

export interface ImageChange {
  readonly id: string;
  readonly cluster: string;
  readonly eks: boolean;
  /** An init container or a sidecar. The main container has none. */
  readonly container?: string | undefined;
  readonly before: string;
  /** It is the same as `before` if the instance had that image already. */
  readonly after: string;
  readonly file: string;
  readonly line: number;
}

export interface ImageReport {
  readonly dryRun: boolean;
  /** The files that were written, or in a dry run would be. */
  readonly files: readonly string[];
  readonly instances: readonly ImageChange[];
  /** What was selected and keeps its image, and why. */
  readonly warnings: readonly string[];
}

export interface PromotionRefusal {
  readonly id: string;
  readonly reason: string;
}

export interface PromotionReport extends ImageReport {
  /** With any refusal it is false, and nothing is written. */
  readonly ok: boolean;
  readonly from: string;
  readonly to: readonly string[];
  /** What is healthy in the source, and the revision in which it first was. */
  readonly running: readonly {
    readonly id: string;
    readonly image: string;
    readonly revision: number;
    readonly healthySince: string;
  }[];
  readonly refusals: readonly PromotionRefusal[];
}

export interface RollbackNote {
  readonly service: string;
  readonly from: number;
  readonly to: number;
  /** The number of the rollback's own revision. */
  readonly revision: number;
  /** What stays as it is. */
  readonly left: readonly string[];
}

export interface RollbackReport extends Report {
  readonly rollbacks: readonly RollbackNote[];
}

export interface RevisionSummary {
  readonly revision: number;
  readonly time: string;
  readonly by: string;
  /** The commit's sha. A tree outside git has none. */
  readonly commit: string | null;
  readonly subject?: string | undefined;
  /** The tree had changes that were not committed. */
  readonly dirty?: boolean | undefined;
  readonly outcome: 'rolling-out' | 'healthy' | 'failed' | 'rolled-back' | 'superseded';
}

export interface RevisionReport extends RevisionSummary {
  readonly service: string;
  /** `deploy`, `rollback`, or `found` for what ran before the first recorded deploy, among others. */
  readonly kind: string;
  readonly reason?: string | undefined;
  readonly rollback?: { readonly from: number; readonly to: number } | undefined;
  readonly ended?: string | undefined;
  /** Why it failed, or was rolled back. */
  readonly cause?: string | undefined;
  readonly changes: readonly { readonly id: string; readonly action: string; readonly fields: readonly string[] }[];
  /** The main image of each instance, by its id. */
  readonly images: Readonly<Record<string, string>>;
  /** Where each instance's canary and checks stand, or last stood, by its id. */
  readonly trials?: Readonly<Record<string, TrialReport>> | undefined;
  readonly approvals?: readonly Approval[] | undefined;
  /** It went out during a freeze, for its `reason`. */
  readonly ignoredFreeze?: boolean | undefined;
  /** The restarts and scalings that people made while it was rolling out. `what` is such as `scaled it to 5 for 2h`. */
  readonly byHand?: readonly Approval[] | undefined;
}

export interface RestartReport {
  readonly cluster: string;
  readonly dryRun: boolean;
  readonly restarted: readonly { readonly id: string; readonly pods: number; readonly revision?: number | undefined }[];
  /** What is selected, and has no pods to restart. */
  readonly skipped: readonly { readonly id: string; readonly reason: string }[];
}

export interface ScaleReport {
  readonly cluster: string;
  readonly dryRun: boolean;
  readonly id: string;
  readonly before: number;
  readonly replicas: number;
  readonly until: string;
  readonly revision?: number | undefined;
}

export interface Approval {
  readonly id: string;
  /** Such as `step 2`, `steps 1 to 3` or `the checks`. */
  readonly what: string;
  readonly by: string;
  readonly time: string;
}

export interface ApprovalReport {
  readonly cluster: string;
  readonly approvals: readonly Approval[];
}

export interface ChecksReport {
  /** Every check has passed. */
  readonly ok: boolean;
  readonly cluster: string;
  /** An instance is there twice while it has a canary. */
  readonly instances: readonly {
    readonly id: string;
    readonly isCanary: boolean;
    readonly checks: readonly CheckReport[];
    readonly error?: string | undefined;
  }[];
}

export interface HistoryReport {
  readonly cluster: string;
  /** Newest first. */
  readonly revisions: readonly RevisionReport[];
  /** How the one revision that was asked for differs from the revision `from`, which is null if none is kept before it. */
  readonly diff?: { readonly from: number | null; readonly instances: readonly InstanceReport[] } | undefined;
  /** Records that are damaged, missing or from a later version. */
  readonly warnings: readonly string[];
}

/** One of several clusters that are read side by side. */
export interface ClusterColumn {
  readonly cluster: string;
  /** Its kubeconfig context. */
  readonly context?: string | undefined;
  /** The other clusters to which the settings give the same context. */
  readonly sharesContextWith?: readonly string[] | undefined;
  /** Why it could not be read. */
  readonly error?: string | undefined;
}

export interface ClustersHistoryReport {
  /** Every cluster was read. */
  readonly ok: boolean;
  readonly clusters: readonly (ClusterColumn & Pick<HistoryReport, 'warnings'>)[];
  /** Newest first. */
  readonly revisions: readonly (RevisionReport & { readonly cluster: string })[];
}

/** A service in one cluster. */
export interface ServiceCell {
  /** That of the instance which most needs a look. */
  readonly health: 'problem' | 'rolling-out' | 'held' | 'pending' | 'not-deployed' | 'stopped' | 'healthy';
  readonly versions: readonly string[];
  /** Pods. */
  readonly ready: number;
  readonly wanted: number;
}

export interface ClustersStatusReport {
  /** All of every cluster was read, healthy or not. */
  readonly ok: boolean;
  readonly clusters: readonly (ClusterColumn & { readonly status?: StatusReport | undefined })[];
  /** A service has a cell for each cluster that has it and was read. */
  readonly services: readonly { readonly service: string; readonly clusters: Readonly<Record<string, ServiceCell>> }[];
}

/** What the next pass would do. */
export interface NextStep {
  readonly action: Action;
  /** The change that is put off or blocked, as a whole or in part. */
  readonly planned?: ChangeAction | undefined;
  /** The names of the fields that change. Only the image has its values. */
  readonly fields: readonly string[];
  readonly reason?: string | undefined;
  /** What it waits for, such as `budget`, `hold` or `older-commit`. */
  readonly cause?: string | undefined;
  readonly endedBy?: 'time' | 'health' | 'person' | undefined;
  /** Why the same change failed when it was last tried. */
  readonly refusal?: string | undefined;
}

export interface Health {
  readonly state: 'healthy' | 'progressing' | 'failed' | 'missing' | 'stopped';
  /** Pods. CronJobs have none, and manifests have those of their workloads. */
  readonly wanted: number;
  readonly ready: number;
  readonly updated: number;
  readonly cause?: string | undefined;
}

export interface InstanceSummary {
  readonly next: NextStep;
  readonly health: Health;
  /** The latest revision that changed the instance. */
  readonly revision?: RevisionSummary | undefined;
  readonly trial?: TrialReport | undefined;
}

export interface Awaited extends Partial<InstanceSummary> {
  /** An instance, a secret or a custom resource. */
  readonly id: string;
  readonly state: 'done' | 'waiting' | 'failed';
  readonly reason?: string | undefined;
}

export interface WaitReport {
  readonly ok: boolean;
  readonly cluster: string;
  /** Why the wait ended with neither success nor failure: its time was up, or it was stopped. */
  readonly stopped?: string | undefined;
  /** Every selected instance, and whatever else is not done. */
  readonly instances: readonly Awaited[];
}

/** `next`, `health` and `revision` are absent if a read that the plan needs has failed. */
export interface StatusRow extends Partial<InstanceSummary> {
  readonly service: string;
  readonly instance: string;
  readonly attention: 'problem' | 'rolling' | 'held' | 'pending' | 'fine';
  readonly state: string;
  readonly running_instance_count: number | null;
  readonly desired_instances: number | null;
  /** What is running, newest first. */
  readonly versions: readonly string[];
  readonly notes: readonly string[];
}

export interface StatusReport extends Pick<Report, 'cluster' | 'freezes' | 'secrets' | 'resources'> {
  readonly instances: readonly StatusRow[];
  /** The instances that have left the tree, and are still in the cluster. */
  readonly leaving?: readonly StatusRow[] | undefined;
  /** One row for each service whose files can't be read. */
  readonly unreadable?: readonly StatusRow[] | undefined;
  /** Why it is not known what the next pass would do. */
  readonly plan_error?: string | undefined;
  readonly error_message?: string | undefined;
}
