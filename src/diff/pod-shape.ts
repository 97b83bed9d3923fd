import { parseImage } from '../format/image.js';
import type { Shape } from './shape.js';
import { defaultsTo, LABEL_SELECTOR, listBy, METADATA, record, TEXT_MAP } from './shape.js';

// What the API server fills in, drops and rewrites in a pod template.

const FALSE = defaultsTo(false);
const AMOUNTS: Shape = { values: { quantity: 3 } };
const RESOURCE_REQUIREMENTS: Shape = record({ requests: AMOUNTS, limits: AMOUNTS });

const HTTP_GET = record({ path: defaultsTo('/'), scheme: defaultsTo('HTTP') });
const PROBE = record({
  httpGet: HTTP_GET,
  initialDelaySeconds: defaultsTo(0),
  periodSeconds: defaultsTo(0, 10),
  timeoutSeconds: defaultsTo(0, 1),
  successThreshold: defaultsTo(0, 1),
  failureThreshold: defaultsTo(0, 3),
});
const HOOK = record({ httpGet: HTTP_GET });
const FIELD_SOURCES = {
  fieldRef: record({ apiVersion: defaultsTo('v1') }),
  resourceFieldRef: record({ divisor: { defaults: ['0'], quantity: 9 } }),
};

function defaultPullPolicy({ image }: Readonly<Record<string, unknown>>): string {
  const { tag, digest } = parseImage(String(image));
  return tag === 'latest' || (tag ?? digest) === undefined ? 'Always' : 'IfNotPresent';
}

const CONTAINERS = listBy('name', {
  imagePullPolicy: { defaults: defaultPullPolicy },
  env: listBy('name', { valueFrom: record(FIELD_SOURCES) }),
  ports: listBy('containerPort', { protocol: defaultsTo('TCP'), hostPort: defaultsTo(0) }),
  volumeMounts: listBy('mountPath', { readOnly: FALSE }),
  resources: RESOURCE_REQUIREMENTS,
  livenessProbe: PROBE,
  readinessProbe: PROBE,
  startupProbe: PROBE,
  lifecycle: record({ preStop: HOOK, postStart: HOOK }),
  terminationMessagePath: defaultsTo('/dev/termination-log'),
  terminationMessagePolicy: defaultsTo('File'),
  stdin: FALSE,
  stdinOnce: FALSE,
  tty: FALSE,
});

export const CLAIM_SPEC: Shape = record({
  resources: RESOURCE_REQUIREMENTS,
  volumeMode: defaultsTo('Filesystem'),
  // An empty class turns dynamic provisioning off.
  storageClassName: { keepsEmpty: true },
  selector: LABEL_SELECTOR,
});

const FILES = { defaultMode: defaultsTo(0o644) };
const DOWNWARD_API = record({ ...FILES, items: record(FIELD_SOURCES) });
const DISK = record({ readOnly: FALSE, partition: defaultsTo(0) });
const VOLUMES = listBy('name', {
  secret: record(FILES),
  configMap: record(FILES),
  downwardAPI: DOWNWARD_API,
  projected: record({
    ...FILES,
    sources: record({
      serviceAccountToken: record({ expirationSeconds: defaultsTo(3600) }),
      downwardAPI: DOWNWARD_API,
    }),
  }),
  emptyDir: record({ sizeLimit: { quantity: 9 } }),
  ephemeral: record({ volumeClaimTemplate: record({ metadata: METADATA, spec: CLAIM_SPEC }) }),
  persistentVolumeClaim: DISK,
  awsElasticBlockStore: DISK,
  gcePersistentDisk: DISK,
  nfs: DISK,
});

const AFFINITY_TERM = record({ labelSelector: LABEL_SELECTOR, namespaceSelector: LABEL_SELECTOR });
const POD_AFFINITY = record({
  requiredDuringSchedulingIgnoredDuringExecution: AFFINITY_TERM,
  preferredDuringSchedulingIgnoredDuringExecution: record({ podAffinityTerm: AFFINITY_TERM }),
});

export const POD_TEMPLATE: Shape = record({
  metadata: METADATA,
  spec: record({
    containers: CONTAINERS,
    initContainers: CONTAINERS,
    volumes: VOLUMES,
    imagePullSecrets: listBy('name'),
    nodeSelector: TEXT_MAP,
    affinity: record({ podAffinity: POD_AFFINITY, podAntiAffinity: POD_AFFINITY }),
    topologySpreadConstraints: record({ labelSelector: LABEL_SELECTOR }),
    overhead: AMOUNTS,
    resources: RESOURCE_REQUIREMENTS,
    dnsPolicy: defaultsTo('ClusterFirst'),
    restartPolicy: defaultsTo('Always'),
    schedulerName: defaultsTo('default-scheduler'),
    terminationGracePeriodSeconds: defaultsTo(30),
    serviceAccount: { defaults: ({ serviceAccountName }) => serviceAccountName },
    hostIPC: FALSE,
    hostNetwork: FALSE,
    hostPID: FALSE,
  }),
});
