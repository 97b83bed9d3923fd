import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { asFailure, type Failure, read } from './client.js';
import { useConnection } from './connection.js';
import { useIsVisible } from './visible.js';

/** Pods and events change with no new version of the overview, and so do the spans of time in notes. */
export const OFTEN_MS = 2000;
const SELDOM_MS = 15_000;

export interface Resource<T> {
  /** The last answer. It stays while another path is being read, and when a later read of the same path fails. */
  readonly data?: T | undefined;
  readonly failure?: Failure | undefined;
}

/** Reads a path, and again when the overview changes, or else after `everyMs`. */
export function useResource<T>(path: string, everyMs = SELDOM_MS): Resource<T> {
  const [resource, setResource] = useState<Resource<T> & { readonly path?: string }>({});
  const { version } = useConnection();
  const isVisible = useIsVisible();
  const refresh = useRef<() => void>(() => {});

  useLayoutEffect(() => {
    if (version !== undefined) refresh.current();
  }, [version]);

  useLayoutEffect(() => {
    if (!isVisible) return undefined;
    const stop = new AbortController();
    let timer: number | undefined;
    // A read is never cut short for a newer version, or a busy fleet would never be shown.
    let state: 'idle' | 'reading' | 'outdated' = 'idle';
    const finish = (delayMs: number): void => {
      if (!stop.signal.aborted) timer = setTimeout(load, state === 'outdated' ? 0 : delayMs);
      state = 'idle';
    };
    const load = async (): Promise<void> => {
      clearTimeout(timer);
      state = 'reading';
      try {
        const data = await read<T>(path, stop.signal);
        if (!stop.signal.aborted) setResource({ data, path });
        finish(everyMs);
      } catch (error) {
        if (stop.signal.aborted) return;
        const failure = asFailure(error);
        setResource((last) => ({
          data: last.path === path && failure.status !== 404 ? last.data : undefined,
          failure,
          path,
        }));
        finish(OFTEN_MS);
      }
    };
    refresh.current = () => {
      if (state === 'idle') void load();
      else state = 'outdated';
    };
    void load();
    return () => {
      stop.abort();
      clearTimeout(timer);
      refresh.current = () => {};
    };
  }, [path, everyMs, isVisible]);
  return resource;
}
