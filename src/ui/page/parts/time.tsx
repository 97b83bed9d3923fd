import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import { serverNow } from '../data/connection.js';

const Tick = createContext(0);
const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

/** One timer for all the times on the page. */
export function Clock({ children }: { readonly children: ComponentChildren }): VNode {
  const [tick, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((last) => last + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return <Tick.Provider value={tick}>{children}</Tick.Provider>;
}

function useSecondsSince(time: string): number {
  useContext(Tick);
  return Math.round((serverNow() - Date.parse(time)) / 1000);
}

/** In the largest `parts` units. One is enough for an age, which then seldom changes. */
function span(seconds: number, parts: 1 | 2): string {
  const [unit, size] = UNITS.find(([, each]) => seconds >= each) ?? ['s', 1];
  const rest = seconds % size;
  const hasRest = parts === 2 && rest >= size / (unit === 'd' ? 24 : 60);
  return `${Math.floor(seconds / size)}${unit}${hasRest ? ` ${span(rest, 1)}` : ''}`;
}

function Time({ time, children }: { readonly time: string; readonly children: ComponentChildren }): VNode {
  return (
    <time dateTime={time} title={new Date(time).toString()}>
      {children}
    </time>
  );
}

export function Ago({ time }: { readonly time: string }): VNode {
  const seconds = useSecondsSince(time);
  return <Time time={time}>{seconds < 5 ? 'just now' : `${span(seconds, 1)} ago`}</Time>;
}

export function Left({ until }: { readonly until: string }): VNode {
  const seconds = -useSecondsSince(until);
  return <Time time={until}>{seconds > 0 ? `${span(seconds, 2)} left` : 'ending'}</Time>;
}

const CLOCK = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });

export function clockTime(time: string): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? '' : CLOCK.format(date);
}
