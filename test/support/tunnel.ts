import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import type { Duplex } from 'node:stream';
import { onTestFinished } from 'vitest';
import { portOf } from './proxy.js';

export interface Tunnel {
  /** `host:port`. */
  readonly address: string;
  readonly asked: { target: string; authorization?: string | undefined }[];
}

/** A forward proxy for one test. Whatever host it is asked for, it connects to `server`, on loopback. */
export async function startTunnel(protocol: 'http' | 'socks5', server: string): Promise<Tunnel> {
  const asked: Tunnel['asked'] = [];
  const join = (client: Duplex): void => {
    const upstream = net.connect(Number(new URL(server).port), '127.0.0.1');
    client.on('error', () => upstream.destroy()).pipe(upstream);
    upstream.on('error', () => client.destroy()).pipe(client);
  };
  const listener =
    protocol === 'http'
      ? http.createServer().on('connect', (request, client) => {
          asked.push({ target: request.url ?? '', authorization: request.headers['proxy-authorization'] });
          client.write('HTTP/1.1 200 OK\r\n\r\n');
          join(client);
        })
      : net.createServer(async (client) => {
          // RFC 1928, with no authentication and a domain name as the address.
          await once(client, 'data');
          client.write(Buffer.from([5, 0]));
          const [request] = await once(client, 'data');
          asked.push({ target: `${request.subarray(5, -2)}:${request.readUInt16BE(request.length - 2)}` });
          client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
          join(client);
        });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void listener.close());
  return { address: `127.0.0.1:${portOf(listener.address())}`, asked };
}
