// Which keys an import gives a workload.

import { describe, expect, it } from 'vitest';
import { APP, cronJob, deployment, imported, keysOfWeb, statefulSet } from '../support/import.js';
import { IMAGE } from '../support/tree.js';

const HTTP = { ports: [{ name: 'http', containerPort: 8080 }] };
const mount = (name, mountPath = '/data', more = {}) => ({ volumeMounts: [{ name, mountPath, ...more }] });
const claim = (metadata = {}) => ({
  metadata: { name: 'data', ...metadata },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '5Gi' } } },
});

describe('a container', () => {
  const repeated = [
    { name: 'A', value: '1' },
    { name: 'A', value: '2' },
  ];
  const twoHeaders = {
    httpGet: {
      path: '/up',
      port: 80,
      httpHeaders: [
        { name: 'A', value: '1' },
        { name: 'A', value: '2' },
      ],
    },
  };

  it.each<[string, object, object]>([
    ['with nothing else', {}, {}],
    ['of another name', { name: 'server' }, { container_name: 'server' }],
    ['with a shell line', { command: ['sh', '-c', 'a\nb\n'] }, { cmd: 'a\nb\n' }],
    [
      'with a shell line and arguments',
      { command: ['sh', '-c', 'a'], args: ['b'] },
      { cmd: ['sh', '-c', 'a'], args: ['b'] },
    ],
    ['with another shell', { command: ['bash', '-c', 'a'] }, { cmd: ['bash', '-c', 'a'] }],
    [
      'with arguments that look like other types',
      { args: ['1.10', 'no', '', 'null'] },
      { args: ['1.10', 'no', '', 'null'] },
    ],
    [
      'with equal memory amounts',
      { resources: { requests: { cpu: 0.5, memory: '1Gi' }, limits: { memory: '1Gi' } } },
      { cpus: 0.5, mem: '1Gi' },
    ],
    ['with no memory limit', { resources: { requests: { memory: '1Gi' } } }, { mem: '1Gi', mem_limit: null }],
    ['with only limits', { resources: { limits: { cpu: '2', memory: '1Gi' } } }, { cpu_limit: 2, mem_limit: '1Gi' }],
    [
      'with memory in bytes',
      { resources: { requests: { memory: 1048576 } } },
      { container: { resources: { requests: { memory: '1048576' } } } },
    ],
    [
      'with a disk request alone',
      { resources: { requests: { 'ephemeral-storage': '1Gi' } } },
      { container: { resources: { requests: { 'ephemeral-storage': '1Gi' } } } },
    ],
    ['with one unnamed port', { ports: [{ containerPort: 80, protocol: 'TCP' }] }, { container_port: 80 }],
    [
      'with unnamed ports',
      { ports: [{ containerPort: 53 }, { containerPort: 53, protocol: 'UDP' }] },
      { ports: [53, '53/udp'] },
    ],
    [
      'with named and unnamed ports',
      { ports: [{ containerPort: 81 }, ...HTTP.ports] },
      { ports: { http: 8080 }, container: { ports: [{ containerPort: 81 }] } },
    ],
    [
      'with a probe of its first port',
      { ...HTTP, readinessProbe: { httpGet: { path: '/up', port: 'http', scheme: 'HTTP' }, periodSeconds: 10 } },
      { ports: { http: 8080 }, readiness: '/up' },
    ],
    [
      'with a probe of a named port by its number',
      { ...HTTP, livenessProbe: { tcpSocket: { port: 8080 }, initialDelaySeconds: 5 } },
      { ports: { http: 8080 }, liveness: { tcp: 8080, delay: 5 } },
    ],
    [
      'with a probe of a port that it lacks',
      { startupProbe: { tcpSocket: { port: 'admin' } } },
      { container: { startupProbe: { tcpSocket: { port: 'admin' } } } },
    ],
    [
      'with a probe that repeats a header',
      { readinessProbe: twoHeaders },
      { container: { readinessProbe: twoHeaders } },
    ],
    [
      'with variables that must stay text',
      {
        env: [
          { name: 'Z', value: '0744' },
          { name: 'A', value: 'on' },
          { name: 'EMPTY' },
          { name: 'B', value: '$(Z)' },
          { name: 'S', value: 'SECRET(x)' },
        ],
      },
      { env: { Z: '0744', A: 'on', EMPTY: '', B: '$(Z)', S: { value: 'SECRET(x)' } } },
    ],
    [
      'with references',
      {
        env: [
          { name: 'TOKEN', valueFrom: { secretKeyRef: { name: 'keys', key: 'TOKEN', optional: true } } },
          { name: 'IP', valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: 'status.podIP' } } },
        ],
        envFrom: [{ configMapRef: { name: 'all' }, prefix: 'X_' }],
      },
      {
        env: { TOKEN: { secret: 'keys', optional: true }, IP: { field: 'status.podIP' } },
        env_from: [{ config_map: 'all', prefix: 'X_' }],
      },
    ],
    ['with a repeated variable', { env: repeated }, { container: { env: repeated } }],
    ['with an empty security context', { securityContext: {}, resources: {}, env: [] }, { container_security: {} }],
    [
      "with a pull policy that is not its image's default",
      { imagePullPolicy: 'Always' },
      { image_pull_policy: 'Always' },
    ],
  ])('%s', (_, container, keys) => {
    expect(keysOfWeb(deployment({ container }))).toEqual(keys);
  });

  it('keeps the order of its variables', () => {
    const env = ['Z', 'A', 'M'].map((name) => ({ name, value: name }));
    expect(Object.keys(keysOfWeb(deployment({ container: { env } })).env)).toEqual(['Z', 'A', 'M']);
  });
});

