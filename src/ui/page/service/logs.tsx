import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { go, linkWith, type Query } from '../address.js';
import { LINES_KEPT, type LogLine, type LogStream, useLogStream } from '../data/log-stream.js';
import { Command } from '../parts/command.js';
import { Icon } from '../parts/icon.js';
import { Failed } from '../parts/loaded.js';
import { Status, type Tone, Warnings } from '../parts/status.js';
import { clockTime } from '../parts/time.js';

import { commandIn, pathOf, type TabProps } from './tab.js';

const STATES: Readonly<Record<LogStream['state'] | 'paused', readonly [Tone, string]>> = {
  opening: ['idle', 'Opening'],
  open: ['rolling', 'Following'],
  paused: ['held', 'Paused'],
  done: ['idle', 'Ended'],
  limit: ['held', 'Stopped at its limit'],
  lost: ['problem', 'Lost, trying again'],
};
/** A terminal's colours would show as litter. */
const COLOURS = /\p{Cc}\[[\d;]*m/gu;

export function Logs({ detail, address }: TabProps): VNode {
  const { instance, pod, container, previous, q = '' } = address.query;
  const pods = detail.instances.filter((each) => !instance || each.instance === instance).flatMap((each) => each.pods);
  const containers = pods.filter(({ name }) => !pod || name === pod).flatMap((each) => each.containers);
  const choose = (changes: Query): void => go(linkWith(address, changes));
  const path = pathOf(detail, 'logs', { instance, pod, container, previous: previous && 'true' });
  const flags = [...(container ? ['--container', container] : []), previous ? '--previous' : '--follow'];
  return (
    <>
      <search class="filters">
        <Choice
          label="Instance"
          any="All instances"
          value={instance}
          of={detail.instances.flatMap((each) => each.instance || [])}
          onChoose={(name) => choose({ instance: name, pod: undefined, container: undefined })}
        />
        <Choice
          label="Pod"
          any="All pods"
          value={pod}
          of={pods.map(({ name }) => name)}
          onChoose={(name) => choose({ pod: name })}
        />
        {(container || pods.some((each) => each.containers.length > 1)) && (
          <Choice
            label="Container"
            any="Main container"
            value={container}
            of={containers}
            onChoose={(name) => choose({ container: name })}
          />
        )}
        <label class="search">
          <Icon name="search" />
          <span class="unseen">Filter the lines</span>
          <input
            type="search"
            value={q}
            placeholder="Filter the lines"
            onInput={({ currentTarget }) => go(linkWith(address, { q: currentTarget.value }), 'replace')}
          />
        </label>
        <label class="tick">
          <input
            type="checkbox"
            checked={Boolean(previous)}
            onChange={() => choose({ previous: previous ? undefined : 'true' })}
          />
          Before the last restart
        </label>
      </search>
      <Stream key={path} path={path} filter={q.toLowerCase()} />
      <Command
        label="In a terminal"
        command={commandIn(detail, 'logs', instance ? `${detail.service}.${instance}` : detail.service, ...flags)}
      />
    </>
  );
}

interface ChoiceProps {
  readonly label: string;
  readonly any: string;
  readonly value: string | undefined;
  readonly of: readonly string[];
  readonly onChoose: (value: string) => void;
}

/** What the address names stays on offer after it has gone, as a pod does. */
function Choice({ label, any, value, of, onChoose }: ChoiceProps): VNode {
  return (
    <select aria-label={label} value={value ?? ''} onChange={({ currentTarget }) => onChoose(currentTarget.value)}>
      <option value="">{any}</option>
      {[...new Set([...of, ...(value ? [value] : [])])].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

function Stream({ path, filter }: { readonly path: string; readonly filter: string }): VNode {
  const [isPaused, setIsPaused] = useState(false);
  const [attempt, setAttempt] = useState(0);
  const { state, lines, notices, failure } = useLogStream(path, isPaused, attempt);
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const shown = useMemo(
    () =>
      lines
        .filter(({ text }) => text.toLowerCase().includes(filter))
        .map((line) => <Line key={line.key} line={line} />),
    [lines, filter],
  );
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [shown]);

  if (failure?.status !== undefined && lines.length === 0) return <Failed failure={failure} />;
  const [tone, label] = STATES[isPaused ? 'paused' : state];
  const hasEnded = state === 'done' || state === 'limit';
  return (
    <>
      <Warnings of={notices} />
      <div class="card logs">
        <div class="spread">
          <Status tone={tone}>{label}</Status>
          {lines.length === LINES_KEPT && <span class="quiet">The last {LINES_KEPT} lines</span>}
          <button
            type="button"
            class="button"
            onClick={() => (hasEnded ? setAttempt(attempt + 1) : setIsPaused(!isPaused))}
          >
            {hasEnded ? 'Read again' : isPaused ? 'Follow' : 'Pause'}
          </button>
        </div>
        <div
          ref={box}
          class="log"
          role="log"
          aria-live="off"
          aria-label="Log lines"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
          tabIndex={0}
          onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
            isAtEnd.current = scrollHeight - scrollTop - clientHeight < 24;
          }}
        >
          {shown}
          {shown.length === 0 && state !== 'opening' && (
            <p class="quiet">{lines.length > 0 ? 'No line matches.' : 'No lines.'}</p>
          )}
        </div>
      </div>
    </>
  );
}

function Line({ line }: { readonly line: LogLine }): VNode {
  return useMemo(
    () => (
      <div>
        <span class="quiet">{clockTime(line.time)}</span>{' '}
        <span class="pod" title={line.pod}>
          {line.pod}
        </span>{' '}
        <bdi>{line.text.replace(COLOURS, '')}</bdi>
      </div>
    ),
    [line],
  );
}
