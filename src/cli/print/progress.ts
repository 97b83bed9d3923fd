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
