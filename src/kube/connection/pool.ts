import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity, createSecureContext, type SecureContext } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import type { Credential } from './credential.js';
import type { Endpoint } from './endpoint.js';

export interface HttpRequest {
  readonly method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  /** The path includes the query, and leaves out the server's own path. */
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly body?: string;
}

// Idle sockets are dropped before a load balancer, typically at 60 s, forgets them.
const AGENT_OPTIONS = { keepAlive: true, timeout: 45_000 };

/** Holds the keep-alive connections to one server. They all end with `lifetime`. */
export class Pool {
  static async open(endpoint: Endpoint, lifetime: AbortSignal): Promise<Pool> {
    const secure = endpoint.server.startsWith('https:');
    const agent =
      endpoint.proxy === undefined
        ? new (secure ? https : http).Agent(AGENT_OPTIONS)
        : (await import('./proxy-agent.js')).proxyAgent(endpoint.proxy, secure, AGENT_OPTIONS, lifetime);
    lifetime.addEventListener('abort', () => agent.destroy());
    return new Pool(endpoint, secure, agent);
  }

  private readonly options: https.RequestOptions;
  private readonly basePath: string;
  /** A context takes milliseconds to make, so the connections of one credential share it. */
  private readonly contexts = new WeakMap<Credential, SecureContext>();

  private constructor(
    { server, ca, insecure, serverName }: Endpoint,
    private readonly secure: boolean,
    agent: http.Agent,
  ) {
    const url = new URL(server);
    const { protocol, hostname, port } = urlToHttpOptions(url);
    this.basePath = url.pathname.replace(/\/$/, '');
    // Go trusts every certificate that it is given, and OpenSSL by default only those that are roots.
    const trust = { ca, allowPartialTrustChain: true, rejectUnauthorized: !insecure };
    this.options = { protocol, hostname, port, agent, ...trust, ...identityCheck(serverName) };
  }

  /** Resolves at the headers: the body is the caller's to read. `signal` ends both. */
  send(request: HttpRequest, credential: Credential, signal: AbortSignal): Promise<IncomingMessage> {
    const { method, body } = request;
    const { authorization, cert, key } = credential;
    const headers = { ...request.headers };
    // As in kubectl, credentials never travel in the clear.
    if (authorization !== undefined && this.secure) headers.authorization = authorization;
    if (body !== undefined) headers['content-length'] = Buffer.byteLength(body);
    // The certificate goes with the request, and so into the pool's key: a renewed one gets new connections.
    const options = { ...this.options, method, path: this.basePath + request.path, headers, cert, key };

    return new Promise((resolve, reject) => {
      const outgoing = this.secure
        ? https.request({ ...options, ...this.tlsFor(credential) }, resolve)
        : http.request(options, resolve);
      signal.addEventListener('abort', () => {
        // A request that is still waiting for a proxy's tunnel wouldn't report its own end.
        reject(signal.reason);
        outgoing.destroy();
      });
      outgoing.on('error', reject).end(body);
    });
  }

  private tlsFor(credential: Credential): { secureContext: SecureContext } {
    const { cert, key } = credential;
    const secureContext = this.contexts.get(credential) ?? createSecureContext({ ...this.options, cert, key });
    this.contexts.set(credential, secureContext);
    return { secureContext };
  }
}

function identityCheck(serverName: string | undefined): https.RequestOptions {
  if (serverName === undefined) return {};
  // SNI can't carry an address.
  if (isIP(serverName)) return { checkServerIdentity: (_host, cert) => checkServerIdentity(serverName, cert) };
  return { servername: serverName };
}
