import { useEffect, useState } from 'preact/hooks';
import type { LogEntry } from '../../api.js';
import { asFailure, type Failure, request } from './client.js';
import { useIsVisible } from './visible.js';

export const LINES_KEPT = 2000;
const RETRY_MS = 3000;

export type LogLine = Extract<LogEntry, { type: 'line' }> & { readonly key: number };

export interface LogStream {
  readonly state: 'opening' | 'open' | 'done' | 'limit' | 'lost';
  readonly lines: readonly LogLine[];
  readonly notices: readonly string[];
  readonly failure?: Failure | undefined;
}

const OPENING: LogStream = { state: 'opening', lines: [], notices: [] };

/** A stream begins with the last lines, so one that is opened again replaces what was shown. A new `attempt` does that. */
export function useLogStream(path: string, isPaused: boolean, attempt: number): LogStream {
  const [stream, setStream] = useState(OPENING);
  const isWanted = useIsVisible() && !isPaused;
  useEffect(() => {
    if (!isWanted) return undefined;
    const stop = new AbortController();
    let timer: number | undefined;
    const follow = async (): Promise<void> => {
      let failure: Failure | undefined;
      try {
        const response = await request(path, stop.signal);
        let current: LogStream = { ...OPENING, state: 'open' };
        setStream(current);
        for await (const entries of entriesOf(response)) {
          current = withEntries(current, entries);
          setStream(current);
        }
        if (current.state !== 'open') return;
      } catch (error) {
        failure = asFailure(error);
      }
      if (stop.signal.aborted) return;
      setStream((last) => ({ ...last, state: 'lost', failure }));
      timer = setTimeout(follow, RETRY_MS);
    };
    void follow();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path, isWanted, attempt]);
  return stream;
}

async function* entriesOf({ body }: Response): AsyncGenerator<LogEntry[]> {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = (rest + chunk.value).split('\n');
    rest = lines.pop() ?? '';
    yield lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}

let nextKey = 0;

function withEntries(stream: LogStream, entries: readonly LogEntry[]): LogStream {
  const lines = entries.flatMap((entry) => (entry.type === 'line' ? [{ ...entry, key: nextKey++ }] : []));
  const notices = entries.flatMap((entry) => (entry.type === 'notice' ? [entry.text] : []));
  return {
    state: entries.find((entry) => entry.type === 'end')?.reason ?? stream.state,
    lines: [...stream.lines, ...lines].slice(-LINES_KEPT),
    notices: [...new Set([...stream.notices, ...notices])].slice(-5),
  };
}
