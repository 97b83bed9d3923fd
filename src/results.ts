// What the library takes and returns, and what `-o json` prints. These shapes only ever gain fields.

export type ProfileName = 'paasta' | 'standalone';

export interface TreeOptions {
  /** Default: the `cluster` setting. */
  readonly cluster?: string | undefined;
  /** Default: `/nail/etc/services` if it exists, else `./services`. */
  readonly soaDir?: string | undefined;
  readonly systemConfig?: string | undefined;
  /** Read `eks-<cluster>.yaml` and not `kubernetes-<cluster>.yaml`. */
  readonly eks?: boolean | undefined;
  /** Default: `paasta` if there is a system config directory, else `standalone`. */
  readonly profile?: ProfileName | undefined;
}

/** Something wrong in a config file. */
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
}

export interface SelectOptions extends TreeOptions {
  /** `service`, `service.instance` or globs. With none: every instance. */
  readonly selectors?: readonly string[] | undefined;
}

export interface ConnectionOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  /** For each request. Default: 30,000. */
  readonly requestTimeoutMs?: number | undefined;
  /** For the whole call. Default: none. */
  readonly timeoutMs?: number | undefined;
}

export interface PlanOptions {
  /** `false` deletes no workload. A run with selectors never deletes an instance that has left the config. */
  readonly prune?: boolean | undefined;
  /** Does nothing but delete. */
  readonly onlyDeletes?: boolean | undefined;
  /** The largest share of the live instances that one pass may delete. Default: 0.5. */
  readonly killThreshold?: number | undefined;
  /** Deletes even over the kill threshold. */
  readonly force?: boolean | undefined;
  /** The most workloads that one pass writes. Default, or 0: no limit. */
  readonly rateLimit?: number | undefined;
  /** A config bounce starts only while fewer instances than this, or than this share, are rolling out. */
  readonly maxBouncing?: number | `${number}%` | undefined;
  readonly repairDrift?: boolean | undefined;
  readonly recreateStatefulSets?: boolean | undefined;
  readonly switchProfile?: boolean | undefined;
  readonly sharedCluster?: boolean | undefined;
}

/** One of `count` parts of the services, numbered from 0. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

export interface PassOptions extends SelectOptions, PlanOptions {
  readonly shard?: Shard | undefined;
  /** Has the API server check each write. */
  readonly serverDryRun?: boolean | undefined;
  /** A selector that matches nothing fails like one instance, and the others go on. */
  readonly tolerateUnmatched?: boolean | undefined;
}

/** In the order in which a pass takes them. */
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
  /** `create`, `patch` or `delete`. */
  readonly verb: string;
}

export interface FieldChange {
  /** Of the object that has the field. */
  readonly kind: string;
  /** In words, such as `env LOG_LEVEL`. Empty for a whole object, whose name is then the value. */
  readonly field: string;
  /** Null where there is no such field. */
  readonly before: string | null;
  readonly after: string | null;
}

export interface InstanceReport {
  /** `service.instance`, or the service alone if its instance file can't be read. */
  readonly id: string;
  readonly action: Action;
  /** The change that was put off, blocked or refused. `restartsPods`, `pods` and `changes` are then about that. */
  readonly planned?: ChangeAction | undefined;
  readonly reason?: string | undefined;
  readonly object?: ObjectName | undefined;
  /** How its rollout ended, if it was waited for. */
  readonly rollout?: 'complete' | 'failed' | 'rolled-back' | undefined;
  readonly restartsPods: boolean;
  /** How many restart. */
  readonly pods: number;
  readonly changes: readonly FieldChange[];
  /** Hand edits of the pod template: `before` is live, and `after` is what the config says. */
  readonly drift: readonly FieldChange[];
  readonly writes: readonly WriteReport[];
  readonly problems: readonly Problem[];
}

export interface BudgetReport {
  readonly limit: number;
  /** The instances that are rolling out, or are about to. */
  readonly holders: readonly string[];
}

export interface Report {
  /** No instance failed or is blocked, and the pass ran to its end. */
  readonly ok: boolean;
  readonly cluster: string;
  readonly profile: ProfileName;
  readonly dryRun: boolean;
  /** Why the pass ended early. */
  readonly stopped?: string | undefined;
  readonly budget?: BudgetReport | undefined;
  /** Instances by action. */
  readonly summary: Readonly<Partial<Record<Action, number>>>;
  readonly restarts: { readonly instances: number; readonly pods: number };
  readonly instances: readonly InstanceReport[];
  /** For namespaces that are in use but lack their RoleBinding or LimitRange. */
  readonly namespaceWrites: readonly WriteReport[];
  /** Warnings about whole files. */
  readonly problems: readonly Problem[];
  /** With `--sync-secrets`. Its `instances` are secrets, with ids of the form `service.name@namespace`. */
  readonly secrets?: Report | undefined;
}

/** One instance as `render` gives it: its objects, or why there are none. */
export type Rendering = { readonly id: string; readonly problems: readonly Problem[] } & (
  | { readonly objects: readonly object[] }
  | { readonly error: string }
  | { readonly skipped: string }
);

export interface DiffOptions extends PassOptions, ConnectionOptions {}

export interface ReconcileOptions extends Omit<PassOptions, 'serverDryRun'>, ConnectionOptions {
  /** How many instances are written at a time. Default: 16. */
  readonly concurrency?: number | undefined;
  /** Waits for the rollouts, for `timeoutMs` or ten minutes, and works through deferred bounces. */
  readonly wait?: boolean | undefined;
  /** With `wait`: a failed rollout goes back to its previous template. */
  readonly rollback?: boolean | undefined;
  /** Once it is aborted nothing new is started, and the report says what is left. */
  readonly signal?: AbortSignal | undefined;
}

export interface RenderOptions extends SelectOptions {
  /** `<namespace>/<ConfigMap name>` → signature, in place of the cluster's. */
  readonly signatures?: Readonly<Record<string, string>> | undefined;
}

export interface Listing<T> {
  /** By id. */
  readonly instances: readonly T[];
  /** Of whole files. After an error here, some instances may be missing. */
  readonly problems: readonly Problem[];
}

export interface ValidateOptions extends RenderOptions {
  /** Warnings fail it too. */
  readonly strict?: boolean | undefined;
}

export interface Validation {
  readonly ok: boolean;
  readonly clusters: readonly string[];
  /** How many were checked. */
  readonly instances: number;
  /** By file and line. */
  readonly problems: readonly Problem[];
}

/** Compares two versions of a tree, with no cluster. Give `base` or `baseRef`. */
export interface CompareOptions extends RenderOptions, PlanOptions {
  /** The folder of the earlier tree. */
  readonly base?: string | undefined;
  /** A git commit that has the earlier tree at the same path. */
  readonly baseRef?: string | undefined;
  /** The earlier system config. Default: the same, or with `baseRef` the commit's if it is in the repository. */
  readonly baseSystemConfig?: string | undefined;
}
