import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { codeOf, messageOf, UserError } from '../errors.js';
import { CONTENT_TYPE, type Metrics } from './metrics.js';

/** A check gives `true`, or the reason why not. */
export interface Endpoints {
  readonly metrics: Pick<Metrics, 'text'>;
  healthy(): true | string;
  ready(): true | string;
}

export interface Listening {
  /** The address is HOST:PORT, with the port that was picked. */
  readonly address: string;
  close(): Promise<void>;
}

export interface Address {
  readonly host: string | undefined;
  readonly port: number;
  /** As it was written, and the flag that gave it. */
  readonly listen: string;
  readonly flag: string;
}

interface Answer {
  readonly status: number;
  readonly body: string;
  readonly type?: string;
}

const ADDRESS = /^(?:\[([^\]]+)\]|([^:[\]\s/]*)):(\d{1,5})$/;
const CAUSES: Readonly<Record<string, string>> = {
  EADDRINUSE: 'the port is taken',
  EADDRNOTAVAIL: 'this machine has no such address',
  EACCES: 'the port needs privileges',
};

export async function serve(listen: string, endpoints: Endpoints): Promise<Listening> {
  const server = createServer(async ({ method, url = '' }, response) => {
    const failure = (error: unknown): Answer => ({ status: 500, body: `${messageOf(error)}\n` });
    const { status, body, type } = await answer(method, url, endpoints).catch(failure);
    response.writeHead(status, { 'content-type': type ?? 'text/plain; charset=utf-8', allow: 'GET, HEAD' }).end(body);
  });
  return listenOn(server, parseAddress(listen, '--listen', 9464));
}

export async function listenOn(server: Server, { host, port, listen, flag }: Address): Promise<Listening> {
  try {
    await once(server.listen({ host, port }), 'listening');
  } catch (error) {
    throw new UserError(
      `Could not listen on ${listen}: ${CAUSES[codeOf(error) ?? ''] ?? messageOf(error)}`,
      `Give another ${flag}; port 0 picks a free one.`,
    );
  }
  const bound = server.address();
  return {
    address:
      bound === null || typeof bound === 'string'
        ? listen
        : `${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

/** `listen` is HOST:PORT, [::1]:PORT, or :PORT for every address. An error suggests the port `usual`. */
export function parseAddress(listen: string, flag: string, usual: number): Address {
  const [, bracketed, plain, port] = ADDRESS.exec(listen) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    throw new UserError(
      `${flag}: found ${JSON.stringify(listen)}, wanted HOST:PORT`,
      `Write 127.0.0.1:${usual}, [::1]:${usual}, or :${usual} for every address.`,
    );
  }
  return { host: bracketed || plain || undefined, port: Number(port), listen, flag };
}

async function answer(method: string | undefined, url: string, endpoints: Endpoints): Promise<Answer> {
  if (method !== 'GET' && method !== 'HEAD') return { status: 405, body: 'Use GET.\n' };
  switch (url.split('?')[0]) {
    case '/metrics':
      return { status: 200, body: await endpoints.metrics.text(), type: CONTENT_TYPE };
    case '/healthz':
      return verdict(endpoints.healthy());
    case '/readyz':
      return verdict(endpoints.ready());
    default:
      return { status: 404, body: 'There are /metrics, /healthz and /readyz.\n' };
  }
}

function verdict(check: true | string): Answer {
  return check === true ? { status: 200, body: 'ok\n' } : { status: 503, body: `${check}\n` };
}
