import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { findHaproxy } from '../../tools/haproxy.js';
import type { Json } from './api.js';
import { tempDir } from './tree.js';

/** An HTTP server on loopback, for as long as the test. */
export async function serve(listener: RequestListener): Promise<{ port: number; paths: string[] }> {
  const paths: string[] = [];
  const server: Json = createServer(listener).on('request', ({ url = '' }) => paths.push(url));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { port: server.address().port, paths };
}

/** Envoy's answer, from registration → its hosts. */
export function envoyClusters(clusters: Record<string, [ip: string, health?: string][]>): string {
  const cluster_statuses = Object.entries(clusters).map(([name, hosts]) => ({
    name: `${name}.egress_cluster`,
    host_statuses: hosts.map(([address, eds_health_status]) => ({
      address: { socket_address: { address, port_value: 8888 } },
      health_status: { eds_health_status },
      weight: 10,
    })),
  }));
  return JSON.stringify({ cluster_statuses });
}

/** Gives the port of its statistics. It is handed a socket that already listens, so nobody can take the port first. */
export async function startHaproxy(backends: string): Promise<number> {
  const { program, env } = await findHaproxy();
  const file = path.join(tempDir(), 'haproxy.cfg');
  const timeouts = ['connect', 'client', 'server'].map((name) => `timeout ${name} 30s`);
  const stats = ['listen stats', 'bind fd@3', 'stats enable', 'stats uri /'];
  writeFileSync(
    file,
    ['global', 'maxconn 50', 'defaults', 'mode http', ...timeouts, ...stats, backends, ''].join('\n'),
  );
  const socket: Json = createTcpServer();
  await once(socket.listen(0, '127.0.0.1'), 'listening');
  const { port } = socket.address();
  const child = spawn(program, ['-db', '-q', '-f', file], {
    env,
    stdio: ['ignore', 'ignore', 'inherit', socket._handle.fd],
  });
  socket.close();
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child, 'spawn');
  return port;
}
