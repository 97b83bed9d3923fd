// What ten times the input costs `import`, `logs` and the manifest reader.

import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { resolve } from 'node:path';
import { at, listAt, numberAt, recordAt, textAt } from '../src/values.js';
import { callApi } from '../test/support/api.js';
import { createAuthority, serverCertificate } from '../tools/cluster/certificates.js';
import { inTurns, ratio } from './results.js';
import type { Sample, Stand } from './stand.js';

const RUNS = 3;
const PROGRAM = resolve('dist/aldente.js');

/** What there is much of, how much in the larger run, and the input of a given size. */
type Case<T> = readonly [what: string, most: number, input: (size: number) => T];

const MANIFESTS: readonly Case<string>[] = [
  ['blank lines', 2_000_000, (size) => '\n'.repeat(size) + configMap('a', {})],
  ['comments', 500_000, (size) => '# a\n'.repeat(size) + configMap('a', {})],
  ['documents', 5000, (size) => times(size, (n) => configMap(`a${n}`, { a: 'b' })).join('')],
  ['keys', 50_000, (size) => configMap('a', Object.fromEntries(times(size, (n) => [`k${n}`, 'v'])))],
];

const IMPORTS: readonly Case<string>[] = [
  ['workloads in one namespace', 200, (size) => times(size, (n) => workload(n, 5)).join('')],
  ['variables in two workloads', 2000, (size) => workload(0, size) + workload(1, size)],
  ['bytes in one value', 1_000_000, (size) => configMap('a', { a: 'x'.repeat(size) })],
];

const STAMP = '2030-01-01T00:00:00.000000000Z';
const LOGS: readonly Case<string>[] = [
  ['bytes in one line', 20_000_000, (size) => `${STAMP} ${'x'.repeat(size)}\n`],
  ['lines', 200_000, (size) => `${STAMP} GET /healthz 200\n`.repeat(size)],
];

export async function scaling(stand: Stand): Promise<void> {
  const tree = stand.path('scaling');
  await compare('`validate` of a manifest', MANIFESTS, (text) => {
    mkdirSync(`${tree}/shop/manifests`, { recursive: true });
    writeFileSync(`${tree}/aldente.yaml`, 'edition: 2\ntree: acme\nclusters: {prod: {}}\n');
    writeFileSync(`${tree}/shop/manifests/a.yaml`, text);
    return stand.node(PROGRAM, 'validate', '-d', tree);
  });
  await compare('`import`', IMPORTS, (text) => {
    rmSync(tree, { recursive: true, force: true });
    writeFileSync(stand.path('input.yaml'), text);
    return stand.node(PROGRAM, 'import', stand.path('input.yaml'), '-d', tree, '--namespace', 'shop');
  });

  let log = '';
  const certificate = await serverCertificate(await createAuthority(), ['127.0.0.1']);
  const kubelet = createServer(certificate, (_, response) => response.end(log));
  await once(kubelet.listen(0, '127.0.0.1'), 'listening');
  try {
    const instance = await runPod(stand, numberAt(kubelet.address(), 'port'));
    await compare('`logs`', LOGS, (text) => {
      log = text;
      return stand.aldente('logs', instance);
    });
  } finally {
    kubelet.close().closeAllConnections();
  }
}

async function compare<T>(work: string, cases: readonly Case<T>[], run: (input: T) => Promise<Sample>): Promise<void> {
  for (const [what, most, input] of cases) {
    const name = (size: number): string => `${work}, ${size.toLocaleString('en')} ${what}`;
    const runs = [most, most / 10].map((size) => [name(size), (): Promise<Sample> => run(input(size))]);
    const samples = await inTurns(RUNS, Object.fromEntries(runs));
    ratio(`${name(most)}, over a tenth of that: CPU`, samples, ({ cpuSeconds }) => cpuSeconds);
  }
}

/** Makes a running pod for one of the fleet's Deployments, on a node whose kubelet has this port. Gives its instance. */
async function runPod({ cluster }: Stand, Port: number | undefined): Promise<string> {
  const status = {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port } },
  };
  await callApi(cluster, 'POST', '/api/v1/nodes', { metadata: { name: 'node' }, status });
  const [deployment] = listAt(await callApi(cluster, 'GET', '/apis/apps/v1/deployments'), 'items');
  const namespace = `/api/v1/namespaces/${textAt(deployment, 'metadata', 'namespace')}`;
  const labels = recordAt(deployment, 'spec', 'template', 'metadata', 'labels');
  const container = { name: 'main', image: 'app:1' };
  await callApi(cluster, 'POST', `${namespace}/serviceaccounts`, { metadata: { name: 'logs' } });
  const spec = { nodeName: 'node', serviceAccountName: 'logs', containers: [container] };
  await callApi(cluster, 'POST', `${namespace}/pods`, { metadata: { name: 'pod', labels }, spec });
  const containerStatuses = [{ ...container, imageID: '', ready: true, restartCount: 0, state: { running: {} } }];
  await callApi(cluster, 'PATCH', `${namespace}/pods/pod/status`, { status: { phase: 'Running', containerStatuses } });
  return ['service', 'instance'].map((key) => at(deployment, 'metadata', 'labels', `paasta.yelp.com/${key}`)).join('.');
}

function times<T>(length: number, make: (index: number) => T): T[] {
  return Array.from({ length }, (_, index) => make(index));
}

function documentOf(apiVersion: string, kind: string, name: string, body: object): string {
  return `${JSON.stringify({ apiVersion, kind, metadata: { name }, ...body })}\n---\n`;
}

function configMap(name: string, data: object): string {
  return documentOf('v1', 'ConfigMap', name, { data });
}

/** A Deployment, with its Service, Ingress and PDB. */
function workload(index: number, variables: number): string {
  const name = `shop-w${index}`;
  const labels = { app: name };
  const env = times(variables, (n) => ({ name: `V${n}`, value: `value ${n}` }));
  const containers = [{ name: 'main', image: 'app:1', ports: [{ containerPort: 80 }], env }];
  const selector = { matchLabels: labels };
  const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name, port: { number: 80 } } } }];
  return [
    documentOf('apps/v1', 'Deployment', name, {
      spec: { replicas: 2, selector, template: { metadata: { labels }, spec: { containers } } },
    }),
    documentOf('v1', 'Service', name, { spec: { selector: labels, ports: [{ port: 80 }] } }),
    documentOf('networking.k8s.io/v1', 'Ingress', name, {
      spec: { rules: [{ host: `${name}.example.com`, http: { paths } }] },
    }),
    documentOf('policy/v1', 'PodDisruptionBudget', name, { spec: { selector, maxUnavailable: 1 } }),
  ].join('');
}
