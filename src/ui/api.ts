// What the routes under /api/v1 take and give. It has types only, so the page may import it. Shapes only ever gain fields.
//
// Every route is a GET that needs the token, as `Authorization: Bearer TOKEN` or `token=`. A failure is an `ApiFailure`.
// Times are ISO 8601. A parameter named `cluster` may be left out where only one cluster is served.
import type {
  Freeze,
  HistoryReport,
  InstanceReport,
  RevisionReport,
  ServiceCell,
  StatusRow,
  TrialReport,
} from '../results.js';

/** 400: a bad parameter. 401: no token. 403: a missing right. 404. 429: too many streams. 503: the cluster isn't read yet. */
export interface ApiFailure {
  readonly error: string;
}

export type Attention = StatusRow['attention'];
export type AttentionCounts = Readonly<Record<Attention, number>>;

/**
 * `/api/v1/overview`. It answers at once and costs nothing, so ask twice a second, and read a view again when `version`
 * differs. No connection is held, since a browser has only six for all of its pages.
 */
export interface Overview {
  readonly version: string;
  /** The server's clock. */
  readonly now: string;
  readonly clusters: readonly ClusterState[];
}

export interface ClusterState {
  readonly cluster: string;
  readonly context?: string | undefined;
  /**
   * `empty`: the tree has no instance for it. `forbidden`: its workloads may not be read. `unreachable`: it has never
   * answered. `broken`: the tree's settings or the kubeconfig can't be used. `stale`: what is served is from `staleSince`.
   */
  readonly state: 'loading' | 'ready' | 'empty' | 'forbidden' | 'unreachable' | 'broken' | 'stale';
  /** The cause and the fix, unless it is `loading`, `ready` or `empty`. */
  readonly error?: string | undefined;
  readonly staleSince?: string | undefined;
  /** What is left out although the rest is shown, as for a missing right or a file that can't be read. At most 20. */
  readonly warnings: readonly string[];
  readonly counts: AttentionCounts;
  readonly freezes: readonly Freeze[];
  /** The first 20 of `holdCount`. */
  readonly holds: readonly (Hold & { readonly id: string })[];
  readonly holdCount: number;
}

export interface Hold {
  readonly by: string;
  readonly reason: string;
  readonly until: string;
}

/** `offset` is 0 by default. `limit` is 50 by default, and at most 500. */
export interface Paged {
  /** How many match, on all pages. */
  readonly total: number;
  readonly offset: number;
  readonly limit: number;
}

/** A row of `aldente status -o json`. Manifests have one too. */
export interface InstanceRow extends StatusRow {
  readonly cluster: string;
  /** `service.instance`. A service whose files can't be read has one row, with its name here and an empty `instance`. */
  readonly id: string;
  readonly namespace?: string | undefined;
  /** Of its workload, or `Manifests`. */
  readonly kind?: string | undefined;
  readonly hold?: Hold | undefined;
  /** The freeze that covers it. */
  readonly freeze?: Freeze | undefined;
  /** `next` and `health` in words, where they have something to say. They may have several lines. */
  readonly remarks?: readonly string[] | undefined;
}

/**
 * `/api/v1/instances?q=&cluster=&attention=&namespace=&service=&offset=&limit=`. Problems come first, then rollouts.
 * Each word of `q` must be in the id, the namespace, the state or a version. `cluster` and `attention` may be lists
 * with commas, and all clusters are the default.
 */
export interface InstancesPage extends Paged {
  /** Of all that match the other filters, whatever `attention` is. */
  readonly counts: AttentionCounts;
  readonly instances: readonly InstanceRow[];
}

/** `/api/v1/services`, with the same parameters: services by clusters, those that most need a look first. */
export interface ServicesPage extends Paged {
  readonly clusters: readonly string[];
  /** A service has a cell for each cluster that has it. */
  readonly services: readonly { readonly service: string; readonly clusters: Readonly<Record<string, ServiceCell>> }[];
}

