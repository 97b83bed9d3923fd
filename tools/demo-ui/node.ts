// The one node of the demo. The API server asks it for logs, as it would ask any kubelet, and it makes them up.
import { once } from 'node:events';
import https from 'node:https';
import { callApi } from '../../test/support/api.js';
import { createAuthority, serverCertificate } from '../cluster/certificates.js';
import type { Access } from '../cluster/control-plane.js';
import type { Node } from '../cluster/kubelet.js';
import { freePorts } from '../cluster/local.js';

const NAME = 'node-1';
const LINE_MS = 1500;
const REQUESTS = ['GET /basket', 'GET /products?page=2', 'POST /orders', 'GET /healthz', 'GET /products/1207'];
const CRASH = [
  'Reading /etc/app/settings.toml',
  'Connecting to smtp.example.com:587',
  'FATAL: 535 authentication failed',
];

export interface DemoNode extends Node {
  stop(): void;
}

export async function startNode(access: Access): Promise<DemoNode> {
  const serving = new Set<string>();
  const certificate = await serverCertificate(await createAuthority(), ['127.0.0.1']);
  const server = https.createServer(certificate, (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? '', 'https://node');
    const [, , namespace, pod] = pathname.split('/');
    const since = Date.parse(query.get('sinceTime') ?? '');
    const write = (time: number, text: string): void => {
      const stamp = query.has('timestamps') ? `${new Date(time).toISOString()} ` : '';
      if (!(time < since)) response.write(`${stamp}${text}\n`);
    };
    if (!serving.has(`${namespace}/${pod}`)) {
      for (const [index, text] of CRASH.entries()) write(started + index, text);
      return void response.end();
    }
    const earlier = query.has('sinceTime') ? 0 : Math.min(Number(query.get('tailLines') ?? 8), 8);
    for (let ago = earlier; ago > 0; ago--) write(Date.now() - ago * LINE_MS, requestLine());
    if (!query.has('follow')) return void response.end();
    const timer = setInterval(() => write(Date.now(), requestLine()), LINE_MS);
    response.on('close', () => clearInterval(timer));
  });
  const started = Date.now();
  const [port] = await freePorts(1);
  await once(server.listen(port, '127.0.0.1'), 'listening');
  await callApi(access, 'POST', '/api/v1/nodes', {
    metadata: { name: NAME },
    status: {
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
    },
  });
  return {
    name: NAME,
    hasDrained: () => true,
    async setServing({ metadata: { namespace, name } }, isServing) {
      if (isServing) serving.add(`${namespace}/${name}`);
      else serving.delete(`${namespace}/${name}`);
    },
    stop: () => server.close().closeAllConnections(),
  };
}

function requestLine(): string {
  return `${REQUESTS[Math.floor(Math.random() * REQUESTS.length)]} 200 ${Math.ceil(Math.random() * 80)}ms`;
}