describe('a pod', () => {
  const withItems = { name: 'data', configMap: { name: 'files', items: [{ key: 'a', path: 'b' }] } };
  const inMemory = { name: 'data', emptyDir: { medium: 'Memory' } };
  const restricted = {
    container: {
      securityContext: {
        allowPrivilegeEscalation: false,
        capabilities: { drop: ['ALL'] },
        readOnlyRootFilesystem: true,
      },
    },
    pod: { securityContext: { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: 'RuntimeDefault' } } },
  };
  const spread = { maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'DoNotSchedule' };

  it.each<[string, object, object]>([
    [
      'with a scratch folder',
      { container: mount('data'), pod: { volumes: [{ name: 'data', emptyDir: {} }] } },
      { mounts: { '/data': 'scratch' } },
    ],
    [
      'with a ConfigMap, which keeps its name',
      {
        container: mount('conf', '/data', { subPath: 'a' }),
        pod: { volumes: [{ name: 'conf', configMap: { name: 'files', defaultMode: 0o744 } }] },
      },
      { mounts: { '/data': { config_map: 'files', mode: '0744', name: 'conf', sub_path: 'a' } } },
    ],
    [
      'with chosen keys of a ConfigMap',
      { container: mount('data'), pod: { volumes: [withItems] } },
      { mounts: { '/data': { config_map: 'files', items: { a: 'b' }, name: 'data' } } },
    ],
    [
      'with a folder in memory',
      { container: mount('data'), pod: { volumes: [inMemory] } },
      { mounts: { '/data': { scratch: true, memory: true } } },
    ],
    [
      'with a volume that nothing mounts',
      { pod: { volumes: [{ name: 'spare', emptyDir: {} }] } },
      { pod: { volumes: [{ name: 'spare', emptyDir: {} }] } },
    ],
    ['that is restricted', restricted, { security: 'restricted', run_as: 1000, read_only_root: true }],
    ['that is not quite restricted', { pod: { securityContext: { runAsNonRoot: true } } }, { non_root: true }],
    [
      'that says who runs it in the container',
      {
        pod: { securityContext: { fsGroup: 1001, fsGroupChangePolicy: 'Always', sysctls: [] } },
        container: {
          securityContext: {
            runAsUser: 1001,
            runAsNonRoot: true,
            seLinuxOptions: {},
            privileged: false,
            readOnlyRootFilesystem: false,
            capabilities: { drop: ['ALL'], add: ['CHOWN'] },
          },
        },
      },
      {
        fs_group: 1001,
        fs_group_change_policy: 'Always',
        privileged: false,
        cap_drop: ['ALL'],
        cap_add: ['CHOWN'],
        container_security: { run_as: 1001, non_root: true, read_only_root: false, selinux: {} },
      },
    ],
    [
      'that avoids its own kind',
      {
        pod: {
          affinity: {
            podAntiAffinity: {
              requiredDuringSchedulingIgnoredDuringExecution: [
                { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: APP } },
              ],
            },
          },
        },
      },
      { anti_affinity: { instance: 'web' } },
    ],
    [
      'that prefers another zone than some pods have',
      {
        pod: {
          affinity: {
            podAntiAffinity: {
              preferredDuringSchedulingIgnoredDuringExecution: [
                {
                  weight: 5,
                  podAffinityTerm: {
                    topologyKey: 'topology.kubernetes.io/zone',
                    labelSelector: { matchExpressions: [{ key: 'app', operator: 'In', values: ['db'] }] },
                  },
                },
              ],
            },
          },
        },
      },
      { keep_apart: [{ over: 'zones', weight: 5, labels: { app: ['db'] } }] },
    ],
    [
      'that is placed',
      {
        pod: {
          automountServiceAccountToken: false,
          tolerations: [{ operator: 'Exists' }],
          topologySpreadConstraints: [
            {
              maxSkew: 1,
              topologyKey: 'topology.kubernetes.io/zone',
              whenUnsatisfiable: 'ScheduleAnyway',
              labelSelector: { matchLabels: APP },
            },
          ],
          affinity: {
            nodeAffinity: {
              requiredDuringSchedulingIgnoredDuringExecution: {
                nodeSelectorTerms: [{ matchExpressions: [{ key: 'arch', operator: 'In', values: ['arm64'] }] }],
              },
            },
          },
        },
      },
      {
        mount_token: false,
        tolerations: [{ operator: 'Exists' }],
        spread: 'zones',
        node_selectors: { arch: ['arm64'] },
      },
    ],
    ['with the old field for its account', { pod: { serviceAccount: 'old' } }, { service_account_name: 'old' }],
    [
      'with a native sidecar',
      {
        pod: {
          initContainers: [
            { name: 'proxy', image: 'proxy:1', restartPolicy: 'Always', startupProbe: { tcpSocket: { port: 9 } } },
            { name: 'migrate', image: IMAGE, args: ['up'] },
          ],
        },
      },
      {
        init: {
          proxy: { image: 'proxy:1', startup: { tcp: 9 }, container: { restartPolicy: 'Always' } },
          migrate: { args: ['up'] },
        },
      },
    ],
    [
      'whose first container is a helper',
      {
        pod: {
          containers: [
            { name: 'proxy', image: IMAGE },
            { name: 'web', image: 'web:1' },
          ],
        },
      },
      { image: 'web:1', container_after: 'proxy', sidecars: { proxy: { image: IMAGE } } },
    ],
    [
      "with Helm's labels and a checksum",
      {
        podMetadata: {
          labels: { app: 'web', 'helm.sh/chart': 'shop-1.0' },
          annotations: { 'checksum/config': '1234' },
        },
      },
      { labels: { 'helm.sh/chart': 'shop-1.0' }, annotations: { 'checksum/config': '1234' } },
    ],
    [
      'that is spread',
      {
        pod: {
          nodeSelector: { disk: 'ssd' },
          topologySpreadConstraints: [{ ...spread, labelSelector: { matchLabels: APP } }],
        },
      },
      {
        node_selectors: { disk: 'ssd' },
        topology_spread_constraints: [{ topology_key: 'zone', when_unsatisfiable: 'DoNotSchedule' }],
      },
    ],
    [
      'with a node label that a short key would rename',
      { pod: { nodeSelector: { hostname: 'a' } } },
      { pod: { nodeSelector: { hostname: 'a' } } },
    ],
  ])('%s', (_, parts, keys) => {
    expect(keysOfWeb(deployment(parts))).toEqual(keys);
  });
});

