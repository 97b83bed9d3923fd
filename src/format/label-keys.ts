import { didYouMean } from '../config/schema/explain.js';

// All the labels and annotations that rendering can set. Any other on a live object is someone else's, and stays.

export const PAASTA_LABEL = {
  service: 'paasta.yelp.com/service',
  instance: 'paasta.yelp.com/instance',
  cluster: 'paasta.yelp.com/cluster',
  gitSha: 'paasta.yelp.com/git_sha',
  configSha: 'paasta.yelp.com/config_sha',
  imageVersion: 'paasta.yelp.com/image_version',
  pool: 'paasta.yelp.com/pool',
  autoscaled: 'paasta.yelp.com/autoscaled',
  managed: 'paasta.yelp.com/managed',
  deployGroup: 'paasta.yelp.com/deploy_group',
  weight: 'paasta.yelp.com/weight',
  prometheusShard: 'paasta.yelp.com/prometheus_shard',
  scrapePiscina: 'paasta.yelp.com/scrape_piscina_prometheus',
  scrapeGunicorn: 'paasta.yelp.com/scrape_gunicorn_prometheus',
  istio: 'sidecar.istio.io/inject',
  readinessGate: 'elbv2.k8s.aws/pod-readiness-gate-inject',
} as const;

export const YELP_LABEL = {
  service: 'yelp.com/paasta_service',
  instance: 'yelp.com/paasta_instance',
  gitSha: 'yelp.com/paasta_git_sha',
  configSha: 'yelp.com/paasta_config_sha',
  owner: 'yelp.com/owner',
  pool: 'yelp.com/pool',
  costOwner: 'yelp.com/cost_owner',
} as const;

export const APP_LABEL = {
  name: 'app.kubernetes.io/name',
  instance: 'app.kubernetes.io/instance',
  managedBy: 'app.kubernetes.io/managed-by',
  version: 'app.kubernetes.io/version',
} as const;

/** On a workload whose main container is not the first of its pod: that container's name. */
export const MAIN_CONTAINER = 'aldente.dev/main-container';

/** On a ServiceAccount: its `automountServiceAccountToken`, since only its metadata is listed. */
export const MOUNTS_TOKEN = 'aldente.dev/mounts-token';

export const DEFAULT_CONTAINER = 'kubectl.kubernetes.io/default-container';

export const REGISTRATION_PREFIX = 'registrations.paasta.yelp.com/';

export const ANNOTATION = {
  routableIp: 'paasta.yelp.com/routable_ip',
  prometheusPath: 'paasta.yelp.com/prometheus_path',
  prometheusPort: 'paasta.yelp.com/prometheus_port',
  iamRole: 'iam.amazonaws.com/role',
  roleArn: 'eks.amazonaws.com/role-arn',
  registrations: 'smartstack_registrations',
  autoscaling: 'autoscaling',
  hpaDimensions: 'hpa',
  signalfxMarker: 'signalfx.com.custom.metrics',
} as const;

export const SIGNALFX_QUERY_PREFIX = 'signalfx.com.external.metric/';

const OUR_KEYS = new Set<string>([PAASTA_LABEL, YELP_LABEL, ANNOTATION].flatMap(Object.values));
const APP_KEYS = new Set<string>(Object.values(APP_LABEL));

/** Many tools set the `app.kubernetes.io` labels, so they are ours only where `managed-by` says so. */
export function isOurKey(key: string, siblings: Readonly<Record<string, unknown>>): boolean {
  if (APP_KEYS.has(key)) return siblings[APP_LABEL.managedBy] === 'aldente';
  return OUR_KEYS.has(key) || key.startsWith(REGISTRATION_PREFIX) || key.startsWith(SIGNALFX_QUERY_PREFIX);
}

/** On a one-off Job and its pods. */
export const JOB_TYPE_LABEL = 'paasta.yelp.com/job_type';

