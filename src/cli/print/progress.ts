import type { RolloutProgress } from '../../reconcile/engine/events.js';
import { describeTrial } from '../../reconcile/revisions/trial-text.js';
import type { TrialReport } from '../../results.js';
import { interactive, log } from '../log.js';
import { showStatus } from './terminal.js';

const WIDTH = 24;
/** A pass that is over by then needs no bar. */
const QUIET_MS = 300;
const REDRAW_MS = 50;

export class ProgressBar {
  private done = 0;
  private nextDraw = performance.now() + QUIET_MS;

  constructor(private readonly total: number) {}

  advance(label: string): void {
    this.done = Math.min(this.done + 1, this.total);
    if (performance.now() < this.nextDraw) return;
    this.nextDraw = performance.now() + REDRAW_MS;
    const filled = Math.round((WIDTH * this.done) / this.total);
    showStatus(`${'█'.repeat(filled)}${'░'.repeat(WIDTH - filled)} ${this.done}/${this.total} ${label}`);
  }
}

/**
 * Progress is one changing line on a terminal, and elsewhere a log line for each change. Each new cause of a wait is a
 * warning.
 */
export function rolloutProgress(): (rollouts: readonly RolloutProgress[]) => void {
  const said = new Map<string, string>();
  const warned = new Map<string, string | undefined>();
  const trialLine = (id: string, trial: TrialReport): string => {
    const line = `${id}: ${describeTrial(trial, Date.now())}`;
    // The time left is news at every look, so a log gets the line only with a new reading.
    const news = describeTrial(trial);
    if (!interactive && said.get(id) !== news) log.info({ instance: id, trial }, line);
    said.set(id, news);
    return line;
  };
  return (rollouts) => {
    const lines = rollouts.map((rollout) => {
      const { id, pods, why, trial } = rollout;
      if (trial) return trialLine(id, trial);
      const line = pods
        ? `${id}: ${pods.updated}/${pods.wanted} updated, ${pods.available} available${pods.old > 0 ? `, ${pods.old} old` : ''}`
        : `${id}: not healthy yet`;
      if (!interactive && said.get(id) !== line) log.info({ instance: id, ...pods }, line);
      said.set(id, line);
      if (why && warned.get(id) !== why) log.warn({ instance: id }, `${id} waits. ${why}`);
      warned.set(id, why);
      return line;
    });
    showStatus(lines.length > 0 ? `waiting for ${lines.length > 1 ? `${lines.length}: ` : ''}${lines.join('; ')}` : '');
  };
}
