// What a proxy knows of a registration, whichever proxy it is.

export type ProxyName = 'envoy' | 'haproxy';

export const PROXY_TITLES: Record<ProxyName, string> = { envoy: 'Envoy', haproxy: 'HAProxy' };

interface Common {
  /** The address and the port are `undefined` for an HAProxy server whose name has none. */
  readonly ip: string | undefined;
  readonly port: number | undefined;
  /** The proxy's own word. */
  readonly health: string;
  readonly running: boolean;
}

export interface EnvoyBackend extends Common {
  readonly proxy: 'envoy';
  readonly ip: string;
  readonly weight: number;
  /** Which of Envoy's own checks has taken it out of the rotation. */
  readonly ejectedBy: 'health check' | 'outlier detection' | undefined;
}

export interface HaproxyBackend extends Common {
  readonly proxy: 'haproxy';
  readonly host: string;
  readonly checkStatus: string;
  readonly checkCode: string;
  readonly checkMs: number | undefined;
  readonly secondsSinceChange: number | undefined;
}

export type Backend = EnvoyBackend | HaproxyBackend;

export interface Answer {
  readonly backends: readonly Backend[];
  /** Only Envoy reports this. */
  readonly throughCasper?: boolean;
}

/** One that could not be read has an `error`, and no backends. */
export interface LocationReading extends Answer {
  readonly name: string;
  readonly error?: string;
}

export interface MeshReading {
  readonly proxy: ProxyName;
  readonly registration: string;
  /** Counts the backends in all locations together. */
  readonly expected: number;
  readonly locations: readonly LocationReading[];
  readonly hostnames: ReadonlyMap<string, string>;
  /** Why `expected` may be wrong. */
  readonly warnings: readonly string[];
}
