import type { IncomingMessage } from 'node:http';
import { addAbortSignal } from 'node:stream';
import { finished } from 'node:stream/promises';

/** Turns a 2xx response into a result. If it throws, the try has failed. */
export type BodyReader<T> = (response: IncomingMessage) => Promise<T>;

/** The connection held, but the body isn't what was asked for. */
export class BadBody extends Error {
  constructor(readonly cutShort: boolean) {
    super(cutShort ? 'its answer was cut short' : 'its answer was not JSON');
  }
}

export async function readBodyText(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  await finished(response.on('data', (chunk: Buffer) => chunks.push(chunk)));
  return Buffer.concat(chunks).toString();
}

/** Reads to the end, and holds on to no more than the last `bytes`. */
export async function readBodyTail(response: IncomingMessage, bytes: number): Promise<string> {
  let tail = Buffer.alloc(0);
  await finished(
    response.on('data', (chunk: Buffer) => {
      tail = Buffer.concat([tail, chunk]).subarray(-bytes);
    }),
  );
  return tail.toString();
}

export async function readBodyJson(response: IncomingMessage): Promise<unknown> {
  return parseBody(response, await readBodyText(response));
}

export function parseBody(response: IncomingMessage, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // A server or proxy that fails while encoding can still end the response cleanly.
    throw new BadBody(response.headers['content-type']?.includes('json') ?? false);
  }
}

/** A connection that breaks ends the lines without an error. The result says whether the answer was whole. */
export async function* readLines(response: IncomingMessage, signal: AbortSignal): AsyncGenerator<string, boolean> {
  let rest = '';
  try {
    for await (const chunk of addAbortSignal(signal, response).setEncoding('utf8')) {
      // Only the new chunk is searched, so that a long line is not read again as each part of it arrives.
      const lines = String(chunk).split('\n');
      lines[0] = `${rest}${lines[0]}`;
      rest = lines.pop() ?? '';
      yield* lines;
    }
  } catch {
    return false;
  }
  if (rest !== '') yield rest;
  return true;
}
