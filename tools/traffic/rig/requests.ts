import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../../src/errors.js';
import { ENTRY_POINT } from './traefik.js';

const INTERVAL_MS = 200;
const TIMEOUT_MS = 10_000;
const agent = new http.Agent({ keepAlive: true, timeout: TIMEOUT_MS });

export interface Reply {
  readonly sentAtMs: number;
  /** The HTTP status, or why there is none. */
  readonly status: number | string;
  readonly body: string;
}

/** One GET through Traefik, with no retry. */
export function request(url: URL): Promise<Reply> {
  const sentAtMs = Date.now();
  const options = { ...ENTRY_POINT, agent, path: url.pathname, headers: { host: url.host } };
  return new Promise((resolve) => {
    const fail = (error: Error): void => resolve({ sentAtMs, status: codeOf(error) ?? error.message, body: '' });
    const sent = http.get(options, (response) => {
      const chunks: Buffer[] = [];
      response.on('error', fail).on('data', (chunk) => chunks.push(chunk));
      response.on('end', () => resolve({ sentAtMs, status: response.statusCode ?? 0, body: chunks.join('') }));
    });
    sent.on('error', fail).on('timeout', () => sent.destroy(new Error('no answer')));
  });
}

/** Requests at a steady rate, however slow the replies are. */
export class RequestLoop {
  private readonly replies: Promise<Reply>[] = [];
  private isStopped = false;

  constructor(url: URL, intervalMs = INTERVAL_MS) {
    void this.send(url, intervalMs);
  }

  /** Gives every reply, in the order of the requests. */
  stop(): Promise<Reply[]> {
    this.isStopped = true;
    return Promise.all(this.replies);
  }

  private async send(url: URL, intervalMs: number): Promise<void> {
    // Loops that start together shouldn't send together.
    await sleep(Math.random() * intervalMs);
    while (!this.isStopped) {
      this.replies.push(request(url));
      await sleep(intervalMs);
    }
  }
}
