import { BlockList, isIP } from 'node:net';

const LOOPBACK = ['127.0.0.0/8', '::1'];

/** The proxy that kubectl would take from the environment. Go's NO_PROXY, unlike npm libraries', has CIDR ranges. */
export function proxyFromEnvironment(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const secure = server.protocol === 'https:';
  const proxy = secure ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  const host = server.hostname.replace(/^\[|\]$/g, '');
  if (!proxy || host === 'localhost') return undefined;

  const port = server.port || (secure ? '443' : '80');
  const exceptions = [...LOOPBACK, ...(env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',')];
  return exceptions.some((entry) => covers(entry.trim(), host, port)) ? undefined : proxy;
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const range = /^(.+)\/(\d+)$/.exec(entry);
  if (range) return inSubnet(host, range[1] ?? '', Number(range[2]));

  const [, name = entry, onlyPort = port] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (name === '' || onlyPort !== port) return false;
  if (isIP(name) || isIP(host)) return inSubnet(host, name);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inSubnet(host: string, network: string, prefix?: number): boolean {
  const version = isIP(network);
  const [family, bits] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (version === 0 || version !== isIP(host) || (prefix ?? bits) > bits) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, prefix ?? bits, family);
  return subnet.check(host, family);
}
