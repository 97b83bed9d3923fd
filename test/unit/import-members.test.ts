// Which objects an import makes into keys of an instance, and which it leaves in manifests/.

import { describe, expect, it } from 'vitest';
import { APP, deployment, imported, keysOfWeb, manifest, service, statefulSet } from '../support/import.js';

const web = (spec = {}, metadata = {}) =>
  deployment({
    container: { ports: [{ name: 'http', containerPort: 8080 }], resources: { requests: { cpu: '1' } } },
    spec,
    metadata,
  });
const WEB = { ports: { http: 8080 }, cpus: 1 };
const PLAIN = service({ ports: [{ port: 80, targetPort: 'http' }] });

const path = (name = 'shop-web', prefix = '/') => ({
  path: prefix,
  pathType: 'Prefix',
  backend: { service: { name, port: { number: 80 } } },
});
const ingress = (spec = {}, metadata = {}) =>
  manifest('networking.k8s.io/v1', 'Ingress', 'shop-web', {
    metadata,
    spec: { rules: [{ host: 'shop.example.com', http: { paths: [path()] } }], ...spec },
  });
const share = (name, averageUtilization) => ({
  type: 'Resource',
  resource: { name, target: { type: 'Utilization', averageUtilization } },
});
const hpa = (spec = {}, version = 'v2', metadata = {}) =>
  manifest(`autoscaling/${version}`, 'HorizontalPodAutoscaler', 'shop-web', {
    metadata,
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'shop-web' }, maxReplicas: 5, ...spec },
  });
const pdb = (spec, name = 'shop-web') =>
  manifest('policy/v1', 'PodDisruptionBudget', name, { spec: { selector: { matchLabels: APP }, ...spec } });
const QUEUE = { type: 'External', external: { metric: { name: 'queue' }, target: { type: 'Value', value: '10' } } };

