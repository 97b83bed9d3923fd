import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:http';
import { messageOf, UserError } from '../../errors.js';
import { ApiError } from '../../kube/api-error.js';
import type { Listening } from '../../metrics/server.js';
import { listenOn, parseAddress } from '../../metrics/server.js';
import type { ApiFailure } from '../api.js';
import type { Board } from '../board/board.js';
import { HttpError } from '../routes/request.js';
import { Api } from './api.js';
import { Body } from './body.js';
import { readPageFiles } from './files.js';
import type { Access } from './guard.js';
import { assertKnownHost, assertToken, SAFE_HEADERS } from './guard.js';

/** Readers must leave a daemon the files and the memory that it deploys with. */
const MOST_CONNECTIONS = 500;
const IDLE_MS = 60_000;
const USUAL_PORT = 8080;

export interface UiOptions {
  readonly listen: string;
  /** The flag that gave `listen`. */
  readonly flag: string;
  readonly access: Access;
  readonly boards: readonly Board[];
  onBug(message: string): void;
}

/** Serves the page, its API and PaaSTA's routes. */
export async function serveUi({ listen, flag, boards, onBug, access: given }: UiOptions): Promise<Listening> {
  const address = parseAddress(listen, flag, USUAL_PORT);
  const access = { ...given, hosts: [...given.hosts, address.host ?? ''] };
  const [api, files] = [new Api(boards), readPageFiles()];

  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    assertKnownHost(request, access);
    if (request.method !== 'GET' && request.method !== 'HEAD')
      throw new HttpError(405, 'This server only reads', 'Use GET.');
    const { path, query } = parseTarget(request.url ?? '');
    const [first, second] = path;
    if (first !== 'api' && first !== 'v1') {
      // Each view has an address, and the page finds out which it is.
      const file = files.get(`/${path.join('/')}`) ?? files.get('/index.html');
      if (!file) throw new HttpError(404, 'This build has no page', 'Run "make build".');
      return file.send(response);
    }
    assertToken(request, query, access);
    query.delete('token');
    if (first === 'v1') return api.answerPaasta(path.slice(1), query, response);
    return api.answer(second === 'v1' ? path.slice(2) : [], query, response);
  };

  const fail = async (error: unknown, response: ServerResponse): Promise<void> => {
    if (!(error instanceof UserError)) onBug(`A request to the page failed: ${messageOf(error)}`);
    if (response.headersSent) return void response.destroy();
    const isRefused = error instanceof ApiError && error.isForbiddenByRbac;
    const status = error instanceof HttpError ? error.status : isRefused ? 403 : 500;
    if (status === 401) response.setHeader('www-authenticate', 'Bearer');
    const failure: ApiFailure = { error: messageOf(error) };
    await (response.req.url?.startsWith('/api/') ? Body.json(failure) : Body.text(failure.error)).send(
      response,
      status,
    );
  };

  const server = createServer((request, response) => {
    for (const [name, value] of Object.entries(SAFE_HEADERS)) response.setHeader(name, value);
    response.on('error', () => response.destroy());
    answer(request, response)
      .catch((error: unknown) => fail(error, response))
      .catch(() => response.destroy());
  });
  server.maxConnections = MOST_CONNECTIONS;
  server.timeout = IDLE_MS;
  // After a long plan, Node's five seconds would end a connection on which a request already waits.
  server.keepAliveTimeout = IDLE_MS;
  const listening = await listenOn(server, address);
  server.on('error', (error) => onBug(`The page could not take a connection: ${error.message}`));
  return listening;
}

function parseTarget(target: string): { path: string[]; query: URLSearchParams } {
  try {
    const { pathname, searchParams } = new URL(`http://host${target}`);
    return { path: pathname.split('/').filter(Boolean).map(decodeURIComponent), query: searchParams };
  } catch {
    throw new HttpError(400, 'The address is not well formed.');
  }
}
