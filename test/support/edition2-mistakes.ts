const HTTP = 'ports: {http: 8080}, readiness: tcp';
const HPA = 'cpus: 1, max_instances: 5, autoscaling';
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const ZONES = '{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}';

/** Keys of `shop.web` that render something which the API server refuses, and what `validate` says of them. */
export const REFUSED_BY_SERVER: [keys: string, says: string][] = [
  ['name: Shop', 'name: "Shop" cannot name a Deployment'],
  ['labels: {a b: c}', 'labels.a b: "a b" is not a valid key'],
  ['pod: {metadata: {labels: {a: b c}}}', 'pod.metadata.labels.a: "b c" is not a valid label value'],
  ['selector: {matchExpressions: [{key: a, operator: Exists}]}', "selector: the selector doesn't match"],
  ['cpus: 2, cpu_limit: 1', 'cpu_limit: 1 is below the request of 2'],
  [
    'cpus: 2, container: {resources: {limits: {cpu: 1}}}',
    'container.resources.limits.cpu: the cpu limit of 1 is below',
  ],
  [
    'mem: 64, container: {resources: {requests: {memory: 1Gi}}}',
    'container.resources: the memory limit of 64Mi is below',
  ],
  ['container: {resources: {limits: {mem: 1Gi}}}', 'container.resources.limits.mem: there is no resource mem'],
  ['container: {resources: {requests: {a.io/b: 1}}}', 'a.io/b needs a limit that equals its request'],
  [
    'topology_spread_constraints: [{topology_key: a}, {topology_key: a}]',
    'topology_spread_constraints[1]: the pod already has',
  ],
  [`pod: {topologySpreadConstraints: [${ZONES}, ${ZONES}]}`, 'pod.topologySpreadConstraints[1]: the pod already has'],
  ['node_selectors: {a: [{operator: In, values: []}]}', 'node_selectors.a: the requirement a In has no values'],
  ['deploy_whitelist: [a, []]', 'deploy_whitelist: the requirement a In has no values'],
  [
    `pod: {affinity: {nodeAffinity: {${REQUIRED}: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In}]}]}}}}`,
    'nodeSelectorTerms[0].matchExpressions[0]: the requirement a In has no values',
  ],
  ['node_selectors: {a: b c}', 'node_selectors.a: "b c" is not a valid label value'],
  [
    'mounts: {/a: scratch}, pod: {volumes: [{name: t, projected: {sources: [{serviceAccountToken: {path: t, expirationSeconds: 599}}]}}]}',
    'pod.volumes[0].projected.sources[0].serviceAccountToken.expirationSeconds: a token must last ten minutes',
  ],
  ['ports: {HTTP: 80}', 'ports.HTTP: this cannot name a port'],
  ['container: {ports: [{name: a}]}', 'container.ports[0]: containerPort is missing'],
  [
    'container: {imagePullPolicy: always}',
    'container.imagePullPolicy: found "always", wanted one of Always, IfNotPresent, Never. Did you mean Always?',
  ],
  ['container: {livenessProbe: {tcpSocket: {port: "80"}}}', 'Write a number without quotes.'],
  ['readiness: {cmd: []}', 'readiness: command is missing or empty'],
  ['readiness: {http: /, port: 1, headers: {a b: c}}', 'readiness: found "a b", wanted a header name'],
  ['liveness: {tcp: 1, successes: 2}', 'liveness.successes: Kubernetes allows only 1'],
  ['init: {a: {readiness: {tcp: 1}}}', 'init.a.readiness: an init container cannot have a probe'],
  ['init: {web: {}}', 'init.web: two containers would be named web'],
  ['env: {A: {field: status.ip}}', 'env.A: a variable cannot take this field'],
  ['env: {A: {resource: memory}}', 'env.A: found "memory", wanted an amount such as limits.memory'],
  ['env: {A: {resource: limits.cpu, divisor: 1Mi}}', 'env.A: found "1Mi", wanted 1 or 1m'],
  ['env: {A: {resource: limits.memory, divisor: "1024"}}', 'env.A: found "1024", wanted a unit'],
  ['sidecars: {a: {env: {A: {secret: Db_Pass}}}}', 'sidecars.a.env.A: found "Db_Pass", wanted the name of an object'],
  ['env: {A: {secret: a, key: b c}}', 'env.A: found "b c", wanted a key'],
  ['env_from: [{secret: a}, {config_map: B}]', 'env_from[1]: found "B", wanted the name of an object'],
  ['mounts: {/a: {claim: a, sub_path: ../b}}', 'mounts./a: found "../b", wanted a path within the volume'],
  ['container: {volumeMounts: [{name: a, mountPath: /a}]}', 'container.volumeMounts[0].name: the pod has no volume a'],
  ['pod: {volumes: [{name: a, secret: {secretName: a, defaultMode: 644}}]}', 'found 644, wanted a mode up to 0777'],
  ['persistent_volumes: [{container_path: /a, size: 0}]', 'persistent_volumes[0]: a claim needs a size above 0'],
  ['service_account_name: A', 'service_account_name: found "A", wanted the name of an object'],
  [
    'security: restricted, container: {securityContext: {privileged: true}}',
    'a privileged container cannot be restricted',
  ],
  ['pod: {restartPolicy: Never}', 'pod.restartPolicy: the restartPolicy of this workload must be Always'],
  ['pod: {tolerations: [{effect: NoSchedule}]}', 'pod.tolerations[0]: key is missing'],
  ['pod: {dnsConfig: {nameservers: [dns.a.io]}}', 'pod.dnsConfig.nameservers: found "dns.a.io", wanted an IP address'],
  [
    'pod: {volumes: [{name: a, nfs: {server: a, path: b}}]}',
    'pod.volumes[0].nfs.path: found "b", wanted a path that starts with /',
  ],
  ['pod: {dnsPolicy: None}', 'pod.dnsPolicy: None leaves the pod with no name server'],
  [
    'container: {lifecycle: {preStop: {sleep: {seconds: 31}}}}',
    'container.lifecycle: the sleep is longer than the grace period',
  ],
  ['bounce_health_params: {min_task_uptime: 10m}', 'bounce_health_params: a rollout would give up'],
  ['bounce_margin_factor: 1, bounce_overprovision_factor: 0', 'no pod could be replaced'],
  [
    'workload: {strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}}',
    'workload.strategy.rollingUpdate: this cannot go with',
  ],
  ['schedule: "0 3 * * 7"', 'schedule: 7 is no day of the week'],
  ['schedule: "0 5-3 * * *"', 'schedule: 5-3 is no hour'],
  ['schedule: "@every day"', 'schedule: a cron line has 5 fields'],
  ['schedule: "@daily", time_zone: PST', 'time_zone: there is no time zone PST'],
  ['schedule: "@daily", pod: {restartPolicy: Always}', 'must be Never or OnFailure'],
  ['readiness: {cmd: a}, expose: true', 'expose: this Service has no port'],
  [`${HTTP}, expose: {name: a.b}`, 'expose.name: "a.b" cannot name a Service'],
  [`${HTTP}, expose: {ports: {a: "80:http", b: "80:http"}}`, 'expose.ports.b: two of the ports have the port 80/TCP'],
  [`${HTTP}, expose: {ports: {Web: 80}}`, 'expose.ports.Web: found "Web", wanted a name'],
  [`${HTTP}, expose: {port: {port: 80, node_port: 30080}}`, 'expose.port: a node port needs the type NodePort'],
  [`${HTTP}, expose: {headless: true, type: NodePort}`, 'expose.headless: a NodePort Service cannot be headless'],
  [`${HTTP}, expose: {spec: {externalTrafficPolicy: Local}}`, 'expose.spec.externalTrafficPolicy: this needs the type'],
  [`${HTTP}, expose: {host: "https://a.io"}`, 'expose.host: found "https://a.io", wanted a host name'],
  [`${HTTP}, expose: {host: 10.0.0.1}`, 'expose.host: found "10.0.0.1", wanted a host name'],
  [`${HTTP}, expose: {host: a.io, path: /a//b}`, 'expose.path: /a//b has an empty segment'],
  [`${HTTP}, expose: {host: a.io, tls: My_Cert}`, 'expose.tls: "My_Cert" cannot name a Secret'],
  ['cpus: 1, min_instances: 6, max_instances: 5', 'min_instances: 6 is above the maximum of 5'],
  [`${HPA}: {setpoint: 0.5, metrics: [{type: Pods}]}`, 'autoscaling.metrics[0]: pods is missing'],
  [`${HPA}: {scaledown_policies: {stabilizationWindowSeconds: 3601}}`, 'wanted a number from 0 to 3600'],
  [
    `${HPA}: {scaleup_policies: {policies: [{type: Pods, value: 1}]}}`,
    'scaleup_policies.policies[0]: periodSeconds is missing',
  ],
];

