// A reading of the mesh, set against the instance's pods.
import type { Pod } from '../../kube/pods.js';
import { byCodePoint } from '../../values.js';
import { type Backend, type LocationReading, type MeshReading, PROXY_TITLES } from './backends.js';

export interface ListedBackend {
  readonly backend: Backend;
  readonly hostname: string;
  /** There is no pod if the backend is not one of this instance's. */
  readonly pod: Pod | undefined;
}

export interface LocationView extends Omit<LocationReading, 'backends'> {
  readonly running: number;
  /** The list is empty unless the backends were asked for. */
  readonly listed: readonly ListedBackend[];
}

export interface MeshView extends Pick<MeshReading, 'proxy' | 'registration' | 'warnings'> {
  readonly expectedPerLocation: number;
  readonly locations: readonly LocationView[];
  /** Whether some location has the pod as a healthy backend; `undefined` if only one that wasn't read could. */
  isReady(pod: Pod): boolean | undefined;
}

export function meshView(reading: MeshReading, pods: readonly Pod[], withBackends: boolean): MeshView {
  const { proxy, registration, warnings, expected, locations } = reading;
  const healthy = new Set(
    locations.flatMap(({ backends }) => backends.flatMap(({ running, ip }) => (running && ip) || [])),
  );
  const whole = locations.every(({ error }) => error === undefined);
  return {
    proxy,
    registration,
    warnings,
    expectedPerLocation: Math.floor(expected / locations.length),
    locations: locations.map(({ backends, ...location }) => ({
      ...location,
      running: backends.filter(({ running }) => running).length,
      listed: withBackends ? inOrder(reading, backends, pods) : [],
    })),
    isReady: ({ status }) => healthy.has(status.podIP ?? '') || (whole ? false : undefined),
  };
}

export function meshErrors(id: string, { proxy, locations }: MeshView): string[] {
  return locations.flatMap(({ name, error }) =>
    error === undefined ? [] : `Could not ask ${PROXY_TITLES[proxy]} in ${name} about ${id}: ${error}`,
  );
}

/** Backends that match a pod come first, in pod order. Then those that the proxy calls healthy come before the rest. */
function inOrder(
  { proxy, hostnames }: MeshReading,
  backends: readonly Backend[],
  pods: readonly Pod[],
): ListedBackend[] {
  // A pod that has ended keeps its IP in its status, though another may have it now.
  const alive = pods.filter(({ status }) => status.podIP && status.phase !== 'Failed' && status.phase !== 'Succeeded');
  const ranks = new Map(alive.map(({ status }, rank) => [status.podIP, rank]));
  const rankOf = ({ ip }: Backend): number => ranks.get(ip) ?? alive.length;
  const direction = proxy === 'envoy' ? 1 : -1;
  return backends
    .toSorted((left, right) => rankOf(left) - rankOf(right) || direction * byCodePoint(left.health, right.health))
    .map((backend) => ({
      backend,
      hostname: backend.proxy === 'envoy' ? (hostnames.get(backend.ip) ?? backend.ip) : backend.host,
      pod: alive[rankOf(backend)],
    }));
}
