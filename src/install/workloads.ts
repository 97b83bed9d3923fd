// The daemon and the CronJob, for `aldente install` and for deploy/manifests.

import type { V1Container, V1PodSpec, V1Volume } from '@kubernetes/client-node';
import type { Labels, Metadata } from '../format/bundle.js';
import type { Document } from './documents.js';

export const GIT_SYNC_IMAGE = 'registry.k8s.io/git-sync/git-sync:v4.4.2';
export const GIT_ROOT = '/git';
export const GIT_LINK = 'current';
export const PAGE_PORT = 8080;
const METRICS_PORT = 9464;
/** git-sync's own user, for whom its image has the entry in /etc/passwd that ssh asks for. */
const USER = 65533;

/** Where a container gets its settings and credentials from. */
export interface Wiring extends Pick<V1Container, 'env' | 'envFrom' | 'volumeMounts'> {
  readonly image: string;
}

export interface Deployer {
  /** Of the workload. Its ServiceAccount has the same name. */
  readonly metadata: Metadata;
  readonly aldente: Wiring;
  readonly gitSync: Wiring;
  readonly volumes?: readonly V1Volume[] | undefined;
  readonly pullSecret?: string | undefined;
  readonly servesPage?: boolean | undefined;
}

export function daemonDeployment(deployer: Deployer): Document {
  const labels = podLabels(deployer, 'daemon');
  const { servesPage } = deployer;
  const daemon: V1Container = {
    ...aldenteContainer(deployer, [
      'daemon',
      `--listen=:${METRICS_PORT}`,
      ...(servesPage ? [`--ui=:${PAGE_PORT}`] : []),
    ]),
    ports: [
      { name: 'metrics', containerPort: METRICS_PORT },
      ...(servesPage ? [{ name: 'page', containerPort: PAGE_PORT }] : []),
    ],
    readinessProbe: { httpGet: { path: '/readyz', port: 'metrics' }, timeoutSeconds: 5 },
    livenessProbe: { httpGet: { path: '/healthz', port: 'metrics' }, timeoutSeconds: 5, failureThreshold: 6 },
  };
  // After five minutes of failures it restarts, so that a stale tree shows.
  const sync = gitSyncContainer(deployer, 'git-sync', ['--period=10s', '--max-failures=30']);
  const spread = {
    maxSkew: 1,
    topologyKey: 'kubernetes.io/hostname',
    whenUnsatisfiable: 'ScheduleAnyway',
    labelSelector: { matchLabels: labels },
  };
  const annotations = { 'prometheus.io/scrape': 'true', 'prometheus.io/port': String(METRICS_PORT) };
  const template = {
    metadata: { labels, annotations },
    spec: { ...podSpec(deployer, [daemon, sync]), topologySpreadConstraints: [spread] },
  };
  const spec = { replicas: 2, selector: { matchLabels: labels }, template };
  return { object: { apiVersion: 'apps/v1', kind: 'Deployment', metadata: deployer.metadata, spec } };
}

export function daemonBudget(deployer: Deployer): Document {
  const selector = { matchLabels: podLabels(deployer, 'daemon') };
  const spec = { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', selector };
  return { object: { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: deployer.metadata, spec } };
}

export function pageService(deployer: Deployer): Document {
  const ports = [{ name: 'page', port: PAGE_PORT, targetPort: 'page' }];
  const spec = { selector: podLabels(deployer, 'daemon'), ports };
  return { object: { apiVersion: 'v1', kind: 'Service', metadata: deployer.metadata, spec } };
}

export function cronJob(deployer: Deployer): Document {
  const pass = aldenteContainer(deployer, ['reconcile', '--timeout=10m']);
  const job = {
    // The next run is the retry.
    backoffLimit: 0,
    // A run that hangs would keep every later one from starting.
    activeDeadlineSeconds: 900,
    template: {
      metadata: { labels: podLabels(deployer, 'reconcile') },
      spec: { restartPolicy: 'Never', ...podSpec(deployer, [pass]) },
    },
  };
  const spec = {
    schedule: '* * * * *',
    concurrencyPolicy: 'Forbid',
    startingDeadlineSeconds: 60,
    jobTemplate: { spec: job },
  };
  return { object: { apiVersion: 'batch/v1', kind: 'CronJob', metadata: deployer.metadata, spec } };
}

function podLabels({ metadata }: Deployer, component: string): Labels {
  return { 'app.kubernetes.io/name': metadata.name, 'app.kubernetes.io/component': component };
}

function podSpec(deployer: Deployer, containers: V1Container[]): V1PodSpec {
  const { metadata, volumes = [], pullSecret } = deployer;
  return {
    serviceAccountName: metadata.name,
    // A Service's variables could be taken for ALDENTE_* settings.
    enableServiceLinks: false,
    imagePullSecrets: pullSecret === undefined ? undefined : [{ name: pullSecret }],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER,
      runAsGroup: USER,
      fsGroup: USER,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    // aldente exits if there is no tree when it starts.
    initContainers: [gitSyncContainer(deployer, 'git-clone', ['--one-time'])],
    containers,
    volumes: [{ name: 'tree', emptyDir: {} }, { name: 'git-home', emptyDir: {} }, ...volumes],
  };
}

const CONFINED = { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } };

function aldenteContainer(
  { aldente: { image, volumeMounts = [], ...settings } }: Deployer,
  args: string[],
): V1Container {
  return {
    name: 'aldente',
    image,
    args,
    ...settings,
    // All of the root, since the link leads to a worktree whose commits are in the root's .git.
    volumeMounts: [{ name: 'tree', mountPath: GIT_ROOT, readOnly: true }, ...volumeMounts],
    resources: { requests: { cpu: '100m', memory: '256Mi' }, limits: { memory: '1Gi' } },
    securityContext: CONFINED,
  };
}

function gitSyncContainer({ gitSync }: Deployer, name: string, args: string[]): V1Container {
  const { image, volumeMounts = [], ...settings } = gitSync;
  return {
    name,
    image,
    args,
    ...settings,
    volumeMounts: [{ name: 'tree', mountPath: GIT_ROOT }, { name: 'git-home', mountPath: '/tmp' }, ...volumeMounts],
    resources: { requests: { cpu: '10m', memory: '64Mi' }, limits: { memory: '512Mi' } },
    securityContext: CONFINED,
  };
}
