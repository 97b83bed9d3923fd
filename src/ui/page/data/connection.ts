import { createContext } from 'preact';
import { useContext, useLayoutEffect, useState } from 'preact/hooks';
import type { ClusterState, Overview } from '../../api.js';
import { asFailure, type Failure, read } from './client.js';
import { useIsVisible } from './visible.js';

const POLL_MS = 500;
const RETRY_MS = 1500;
/** The first plan of a large fleet keeps the server from answering, which is no lost connection. */
const PATIENCE_MS = { usual: 10_000, loading: 120_000 };

export interface Connection {
  /** Changes whenever a view may have. */
  readonly version?: string | undefined;
  readonly clusters: readonly ClusterState[];
  readonly failure?: Failure | undefined;
  /** The server's time at its last answer, while there is a `failure`. */
  readonly lastHeard?: string | undefined;
}

export const ConnectionContext = createContext<Connection>({ clusters: [] });

export function useConnection(): Connection {
  return useContext(ConnectionContext);
}

export function isRead({ state }: ClusterState): boolean {
  return state === 'ready' || state === 'empty' || state === 'stale';
}

let lastHeard: string | undefined;
let skewMs = 0;

/** By the server's clock, since a phone's may be off. */
export function serverNow(): number {
  return Date.now() + skewMs;
}

export function usePolledConnection(): Connection {
  const [connection, setConnection] = useState<Connection>({ clusters: [] });
  const isVisible = useIsVisible();
  useLayoutEffect(() => {
    if (!isVisible) return undefined;
    const stop = new AbortController();
    let timer: number | undefined;
    let patienceMs = lastHeard ? PATIENCE_MS.usual : PATIENCE_MS.loading;
    const poll = async (): Promise<void> => {
      try {
        const { version, now, clusters } = await read<Overview>('/overview', stop.signal, patienceMs);
        patienceMs = clusters.some(({ state }) => state === 'loading') ? PATIENCE_MS.loading : PATIENCE_MS.usual;
        [lastHeard, skewMs] = [now, Date.parse(now) - Date.now()];
        const next = { version, clusters };
        setConnection((last) => (JSON.stringify(last) === JSON.stringify(next) ? last : next));
        if (!stop.signal.aborted) timer = setTimeout(poll, POLL_MS);
      } catch (error) {
        if (stop.signal.aborted) return;
        setConnection(({ clusters }) => ({ clusters, failure: asFailure(error), lastHeard }));
        timer = setTimeout(poll, RETRY_MS);
      }
    };
    void poll();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [isVisible]);
  return connection;
}