describe('a workload', () => {
  const expressions = { matchExpressions: [{ key: 'app', operator: 'In', values: ['web'] }] };
  const second = { name: 'second', image: 'second:1' };

  it.each<[string, object, object]>([
    ['with no replicas', deployment({ spec: { replicas: 0 } }), { instances: 0 }],
    [
      'that stops its pods first',
      deployment({ spec: { strategy: { type: 'Recreate' } } }),
      { bounce_method: 'downthenup' },
    ],
    [
      'with a strategy of its own',
      deployment({
        spec: {
          strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: 0 } },
          revisionHistoryLimit: 10,
        },
      }),
      { bounce_max_unavailable: 0 },
    ],
    [
      'that selects by expressions',
      deployment({ spec: { selector: expressions } }),
      { selector: expressions, labels: APP },
    ],
    [
      "with Helm's marks",
      deployment({
        metadata: {
          labels: { team: 'a', 'app.kubernetes.io/managed-by': 'Helm', 'helm.sh/chart': 'shop-1' },
          annotations: { 'meta.helm.sh/release-name': 'shop', note: 'b' },
        },
      }),
      { object_labels: { team: 'a' }, workload_annotations: { note: 'b' } },
    ],
    [
      'with a claim',
      statefulSet({ container: mount('data'), spec: { volumeClaimTemplates: [claim()] } }),
      { persistent_volumes: [{ container_path: '/data', size: '5Gi' }] },
    ],
    [
      'with a labelled claim',
      statefulSet({ container: mount('data'), spec: { volumeClaimTemplates: [claim({ labels: APP })] } }),
      {
        persistent_volumes: [{ container_path: '/data', size: '5Gi', labels: APP }],
      },
    ],
    [
      'whose pods are named after another Service',
      statefulSet({ spec: { serviceName: 'peers' } }),
      { kind: 'StatefulSet', governing_service: 'peers' },
    ],
    [
      'on a schedule',
      cronJob({ spec: { timeZone: 'UTC', suspend: true, failedJobsHistoryLimit: 5 } }),
      {
        schedule: '@daily',
        time_zone: 'UTC',
        runs: { keep_failed: 5 },
        desired_state: 'stop',
        selector: {},
        labels: APP,
      },
    ],
    [
      'whose runs may overlap, with two containers',
      cronJob({
        spec: { concurrencyPolicy: undefined },
        pod: { restartPolicy: 'OnFailure', containers: [{ name: 'web', image: IMAGE }, second] },
      }),
      {
        schedule: '@daily',
        selector: {},
        labels: APP,
        overlap: 'Allow',
        restart_policy: 'OnFailure',
        pod: { containers: [second] },
      },
    ],
  ])('%s', (_, workload, keys) => {
    expect(keysOfWeb(workload)).toEqual(keys);
  });

  it("keeps a CronJob's labels although another instance selects them, in a service of its own", () => {
    const { read, warnings } = imported([deployment(), cronJob({ podMetadata: { labels: APP } }, 'report')]);
    expect(read('shop-report/kubernetes.yaml')['shop-report'].labels).toEqual(APP);
    expect(warnings).toMatchObject([{ text: expect.stringContaining('has the service shop-report to itself') }]);
  });

  it('may be valid only once its last key is there', () => {
    const container = { lifecycle: { preStop: { sleep: { seconds: 50 } } } };
    const pod = { terminationGracePeriodSeconds: 60 };
    expect(keysOfWeb(deployment({ container, pod }))).toEqual({ pre_stop: { sleep: 50 }, grace_period: 60 });
  });

  it('goes to manifests/ if no keys can say it, with the reason', () => {
    const { paths, warnings } = imported([cronJob({ spec: { schedule: 'TZ=UTC 0 3 * * *' } })]);
    expect(paths).toEqual(['aldente.yaml', 'shop/manifests/shop-web-cronjob.yaml']);
    expect(warnings).toEqual([{ object: 'CronJob shop/shop-web', text: expect.stringContaining('5 fields') }]);
  });
});
