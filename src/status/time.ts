import { describeSpan } from '../values.js';

/** How long an event or a restart stays news. */
const RECENT_MS = 15 * 60_000;

export function isRecent(time: number, now: number): boolean {
  return now - time <= RECENT_MS;
}

export function unixSeconds(timestamp: string | null | undefined): number | null {
  return timestamp ? Date.parse(timestamp) / 1000 : null;
}

/** Writes a time as Python's `isoformat` does: `2026-01-02T03:04:05+00:00`. */
export function pythonTime(time: number, separator: 'T' | ' '): string {
  return `${new Date(time).toISOString().slice(0, 19).replace('T', separator)}+00:00`;
}

export function ageOf(timestamp: string | null | undefined, now: number): string {
  return timestamp ? describeSpan(Math.floor((now - Date.parse(timestamp)) / 1000) * 1000) : '?';
}
