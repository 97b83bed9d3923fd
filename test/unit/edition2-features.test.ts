import { load } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { findings, rendered, webTree } from '../support/edition2-tree.js';

const HTTP = 'ports: {http: 8080}, readiness: tcp';
const HPA = 'HorizontalPodAutoscaler.spec';

/** Feature → rows of: the instance's keys, a path into what is rendered, and all that is there, as YAML. */
const FEATURES: Record<string, [keys: string, path: string, expected: string | undefined][]> = {
  identity: [
    ['name: store', 'Deployment.metadata.name', 'store'],
    ['namespace: "{cluster}-{service}"', 'Deployment.metadata.namespace', 'test-shop'],
    ['selector: {app: x}, labels: {tier: 1}', 'template.metadata', '{labels: {app: x, tier: "1"}}'],
    ['selector: {matchLabels: {app: x}}', 'PodDisruptionBudget.spec.selector', '{matchLabels: {app: x}}'],
    ['annotations: {a.io/b: true}', 'template.metadata.annotations', '{a.io/b: "true"}'],
    ['object_labels: {team: a}', 'PodDisruptionBudget.metadata.labels.team', 'a'],
    ['object_labels: {team: a}', 'Deployment.metadata.labels.team', 'a'],
    ['object_labels: {team: a}', 'template.metadata.labels.team', undefined],
    ['desired_state: stop, instances: 3', 'spec.replicas', '0'],
  ],
  command: [
    ['cmd: run it', 'container.command', '[sh, -c, run it]'],
    [
      'cmd: [sleep, 010], args: [1.10]',
      'container',
      '{name: web, image: "shop:1", command: [sleep, "010"], args: ["1.10"]}',
    ],
    ['cmd: run, args: [a]', 'container.command', `[sh, -c, 'run "$@"', sh]`],
  ],
  amounts: [
    ['cpus: 0.25, cpu_limit: 1500m', 'container.resources', '{requests: {cpu: "0.25"}, limits: {cpu: 1500m}}'],
    ['mem: 0512', 'container.resources', '{requests: {memory: 512Mi}, limits: {memory: 512Mi}}'],
    ['mem: 1Gi, mem_limit: 2G', 'container.resources', '{requests: {memory: 1Gi}, limits: {memory: 2G}}'],
    ['mem: 1Gi, mem_limit: null', 'container.resources', '{requests: {memory: 1Gi}}'],
    ['disk: 100, gpus: 2', 'container.resources.limits', '{ephemeral-storage: 100Mi, nvidia.com/gpu: "2"}'],
  ],
  ports: [
    ['container_port: 80', 'container.ports', '[{containerPort: 80}]'],
    [
      'ports: {http: 80, dns: 53/udp}',
      'container.ports',
      '[{name: http, containerPort: 80}, {name: dns, containerPort: 53, protocol: UDP}]',
    ],
    ['ports: [80, 81/tcp]', 'container.ports', '[{containerPort: 80}, {containerPort: 81}]'],
  ],
  probes: [
    ['ports: {http: 80, b: 81}, readiness: /ok', 'container.readinessProbe', '{httpGet: {path: /ok, port: http}}'],
    ['ports: {dns: 53/udp, b: 81}, liveness: tcp', 'container.livenessProbe', '{tcpSocket: {port: b}}'],
    ['ports: {api: 50}, startup: grpc', 'container.startupProbe', '{grpc: {port: 50}}'],
    ['readiness: {tcp: 99}', 'container.readinessProbe', '{tcpSocket: {port: 99}}'],
    [
      'readiness: {cmd: ok, delay: 2m, period: 5, timeout: 3s, failures: 9, successes: 2}',
      'container.readinessProbe',
      '{exec: {command: [sh, -c, ok]}, initialDelaySeconds: 120, periodSeconds: 5, timeoutSeconds: 3, failureThreshold: 9, successThreshold: 2}',
    ],
    [
      'readiness: {http: /, port: 443, scheme: https, headers: {Host: a}}',
      'container.readinessProbe.httpGet',
      '{path: /, port: 443, scheme: HTTPS, httpHeaders: [{name: Host, value: a}]}',
    ],
  ],
  env: [
    [
      'env: {B: 1.10, A: no, C: ""}',
      'container.env',
      '[{name: B, value: "1.10"}, {name: A, value: "no"}, {name: C, value: ""}]',
    ],
    [
      'env: {A: {secret: s, key: k, optional: true}}',
      'container.env.0.valueFrom',
      '{secretKeyRef: {name: s, key: k, optional: true}}',
    ],
    ['env: {A: {config_map: c}}', 'container.env.0.valueFrom', '{configMapKeyRef: {name: c, key: A}}'],
    ['env: {A: {field: status.podIP}}', 'container.env.0.valueFrom', '{fieldRef: {fieldPath: status.podIP}}'],
    [
      'env: {A: {resource: limits.memory, divisor: 1Mi}}',
      'container.env.0.valueFrom',
      '{resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}',
    ],
    ['env: {A: {value: SECRET(x)}}', 'container.env', '[{name: A, value: SECRET(x)}]'],
    [
      'env_from: [{secret: s}, {config_map: c, prefix: X_}]',
      'container.envFrom',
      '[{secretRef: {name: s}}, {prefix: X_, configMapRef: {name: c}}]',
    ],
  ],
  mounts: [
    ['mounts: {/tmp: scratch}', 'pod.volumes', '[{name: tmp, emptyDir: {}}]'],
    ['mounts: {/tmp: {scratch: 1Gi, name: t}}', 'pod.volumes', '[{name: t, emptyDir: {sizeLimit: 1Gi}}]'],
    ['mounts: {/tmp: {name: t}}', 'pod.volumes', '[{name: t, emptyDir: {}}]'],
    ['mounts: {/a: {secret: s, mode: 0440}}', 'pod.volumes', '[{name: s, secret: {secretName: s, defaultMode: 288}}]'],
    [
      'mounts: {/a: {config_map: c, optional: true}}',
      'pod.volumes',
      '[{name: c, configMap: {name: c, optional: true}}]',
    ],
    [
      'mounts: {/a: {claim: c, sub_path: x, read_only: true}}',
      'container.volumeMounts',
      '[{name: c, mountPath: /a, subPath: x, readOnly: true}]',
    ],
    [
      'mounts: {/a: {name: h}}, pod: {volumes: [{name: h, hostPath: {path: /b}}]}',
      'pod.volumes',
      '[{name: h, hostPath: {path: /b}}]',
    ],
    ['mounts: {/tmp: scratch}, init: {a: {mounts: {/tmp/: scratch}}}', 'pod.volumes.length', '1'],
    ['mounts: {/a/b: scratch, /a-b: scratch}', 'pod.volumes.length', '2'],
    ['mounts: {/a: {secret: x}, /b: {config_map: x}}', 'pod.volumes.length', '2'],
  ],
  storage: [
    ['kind: StatefulSet', 'kinds', '[StatefulSet, PodDisruptionBudget]'],
    [
      'persistent_volumes: [{container_path: /var/lib/db, size: 5}]',
      'spec.volumeClaimTemplates',
      '[{metadata: {name: var-lib-db}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}}]',
    ],
    [
      `persistent_volumes: [{container_path: /${'a'.repeat(99)}, size: 1}]`,
      'container.volumeMounts.0.name.length',
      '63',
    ],
    [
      'persistent_volumes: [{container_path: /data, size: 1}], mounts: {/etc/x: {secret: data}}',
      'pod.volumes.0.name.length',
      '10',
    ],
    [
      'persistent_volumes: [{container_path: /data, size: 1}], init: {a: {mounts: {/d: {name: data}}}}',
      'pod.volumes',
      undefined,
    ],
    [`kind: StatefulSet, ${HTTP}, expose: [{name: a}, {name: b, headless: true}]`, 'spec.serviceName', 'b'],
  ],
  expose: [
    [`${HTTP}, expose: 80`, 'Service.spec.ports', '[{port: 80, targetPort: http}]'],
    [`${HTTP}, expose: 80:53`, 'Service.spec.ports', '[{port: 80, targetPort: 53}]'],
    [`${HTTP}, expose: true`, 'Service.spec.ports', '[{name: http, port: 8080, targetPort: http}]'],
    ['container_port: 81, readiness: tcp, expose: {port: 80}', 'Service.spec.ports', '[{port: 80, targetPort: 81}]'],
    [
      'ports: {http: 8080, dns: 53/udp}, readiness: tcp, expose: {ports: {http: 80, dns: 53}}',
      'Service.spec.ports',
      '[{name: http, port: 80, targetPort: http}, {name: dns, port: 53, targetPort: dns, protocol: UDP}]',
    ],
    [
      `${HTTP}, expose: {ports: {80: http, 81: http}}`,
      'Service.spec.ports',
      '[{name: port-80, port: 80, targetPort: http}, {name: port-81, port: 81, targetPort: http}]',
    ],
    [
      `${HTTP}, expose: {type: NodePort, port: {port: 80, node_port: 30080}}`,
      'Service.spec.ports',
      '[{port: 80, targetPort: http, nodePort: 30080}]',
    ],
    [
      `${HTTP}, sidecars: {a: {ports: {stats: 9}}}, expose: {port: stats}`,
      'Service.spec.ports',
      '[{port: 9, targetPort: stats}]',
    ],
    [`${HTTP}, expose: {headless: true}`, 'Service.spec.clusterIP', 'None'],
    [`${HTTP}, labels: {a: b}, expose: {selector: {a: b}}`, 'Service.spec.selector', '{a: b}'],
    [`${HTTP}, expose: {spec: {sessionAffinity: ClientIP}}`, 'Service.spec.sessionAffinity', 'ClientIP'],
    [`${HTTP}, expose: [{}, {name: b}]`, 'kinds', '[Deployment, PodDisruptionBudget, Service, Service]'],
  ],
  routes: [
    [
      `${HTTP}, expose: {port: 80, host: a.io, tls: true}`,
      'Ingress.spec',
      '{tls: [{hosts: [a.io], secretName: shop-web-tls}], rules: [{host: a.io, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop-web, port: {number: 80}}}}]}}]}',
    ],
    [`${HTTP}, expose: {host: [a.io, "*.a.io"], path: [/a, /b]}`, 'Ingress.spec.rules.1.http.paths.1.path', '/b'],
    [
      `${HTTP}, expose: {host: a.io, path: /a, ingress: {gateway: {name: g, namespace: n}}}`,
      'HTTPRoute.spec',
      '{parentRefs: [{name: g, namespace: "n"}], hostnames: [a.io], rules: [{matches: [{path: {type: PathPrefix, value: /a}}], backendRefs: [{name: shop-web, port: 8080}]}]}',
    ],
  ],
  security: [
    [
      'security: restricted, run_as: "7:8"',
      'pod.securityContext',
      '{runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, runAsUser: 7, runAsGroup: 8}',
    ],
    [
      'security: restricted, init: {a: {run_as: 9}}',
      'pod.initContainers.0.securityContext',
      '{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsUser: 9}',
    ],
    ['read_only_root: true', 'container.securityContext', '{readOnlyRootFilesystem: true}'],
    ['service_account: app', 'ServiceAccount.metadata.name', 'app'],
    ['service_account: true', 'pod.serviceAccountName', 'shop-web'],
    ['iam_role: arn', 'ServiceAccount.metadata.annotations', '{eks.amazonaws.com/role-arn: arn}'],
    ['service_account_name: theirs', 'kinds', '[Deployment, PodDisruptionBudget]'],
  ],
  containers: [
    [
      'env: {A: b}, cpus: 1, init: {wait: {cmd: [w]}}',
      'pod.initContainers',
      '[{name: wait, image: "shop:1", command: [w]}]',
    ],
    ['sidecars: {proxy: {image: "p:2"}}', 'pod.containers.1', '{name: proxy, image: "p:2"}'],
  ],
  schedule: [
    ['schedule: "0 3 * * mon-fri"', 'kinds', '[CronJob]'],
    ['schedule: "@daily"', 'spec.concurrencyPolicy', 'Forbid'],
    ['schedule: "*/5 * * * *", time_zone: America/Port-au-Prince', 'spec.timeZone', 'America/Port-au-Prince'],
    ['schedule: "@daily", desired_state: stop', 'spec.suspend', 'true'],
    [
      'schedule: "@daily", sidecars: {p: {}}',
      'pod.initContainers',
      '[{name: p, image: "shop:1", restartPolicy: Always}]',
    ],
    [
      'schedule: "@daily", workload: {jobTemplate: {spec: {backoffLimit: 1}}}',
      'spec.jobTemplate.spec.backoffLimit',
      '1',
    ],
  ],
  before_deploy: [
    [
      `${HTTP}, args: [serve], env: {A: b}, before_deploy: [migrate]`,
      'Job.spec',
      '{backoffLimit: 0, template: {metadata: {labels: {app.kubernetes.io/name: shop}}, spec: {restartPolicy: Never, containers: [{name: web, image: "shop:1", command: [migrate], env: [{name: A, value: b}]}]}}}',
    ],
    ['before_deploy: {cmd: m, timeout: 30m}', 'Job.spec.activeDeadlineSeconds', '1800'],
    [
      'before_deploy: m, persistent_volumes: [{container_path: /d, size: 1}]',
      'Job.spec.template.spec.containers.0.volumeMounts',
      undefined,
    ],
  ],
  scaling: [
    ['instances: 010', 'spec.replicas', '10'],
    ['cpus: 1, min_instances: 2, max_instances: 5', 'spec.replicas', '2'],
    [
      'cpus: 1, max_instances: 5',
      `${HPA}.metrics`,
      '[{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]',
    ],
    [
      'mem: 64, max_instances: 5, autoscaling: {metrics_providers: [{type: memory, setpoint: 0.57}]}',
      `${HPA}.metrics.0.resource.target.averageUtilization`,
      '57',
    ],
    [
      'max_instances: 5, autoscaling: {metrics: [{type: Pods, pods: {metric: {name: q}, target: {type: AverageValue, averageValue: 9}}}]}',
      `${HPA}.metrics.length`,
      '1',
    ],
    [
      'cpus: 1, max_instances: 5, autoscaling: {scaleup_policies: {selectPolicy: Min}}',
      `${HPA}.behavior`,
      '{scaleUp: {selectPolicy: Min}}',
    ],
    ['autoscaling: {decision_policy: bespoke}', 'kinds', '[Deployment, PodDisruptionBudget]'],
  ],
  bounces: [
    ['bounce_method: downthenup', 'spec.strategy', '{type: Recreate}'],
    ['bounce_method: crossover', 'spec.strategy.rollingUpdate', '{maxSurge: 100%, maxUnavailable: 5%}'],
    ['bounce_method: brutal', 'spec.strategy.rollingUpdate.maxUnavailable', '100%'],
    ['bounce_margin_factor: 0.7', 'spec.strategy.rollingUpdate', '{maxUnavailable: 30%}'],
    ['bounce_health_params: {min_task_uptime: 1m}', 'spec.minReadySeconds', '60'],
    ['bounce_margin_factor: 0.7', 'PodDisruptionBudget.spec.maxUnavailable', '30%'],
    [
      'selector: {a: b}, disruption_budget: {min_available: 50%}',
      'PodDisruptionBudget.spec',
      '{selector: {matchLabels: {a: b}}, minAvailable: 50%}',
    ],
    ['disruption_budget: null', 'kinds', '[Deployment]'],
  ],
  'short keys for charts': [
    ['labels: {v: "{version}"}', 'template.metadata.labels.v', '"1"'],
    ['object_labels: {t: "is-{tag}"}', 'Deployment.metadata.labels.t', 'is-1'],
    ['container_name: app, working_dir: /a', 'container', '{name: app, image: "shop:1", workingDir: /a}'],
    ['fs_group: 5, non_root: true', 'pod.securityContext', '{fsGroup: 5, runAsNonRoot: true}'],
    [
      'security: restricted, cap_add: [NET_BIND_SERVICE]',
      'container.securityContext.capabilities',
      '{drop: [ALL], add: [NET_BIND_SERVICE]}',
    ],
    ['pre_stop: drain, grace_period: 2m', 'pod.terminationGracePeriodSeconds', '120'],
    ['spread: [zones, nodes]', 'pod.topologySpreadConstraints.1.topologyKey', 'kubernetes.io/hostname'],
    ['service_account: {labels: {a: b}, mount_token: false}', 'ServiceAccount.automountServiceAccountToken', 'false'],
    [
      'bounce_max_surge: 1, bounce_max_unavailable: 0',
      'spec.strategy.rollingUpdate',
      '{maxSurge: 1, maxUnavailable: 0}',
    ],
    [
      'sidecars: {a: {image: "a:1"}}, container_after: a, before_deploy: up',
      'Job.spec.template.spec.containers.0.name',
      'web',
    ],
    ['schedule: "@daily", runs: {retries: 2}', 'CronJob.spec.jobTemplate.spec.backoffLimit', '2'],
    ['env: {spread: 1}', 'container.env', '[{name: spread, value: "1"}]'],
  ],
  placement: [
    [
      'node_selectors: {disk: ssd, instance_type: m5}',
      'pod.nodeSelector',
      '{disk: ssd, node.kubernetes.io/instance-type: m5}',
    ],
    [
      'selector: {a: b}, anti_affinity: [{instance: web}, {service: db}]',
      'pod.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution',
      '[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {a: b}}}, {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/name: db}}, namespaceSelector: {}}]',
    ],
    [
      'selector: {a: b}, topology_spread_constraints: [{topology_key: zone}]',
      'pod.topologySpreadConstraints',
      '[{labelSelector: {matchLabels: {a: b}}, topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]',
    ],
  ],
  "Kubernetes' own fields": [
    ['container: {name: app, tty: true}', 'container', '{name: app, image: "shop:1", tty: true}'],
    [
      'cpus: 1, mem: 64, container: {resources: {limits: null}}',
      'container.resources',
      '{requests: {cpu: "1", memory: 64Mi}}',
    ],
    ['pod: {hostNetwork: true}', 'pod.hostNetwork', 'true'],
    ['pod: {spec: {hostNetwork: true}}', 'pod.hostNetwork', 'true'],
    ['pod: {metadata: {annotations: {a: b}}}', 'template.metadata.annotations', '{a: b}'],
    ['pod: {metadata: {namespace: shop}}', 'template.metadata.namespace', 'shop'],
    ['workload: {revisionHistoryLimit: 3}', 'spec.revisionHistoryLimit', '3'],
    ['workload: {metadata: {annotations: {a: b}}}', 'Deployment.metadata.annotations', '{a: b}'],
    ['container: {tty: true}, pod: {containers: [{name: web, tty: false}]}', 'container.tty', 'false'],
    [
      'readiness: {tcp: 1}, container: {ports: [{name: a, containerPort: 1}]}, expose: 80',
      'Service.spec.ports',
      '[{port: 80, targetPort: a}]',
    ],
  ],
};

describe.each(Object.entries(FEATURES))('%s', (_, rows) => {
  it.each(rows)('%s → %s', async (keys, path, expected) => {
    const tree = webTree(keys);
    const found = path.split('.').reduce((value, step) => value?.[step], await rendered(tree));
    expect(found).toEqual(expected && load(expected));
    expect(await findings(tree)).toEqual([]);
  });
});
