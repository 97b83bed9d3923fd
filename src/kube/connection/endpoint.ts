import { UserError } from '../../errors.js';
import { type ClusterEntry, readText } from './kubeconfig-file.js';
import { proxyFromEnvironment } from './proxy-env.js';

/** Where the API server is, and how to know it. */
export interface Endpoint {
  /** With any path, but no password, query or final slash: safe to print. */
  readonly server: string;
  readonly ca: string | undefined;
  readonly insecure: boolean;
  readonly serverName: string | undefined;
  /** May hold a password. */
  readonly proxy: URL | undefined;
}

export function endpointOf(cluster: ClusterEntry, env: NodeJS.ProcessEnv): Endpoint {
  const url = parseUrl(cluster.server ?? '', ['https', 'http'], "The kubeconfig's server");
  const caFile = cluster['certificate-authority'];
  const proxy = cluster['proxy-url'] ?? proxyFromEnvironment(url, env);
  const proxySource = cluster['proxy-url'] ? "The kubeconfig's proxy-url" : 'The proxy in $HTTPS_PROXY or $HTTP_PROXY';
  return {
    server: url.origin + url.pathname.replace(/\/+$/, ''),
    ca: cluster['certificate-authority-data'] ?? (caFile && readText(caFile, 'certificate authority')),
    insecure: cluster['insecure-skip-tls-verify'] ?? false,
    serverName: cluster['tls-server-name'],
    proxy: proxy === undefined ? undefined : parseUrl(proxy, ['http', 'https', 'socks5', 'socks5h'], proxySource),
  };
}

/** For error messages. */
export function describeEndpoint({ server, proxy }: Endpoint): string {
  return proxy === undefined ? server : `${server} (through the proxy ${proxy.protocol}//${proxy.host})`;
}

/** The first scheme is the default. The text is never quoted, as it may hold a password. */
function parseUrl(text: string, schemes: readonly string[], source: string): URL {
  const full = text.includes('://') ? text : `${schemes[0]}://${text}`;
  const url = URL.canParse(full) ? new URL(full) : undefined;
  // An unescaped "/", "?" or "#" in a password pushes the rest of it past the host.
  const strayPassword = url !== undefined && `${url.pathname}${url.search}${url.hash}`.includes('@');
  if (url !== undefined && !strayPassword && schemes.includes(url.protocol.slice(0, -1))) return url;
  throw new UserError(`${source} is not a valid URL`, `Write it as scheme://host:port, with ${schemes.join(' or ')}.`);
}
