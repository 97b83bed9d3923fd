// What the library takes: the flags, in camel case. These shapes only ever gain fields.

export type ProfileName = 'paasta' | 'standalone';

export interface TreeOptions {
  /** The default is the `cluster` setting. */
  readonly cluster?: string | undefined;
  /** The default is `/nail/etc/services` if it exists, else `./services`. */
  readonly soaDir?: string | undefined;
  readonly systemConfig?: string | undefined;
  /** Reads `eks-<cluster>.yaml` in place of `kubernetes-<cluster>.yaml`. */
  readonly eks?: boolean | undefined;
  /** The default is `paasta` if there is a system config directory, else `standalone`. */
  readonly profile?: ProfileName | undefined;
}

export interface SelectOptions extends TreeOptions {
  /** Each selector is `service`, `service.instance` or a glob. With none: every instance. */
  readonly selectors?: readonly string[] | undefined;
}

export interface ExplainOptions extends TreeOptions {
  /** `service.instance`, or the name of a service that has only one. */
  readonly instance: string;
  /** Such as `env` or `env.LOG_LEVEL`. Without it, every key is explained. */
  readonly key?: string | undefined;
}

export interface ConnectionOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  /** Limits each request. The default is 30,000. */
  readonly requestTimeoutMs?: number | undefined;
  /** Limits the whole call. By default there is no limit. */
  readonly timeoutMs?: number | undefined;
}

export interface PlanOptions {
  /** `false` deletes no workload. A run with selectors never deletes an instance that has left the config. */
  readonly prune?: boolean | undefined;
  readonly onlyDeletes?: boolean | undefined;
  /** The largest share of the live instances that one pass may delete. Default: 0.5. */
  readonly killThreshold?: number | undefined;
  /** Deletes even over the kill threshold, and without waiting for a successor. */
  readonly force?: boolean | undefined;
  /** The most workloads that one pass writes. The default, 0, means no limit. */
  readonly rateLimit?: number | undefined;
  /** A config bounce starts only while fewer instances than this, or than this share, are rolling out. */
  readonly maxBouncing?: number | `${number}%` | undefined;
  readonly repairDrift?: boolean | undefined;
  /**
   * Takes over the objects that have a wanted name, and belong to no controller and no other tree. It needs edition 2.
   */
  readonly adopt?: boolean | undefined;
  readonly recreateStatefulSets?: boolean | undefined;
  readonly switchProfile?: boolean | undefined;
  readonly sharedCluster?: boolean | undefined;
  /** Changes a service or a secret although a newer commit has deployed it. */
  readonly allowOlderCommit?: boolean | undefined;
  /** Deploys during a freeze. A run that writes needs a `reason` for that. */
  readonly ignoreFreeze?: boolean | undefined;
  /** A failed rollout goes back to the last healthy revision, whatever its `on_failure` says. */
  readonly rollback?: boolean | undefined;
}

/** A shard is one of `count` parts of the services, numbered from 0. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

/** The parts of the tree that a run includes besides its instances. */
export interface SyncOptions {
  /** The tree's secrets are part of the plan. */
  readonly syncSecrets?: boolean | undefined;
  /** The tree's custom resources are part of the plan, and those that have left it are deleted. */
  readonly syncResources?: boolean | undefined;
}

export interface PassOptions extends SelectOptions, PlanOptions, SyncOptions {
  /**
   * A folder in which a pass notes the services that had nothing to do, so that the next can skip them. Default: none.
   */
  readonly cacheDir?: string | undefined;
  readonly shard?: Shard | undefined;
  /** Has the API server check each write. */
  readonly serverDryRun?: boolean | undefined;
  /** A selector that matches nothing fails like one instance, and the others go on. */
  readonly tolerateUnmatched?: boolean | undefined;
}

export interface DiffOptions extends PassOptions, ConnectionOptions {}

export interface ReconcileOptions extends Omit<PassOptions, 'serverDryRun'>, ConnectionOptions {
  /** How many instances are written at a time. Default: 16. */
  readonly concurrency?: number | undefined;
  /** Waits for the rollouts, for `timeoutMs` or ten minutes, and works through deferred bounces. */
  readonly wait?: boolean | undefined;
  /** Who deploys, for the history. Default: the CI system's actor, else the user. */
  readonly by?: string | undefined;
  /** Why, for the history. */
  readonly reason?: string | undefined;
  /** The file of the age secret keys. Default: the keys in `$ALDENTE_AGE_IDENTITY`. */
  readonly ageIdentityFile?: string | undefined;
  /** The file of the token for the Vault at `$VAULT_ADDR`. Default: the token in `$VAULT_TOKEN`. */
  readonly vaultTokenFile?: string | undefined;
  /** Once it is aborted nothing new is started, and the report says what is left. */
  readonly signal?: AbortSignal | undefined;
}

