import type { Agent, AgentOptions } from 'node:http';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { SocksProxyAgent } from 'socks-proxy-agent';

/** In a file of its own, so that only those behind a proxy load these libraries. */
export function proxyAgent(proxy: URL, secure: boolean, options: AgentOptions, signal: AbortSignal): Agent {
  if (proxy.protocol.startsWith('socks')) {
    // Go lets the proxy resolve names under either scheme. This agent's timeout would also cut off busy sockets.
    return new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'), { ...options, timeout: undefined });
  }
  // A tunnel that is still being asked for isn't in the pool yet, so destroying the agent wouldn't end it.
  const proxyRequestOptions = { signal, rejectUnauthorized: true };
  const tunnel = { ...options, proxy, proxyRequestOptions };
  return secure ? new HttpsProxyAgent(tunnel) : new HttpProxyAgent(tunnel);
}