/** Differs after every commit to the tree, so it is never hashed or compared. */
export const SOA_CONFIGS_SHA = 'PAASTA_SOA_CONFIGS_SHA';

export const INSTANCE_TYPE = 'PAASTA_INSTANCE_TYPE';

export const DOCKER_IMAGE = 'PAASTA_DOCKER_IMAGE';

export const YELP_OWNER = 'compute_infra_platform_experience';

export function paastaSelectorLabels({
  service,
  instance,
}: {
  readonly service: string;
  readonly instance: string;
}): Record<string, string> {
  return { [PAASTA_LABEL.service]: service, [PAASTA_LABEL.instance]: instance };
}

/** Our own labels. Members that are written by server-side apply have them in every profile. */
export const ALDENTE_LABEL = {
  tree: 'aldente.dev/tree',
  cluster: 'aldente.dev/cluster',
  service: 'aldente.dev/service',
  instance: 'aldente.dev/instance',
  configSha: 'aldente.dev/config-sha',
  /** The Job of `before_deploy` has this label, which is a digest of the image and the command. */
  version: 'aldente.dev/version',
} as const;

/** On a canary's pods, on its Deployment, and on the Services that split the traffic for it. */
export const CANARY = 'aldente.dev/canary';

/** On the Job of `after_deploy`. Its value stands for one rollout. */
export const AFTER_DEPLOY = 'aldente.dev/after-deploy';

/** A member's own kind, namespace and name. A copy of the object therefore names the original. */
export const APPLIED_TO = 'aldente.dev/applied-to';

/** A hash of what server-side apply last sent for a member. */
export const APPLIED_HASH = 'aldente.dev/applied-hash';

/** On a ConfigMap of the manifests whose data has changed: a digest of each key as it was before the first change. */
export const APPLIED_FIRST = 'aldente.dev/applied-first';

/** Beside that: a digest of each key as it is now. */
export const APPLIED_DATA = 'aldente.dev/applied-data';

/** Users set this annotation to `true` on what no pass may delete. */
export const KEEP = 'aldente.dev/keep';

/** On a manifest: the condition that is true once the object is ready. */
export const READY_WHEN = 'aldente.dev/ready-when';

/** Whether only aldente may set a label or an annotation of this key. */
export function isReservedKey(key: string): boolean {
  return key.startsWith('aldente.dev/') && key !== KEEP && key !== READY_WHEN;
}

/** The fix for a reserved key that is a slip for one that users may set. */
export function suggestUserKey(key: string): string | undefined {
  const nameOf = (whole: string): string => whole.slice(whole.indexOf('/') + 1);
  const meant = didYouMean(nameOf(key), [KEEP, READY_WHEN].map(nameOf));
  return meant && `Did you mean aldente.dev/${meant}?`;
}

/** On a custom resource whose file prefix ends in `eks`. */
export const EKS_LABEL = 'paasta.yelp.com/eks';

/** Operators read these, and `start`, `stop` and `restart` write them. */
export const DESIRED_STATE_ANNOTATIONS = ['paasta.yelp.com/desired_state', 'yelp.com/desired_state'] as const;

export function stateAnnotations(state: string): Record<string, string> {
  return Object.fromEntries(DESIRED_STATE_ANNOTATIONS.map((key) => [key, state]));
}

/** Says that the config has stopped the workload, and that nobody else has scaled it to 0. */
export const STOPPED = 'aldente.dev/stopped';

/** Marks the record of a service's revisions. Its value stands for the cluster, the tree and the instance type. */
export const HISTORY_LABEL = 'aldente.dev/history-of';

/** On a pod template: a digest of what restarts the pods without being in them, such as the secrets' signatures. */
export const RESTART_DIGEST = 'aldente.dev/restart-digest';

/** On a pod template: a digest of what has changed in the ConfigMaps that its pods read at their start. */
export const CONFIG_DIGEST = 'aldente.dev/config-digest';