const term = (requirements: string) =>
  `pod: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {${requirements}}}]}}}`;
const external = (metric: string, target: string) =>
  `${HPA}: {metrics: [{type: External, external: {metric: {name: a, ${metric}}, target: {type: AverageValue, ${target}}}}]}`;

/** Keys that look wrong, and that a supported API server accepts from this minor version on. */
export const ACCEPTED_BY_SERVER: [keys: string, since: number][] = [
  ['env: {A: {resource: limits.memory, divisor: 1024Ki}}', 29],
  ['env: {A: {resource: limits.memory, divisor: 1000k}}', 29],
  ['env: {A: {resource: limits.cpu, divisor: "0.001"}}', 29],
  ...['NZ', 'NZ-CHAT', 'GB-Eire', 'PRC', 'W-SU', 'GMT+0'].map((zone): [string, number] => [
    `schedule: "@daily", time_zone: ${zone}`,
    29,
  ]),
  ['schedule: "@every 90000ms"', 29],
  ['schedule: "0,30, * * * *"', 29],
  ['schedule: "@daily", workload: {startingDeadlineSeconds: 9999999999}', 29],
  ['pod: {hostAliases: [{ip: 10.0.0.01, hostnames: [a]}]}', 29],
  [term('matchExpressions: [{key: a, operator: Gt, values: ["-1"]}]'), 29],
  [term(`matchFields: [{key: metadata.name, operator: In, values: [${'node.'.repeat(14)}io]}]`), 29],
  [external('selector: {matchLabels: {"a|b": c/d}}', 'averageValue: 1'), 29],
  [external('', 'averageValue: 1, averageUtilization: 1'), 29],
  ['container: {restartPolicy: Never}', 35],
  ['init: {a: {container: {restartPolicy: OnFailure}}}', 35],
  [`${HTTP}, expose: {name: 3d}`, 36],
];

/** The same for manifests. */
export const ACCEPTED_MANIFESTS: [manifest: string, since: number][] = [
  ['{apiVersion: v1, kind: Secret, metadata: {name: a}}', 29],
  ['{apiVersion: v1, kind: Secret, metadata: {name: a}, type: Opaque, data: {}}', 29],
  ['{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: "a:B"}, spec: {}}', 29],
  [
    '{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: ExternalName, externalName: a.io, ports: [{port: 1, nodePort: 30001}]}}',
    29,
  ],
  ['{apiVersion: v1, kind: Service, metadata: {name: 3d}, spec: {ports: [{port: 1}]}}', 36],
];