describe('keys say', () => {
  const route = manifest('gateway.networking.k8s.io/v1', 'HTTPRoute', 'shop-web', {
    spec: {
      parentRefs: [{ name: 'edge' }],
      hostnames: ['shop.example.com'],
      rules: [
        { matches: [{ path: { type: 'PathPrefix', value: '/api' } }], backendRefs: [{ name: 'shop-web', port: 80 }] },
      ],
    },
  });

  it.each<[string, object[], object]>([
    [
      "a Service with the pod's ports",
      [service({ type: 'ClusterIP', ports: [{ name: 'http', port: 8080, targetPort: 'http' }] })],
      { expose: true },
    ],
    ['a Service with another port', [PLAIN], { expose: { port: 80 } }],
    [
      'a Service that targets a number',
      [service({ ports: [{ name: 'web', port: 80, targetPort: 8080 }] })],
      { expose: { ports: { web: '80:8080' } } },
    ],
    [
      'a node port, and other fields',
      [
        service({
          type: 'NodePort',
          externalTrafficPolicy: 'Local',
          ports: [{ port: 80, targetPort: 'http', nodePort: 30080 }],
        }),
      ],
      { expose: { type: 'NodePort', port: { port: 80, node_port: 30080 }, spec: { externalTrafficPolicy: 'Local' } } },
    ],
    [
      'several Services',
      [PLAIN, service({ clusterIP: 'None' }, 'peers', { annotations: { a: 'b' } })],
      { expose: [{ port: 80 }, { name: 'peers', headless: true, ports: {}, annotations: { a: 'b' } }] },
    ],
    [
      'an Ingress',
      [
        PLAIN,
        ingress({ ingressClassName: 'nginx', tls: [{ hosts: ['shop.example.com'], secretName: 'shop-web-tls' }] }),
      ],
      { expose: { port: 80, host: 'shop.example.com', tls: true, ingress: { class: 'nginx' } } },
    ],
    [
      'an HTTPRoute',
      [PLAIN, route],
      { expose: { port: 80, host: 'shop.example.com', path: '/api', ingress: { gateway: { name: 'edge' } } } },
    ],
    [
      'an HPA',
      [hpa({ metrics: [share('cpu', 57), QUEUE] })],
      { max_instances: 5, autoscaling: { setpoint: 0.57, metrics: [QUEUE] } },
    ],
    [
      'an HPA of version 1',
      [hpa({ targetCPUUtilizationPercentage: 60 }, 'v1')],
      { max_instances: 5, autoscaling: { setpoint: 0.6 } },
    ],
    [
      'a PDB',
      [pdb({ minAvailable: '50%' }, 'quorum')],
      { disruption_budget: { name: 'quorum', min_available: '50%' } },
    ],
  ])('%s', (_, objects, keys) => {
    expect(keysOfWeb(web(), ...objects)).toEqual({ ...WEB, ...keys });
  });

  it('the labels that all of the objects have, once', () => {
    const labels = { team: 'a' };
    const objects = [
      web({}, { labels }),
      { ...PLAIN, metadata: { name: 'shop-web', labels: { ...labels, scrape: 'yes' } } },
      hpa({}, 'v2', { labels }),
    ];
    expect(keysOfWeb(...objects)).toMatchObject({
      object_labels: labels,
      expose: { labels: { scrape: 'yes' } },
      max_instances: 5,
    });
  });

  it("a StatefulSet's headless Service", () => {
    const objects = [statefulSet({ spec: { serviceName: 'peers' } }), service({ clusterIP: 'None' }, 'peers')];
    expect(keysOfWeb(...objects)).toEqual({ kind: 'StatefulSet', expose: { name: 'peers', headless: true } });
  });

  it('an HPA on a request that the pod lacks, or whose minimum is not what the workload starts with', () => {
    const metrics = [share('memory', 50)];
    expect(keysOfWeb(web(), hpa({ metrics })).autoscaling).toEqual({ metrics });
    expect(keysOfWeb(web(), hpa({ minReplicas: 2 }))).toMatchObject({ min_instances: 2, autoscaling: { start: 1 } });
  });

  it('a ServiceAccount, unless it has pull secrets', () => {
    const workload = deployment({ pod: { serviceAccountName: 'robot' } });
    const account = manifest('v1', 'ServiceAccount', 'robot', { metadata: { annotations: { role: 'a' } } });
    expect(keysOfWeb(workload, account)).toEqual({ service_account: { name: 'robot', annotations: { role: 'a' } } });
    expect(keysOfWeb(workload, { ...account, imagePullSecrets: [], secrets: null })).toHaveProperty('service_account');
    expect(keysOfWeb(workload, { ...account, imagePullSecrets: [{ name: 'a' }] })).toEqual({
      service_account_name: 'robot',
    });
  });
});

describe('manifests/ gets', () => {
  const canary = deployment(
    { podMetadata: { labels: { ...APP, track: 'canary' } }, spec: { selector: { matchLabels: { track: 'canary' } } } },
    'canary',
  );

  it.each<[string, object[], string[]]>([
    ['a Service in front of two workloads', [canary, PLAIN], ['Service']],
    ['a Service with no selector', [service({ selector: undefined, ports: [{ port: 80 }] })], ['Service']],
    [
      'a Service that targets a name which the pod lacks',
      [service({ ports: [{ port: 80, targetPort: 'admin' }] })],
      ['Service'],
    ],
    [
      'an Ingress that leads to two Services',
      [PLAIN, ingress({ rules: [{ host: 'a.example.com', http: { paths: [path(), path('other', '/b')] } }] })],
      ['Ingress'],
    ],
    ['an Ingress with no host', [PLAIN, ingress({ rules: [{ http: { paths: [path()] } }] })], ['Ingress']],
    ['an Ingress with a label of its own', [PLAIN, ingress({}, { labels: { public: 'yes' } })], ['Ingress']],
    ['a PDB of other pods too', [pdb({ selector: {}, maxUnavailable: 1 })], ['PodDisruptionBudget']],
    ['a DaemonSet', [deployment({}, 'agent', 'DaemonSet')], ['DaemonSet']],
  ])('%s', (_, objects, kinds) => {
    expect(imported([web(), ...objects]).manifests.map((object) => object.split(' ')[0])).toEqual(kinds);
  });
});
