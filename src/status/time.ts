/** How long an event or a restart stays news. */
const RECENT_MS = 15 * 60_000;

export function isRecent(time: number, now: number): boolean {
  return now - time <= RECENT_MS;
}

export function unixSeconds(timestamp: string | null | undefined): number | null {
  return timestamp ? Date.parse(timestamp) / 1000 : null;
}

/** As Python's `isoformat` writes it: `2026-01-02T03:04:05+00:00`. */
export function pythonTime(time: number, separator: 'T' | ' '): string {
  return `${new Date(time).toISOString().slice(0, 19).replace('T', separator)}+00:00`;
}

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
] as const;

/** Such as `45s`, `119m` or `3d`. */
export function roughly(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= 2 * size) ?? ['s', 1000];
  return `${Math.max(0, Math.floor(ms / size))}${unit}`;
}

export function ageOf(timestamp: string | null | undefined, now: number): string {
  return timestamp ? roughly(now - Date.parse(timestamp)) : '?';
}
