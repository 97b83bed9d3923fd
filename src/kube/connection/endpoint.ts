import { UserError } from '../../errors.js';
import { type ClusterEntry, readNamedFile } from './kubeconfig-file.js';
import { proxyFromEnvironment } from './proxy-env.js';

export interface Endpoint {
  /** The address keeps any path, but has no password, query or final slash. It is safe to print. */
  readonly server: string;
  readonly ca: string | undefined;
  readonly insecure: boolean;
  readonly serverName: string | undefined;
  /** The proxy's URL may hold a password. */
  readonly proxy: URL | undefined;
}

export function endpointOf(cluster: ClusterEntry, env: NodeJS.ProcessEnv): Endpoint {
  const server = serverOf(cluster);
  const caFile = cluster['certificate-authority'];
  const proxy = cluster['proxy-url'] ?? proxyFromEnvironment(new URL(server), env);
  const proxySource = cluster['proxy-url'] ? "The kubeconfig's proxy-url" : 'The proxy in $HTTPS_PROXY or $HTTP_PROXY';
  return {
    server,
    ca: cluster['certificate-authority-data'] ?? (caFile && readNamedFile(caFile, 'certificate authority')),
    insecure: cluster['insecure-skip-tls-verify'] ?? false,
    serverName: cluster['tls-server-name'],
    proxy: proxy === undefined ? undefined : parseUrl(proxy, ['http', 'https', 'socks5', 'socks5h'], proxySource),
  };
}

/** The server's address in one spelling, which is safe to print. */
export function serverOf(cluster: ClusterEntry): string {
  const url = parseUrl(cluster.server ?? '', ['https', 'http'], "The kubeconfig's server");
  return url.origin + url.pathname.replace(/\/+$/, '');
}

/** Names the server for an error message. */
export function describeEndpoint({ server, proxy }: Endpoint): string {
  return proxy === undefined ? server : `${server} (through the proxy ${proxy.protocol}//${proxy.host})`;
}

/** The fix for a certificate that no trusted authority has signed. */
export function howToTrust({ ca }: Endpoint): string {
  const setIt = '`kubectl config set-cluster NAME --certificate-authority=FILE`';
  return ca === undefined
    ? `The kubeconfig names no CA, and the system's are not read. Name the server's with ${setIt}, or in $NODE_EXTRA_CA_CERTS.`
    : `The kubeconfig's CA did not sign its certificate. If the server is the right one, name its CA with ${setIt}.`;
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
