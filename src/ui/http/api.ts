import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import PQueue from 'p-queue';
import type { Overview } from '../api.js';
import type { Board } from '../board/board.js';
import { Pacer } from '../pacer.js';
import { findService } from '../routes/find.js';
import { activity, instances, services } from '../routes/fleet.js';
import { logsOf } from '../routes/logs.js';
import { PAASTA_ROUTES, paasta, withoutNulls } from '../routes/paasta.js';
import { Asked, HttpError } from '../routes/request.js';
import { detail, diff, events, history } from '../routes/service.js';
import { Body } from './body.js';

const MOST = { streams: 20, waiting: 200, remembered: 50, paastaAtOnce: 8 };

/** Answers the routes that have data. Their work takes turns, and pages that ask the same thing share one answer. */
export class Api {
  private readonly run = randomUUID().slice(0, 8);
  private readonly pacer = new Pacer();
  private readonly turns = new PQueue({ concurrency: 1 });
  /** These may wait for kubelets and proxies, so they don't hold a turn. */
  private readonly paastaTurns = new PQueue({ concurrency: MOST.paastaAtOnce });
  private answers = { version: '', byAddress: new Map<string, Body>() };
  private streams = 0;

  constructor(private readonly boards: readonly Board[]) {}

  /** `path` is what follows `/api/v1`. */
  async answer(path: readonly string[], query: URLSearchParams, response: ServerResponse): Promise<void> {
    const asked = new Asked(query, this.boards);
    const [first, service = '', part] = path;
    if (first === 'overview' && path.length === 1) return Body.json(this.overview).send(response);
    if (first === 'services' && part === 'logs' && path.length === 3) return this.stream(asked, service, response);
    const address = JSON.stringify([path, [...query]]);
    const body = await this.inTurn(async () => {
      const { version } = this;
      if (this.answers.version !== version || this.answers.byAddress.size > MOST.remembered)
        this.answers = { version, byAddress: new Map() };
      const { byAddress } = this.answers;
      const known = byAddress.get(address);
      if (known) return known;
      const made = Body.json(await route(path, asked));
      asked.assertNoOthers();
      byAddress.set(address, made);
      return made;
    });
    await body.send(response);
  }

  /** `path` is what follows `/v1`. */
  async answerPaasta(path: readonly string[], query: URLSearchParams, response: ServerResponse): Promise<void> {
    const [first, service = '', instance = '', name = ''] = path;
    if (first !== 'services' || path.length !== 4 || !PAASTA_ROUTES.includes(name))
      throw new HttpError(404, `There is only /v1/services/SERVICE/INSTANCE/ with ${PAASTA_ROUTES.join(', ')}.`);
    assertRoom(this.paastaTurns);
    const document = await this.paastaTurns.add(async () => {
      // The turn ends where the reading first waits for something.
      const { reading } = await this.inTurn(() => {
        const begun = paasta(new Asked(query, this.boards), service, instance, name);
        return Promise.race([begun.catch(() => {}), new Promise(setImmediate)]).then(() => ({ reading: begun }));
      });
      return reading;
    });
    if (document) await Body.json(document, withoutNulls).send(response);
    else response.writeHead(204).end();
  }

  private get version(): string {
    return [this.run, ...this.boards.map(({ version }) => version)].join('-');
  }

  private get overview(): Overview {
    return { version: this.version, now: new Date().toISOString(), clusters: this.boards.map(({ state }) => state) };
  }

  private inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    assertRoom(this.turns);
    return this.turns.add(() => this.pacer.run(work));
  }

  private async stream(asked: Asked, service: string, response: ServerResponse): Promise<void> {
    const write = await this.inTurn(() => logsOf(findService(asked, service), asked));
    asked.assertNoOthers();
    if (this.streams >= MOST.streams) throw new HttpError(429, `${MOST.streams} logs are open already`, 'Close one.');
    response.writeHead(200, { 'content-type': 'application/x-ndjson; charset=utf-8', 'x-accel-buffering': 'no' });
    if (response.req.method === 'HEAD') return void response.end();
    response.flushHeaders();
    this.streams++;
    // A log may be quiet for longer than the server lets a connection idle.
    const idleMs = response.socket?.timeout ?? 0;
    response.socket?.setTimeout(0);
    await write(response).finally(() => this.streams--);
    response.socket?.setTimeout(idleMs);
  }
}

function assertRoom({ size }: PQueue): void {
  if (size >= MOST.waiting) throw new HttpError(429, 'Too many requests are waiting', 'Try again.');
}

function route(path: readonly string[], asked: Asked): object | Promise<object> {
  const [first, service, ...rest] = path;
  if (service === undefined) {
    if (first === 'instances') return instances(asked);
    if (first === 'services') return services(asked);
    if (first === 'activity') return activity(asked);
  } else if (first === 'services') {
    const part = rest.join('/');
    if (part === '') return detail(findService(asked, service), asked);
    if (part === 'events') return events(findService(asked, service));
    if (part === 'diff') return diff(findService(asked, service));
    if (/^history(\/\d{1,9})?$/.test(part)) return history(findService(asked, service), rest[1]);
  }
  throw new HttpError(404, 'There is no such route', 'Start with /api/v1/instances.');
}