/** `/api/v1/services/SERVICE?cluster=`. With several clusters, the default is the first that has it. */
export interface ServiceDetail {
  readonly service: string;
  readonly cluster: string;
  /** Commands about it need `--eks`. */
  readonly eks?: boolean | undefined;
  /** All that have it. */
  readonly clusters: readonly string[];
  readonly instances: readonly InstanceDetail[];
  /** What could not be read. */
  readonly warnings: readonly string[];
}

export interface InstanceDetail extends InstanceRow {
  /** As in the row, which has the canary's steps, and each check with its bounds and `values`. */
  readonly trial?: TrialReport | undefined;
  /** Those in trouble first, and at most 200 of `podCount`. */
  readonly pods: readonly PodRow[];
  readonly podCount: number;
  /** Only manifests have them. */
  readonly objects?: readonly ManifestRow[] | undefined;
  /** What is wrong in its config. */
  readonly errors: readonly string[];
  /** What someone might do next, most fitting first, quoted for a shell and with its `--cluster`. */
  readonly commands: readonly { readonly label: string; readonly command: string }[];
}

export interface PodRow {
  readonly name: string;
  readonly namespace: string;
  /** kubectl's word, such as `Running` or `CrashLoopBackOff`. */
  readonly status: string;
  readonly health: 'healthy' | 'starting' | 'warning' | 'failing' | 'ended';
  readonly ready: boolean;
  readonly restarts: number;
  readonly created?: string | undefined;
  readonly node?: string | undefined;
  readonly version?: string | undefined;
  readonly role: 'replica' | 'canary' | 'job';
  /** The main one first. */
  readonly containers: readonly string[];
  /** Why it is in trouble. */
  readonly cause?: string | undefined;
}

export interface ManifestRow {
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
  readonly state: 'applied' | 'missing' | 'differs' | 'terminating' | 'unknown';
  readonly waits?: string | undefined;
  readonly health?: 'healthy' | 'progressing' | 'failed' | undefined;
  readonly cause?: string | undefined;
  readonly pods?: { readonly wanted: number; readonly ready: number; readonly updated: number } | undefined;
}

/** `/api/v1/services/SERVICE/events?cluster=`: the newest 200, newest first. */
export interface ServiceEvents {
  readonly events: readonly EventRow[];
  readonly warnings: readonly string[];
}

export interface EventRow {
  readonly time?: string | undefined;
  /** `Normal` or `Warning`. */
  readonly type: string;
  readonly reason: string;
  readonly message: string;
  /** Such as `Pod/web-5d8f-x2x`. */
  readonly object: string;
  readonly count: number;
}

/** `/api/v1/services/SERVICE/diff?cluster=`: what `aldente diff -o json` has for its instances that aren't unchanged. */
export interface ServiceDiff {
  readonly instances: readonly InstanceReport[];
}

/**
 * `/api/v1/services/SERVICE/history?cluster=` is what `aldente history SERVICE -o json` prints.
 * `/api/v1/services/SERVICE/history/REVISION?cluster=` has that one revision, and its `diff`.
 */
export type ServiceHistory = HistoryReport;

/** `/api/v1/activity?q=&cluster=&offset=&limit=`: the revisions of all services, newest first. `q` searches their names. */
export interface ActivityPage extends Paged {
  readonly revisions: readonly (RevisionReport & { readonly cluster: string })[];
}

/**
 * `/api/v1/services/SERVICE/logs?cluster=&instance=&pod=&container=&tail=&previous=&follow=` gives one of these on each
 * line. `instance` is the part after the dot. By default it has the last 100 lines (at most 1,000) of the main container
 * of up to 10 pods, and follows them. It holds a connection, so close it while the page is hidden.
 */
export type LogEntry =
  | {
      readonly type: 'line';
      readonly time: string;
      readonly pod: string;
      readonly container: string;
      readonly text: string;
    }
  /** Such as a pod that has no log yet, or a missing right. */
  | { readonly type: 'notice'; readonly text: string }
  /** The last entry. A stream reaches its `limit` after 30 minutes or 10 MB. */
  | { readonly type: 'end'; readonly reason: 'done' | 'limit' };