export interface RenderOptions extends SelectOptions {
  /** Maps `<namespace>/<ConfigMap name>` to a signature, which is used in place of the cluster's. */
  readonly signatures?: Readonly<Record<string, string>> | undefined;
}

export interface ValidateOptions extends RenderOptions {
  /** Warnings fail it too. */
  readonly strict?: boolean | undefined;
}

/** Compares two versions of a tree, with no cluster. Give `base` or `baseRef`. */
export interface CompareOptions extends RenderOptions, PlanOptions, SyncOptions {
  readonly base?: string | undefined;
  /** A git commit that has the earlier tree at the same path. */
  readonly baseRef?: string | undefined;
  /** The earlier system config. Default: the same, or with `baseRef` the commit's if it is in the repository. */
  readonly baseSystemConfig?: string | undefined;
}

/** Needs `image` or `tag`. With no `cluster` here or in the settings, it is for every cluster. */
export interface SetImageOptions extends TreeOptions {
  /** The selector is `service`, `service.instance` or a glob. */
  readonly selector: string;
  readonly image?: string | undefined;
  /** A tag, a digest, or `TAG@DIGEST`. Each instance keeps its repository. */
  readonly tag?: string | undefined;
  /** An init container or a sidecar, in place of the main container. */
  readonly container?: string | undefined;
  /** The image is set for every cluster, whatever `cluster` and the settings say. */
  readonly allClusters?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
}

/** The connection is to the source. */
export interface PromoteOptions extends Omit<TreeOptions, 'cluster'>, ConnectionOptions {
  /** `service`, `service.instance` or a glob. */
  readonly selector: string;
  readonly from: string;
  readonly to: readonly string[];
  /** How long what runs must have been healthy. */
  readonly soakMs?: number | undefined;
  readonly dryRun?: boolean | undefined;
}

export interface RollbackOptions extends TreeOptions, ConnectionOptions {
  /** `service`, `service.instance` or a glob. */
  readonly selector: string;
  readonly reason: string;
  /** Default: the last healthy revision with other pods. */
  readonly to?: number | undefined;
  readonly by?: string | undefined;
  readonly dryRun?: boolean | undefined;
  readonly wait?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface ApproveOptions extends TreeOptions, ConnectionOptions {
  /** `service`, `service.instance` or a glob. */
  readonly selector: string;
  /** Ends all of the canary's steps, and not only the present one. */
  readonly all?: boolean | undefined;
  readonly by?: string | undefined;
}

export interface RestartOptions extends TreeOptions, ConnectionOptions {
  /** `service`, `service.instance` or a glob. */
  readonly selector: string;
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
  /** It needs a `reason`. */
  readonly ignoreFreeze?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
}

export interface ScaleOptions extends TreeOptions, ConnectionOptions {
  /** `service.instance`. */
  readonly id: string;
  readonly replicas: number;
  /** After this long, passes go back to what the config says. */
  readonly forMs: number;
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
  readonly dryRun?: boolean | undefined;
}

export interface CheckOptions extends SelectOptions, ConnectionOptions {}

export interface HistoryOptions extends SelectOptions, ConnectionOptions {
  /** Only the revisions that began within this time. */
  readonly sinceMs?: number | undefined;
  /** Only this revision of the one selected service, with its diff. */
  readonly revision?: number | undefined;
}

/** The options that shape a plan should be those of whatever deploys. `timeoutMs` is ten minutes by default. */
export interface WaitOptions
  extends SelectOptions,
    SyncOptions,
    ConnectionOptions,
    Pick<PlanOptions, 'prune' | 'killThreshold' | 'force' | 'sharedCluster'> {
  readonly signal?: AbortSignal | undefined;
}

export interface StatusOptions extends SelectOptions, SyncOptions, ConnectionOptions {
  /** Also looks in the namespaces that an instance is moving from. */
  readonly allNamespaces?: boolean | undefined;
}
