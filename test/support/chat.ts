import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Json } from './api.js';

export const WEBHOOK_TOKEN = 'hook-s3cret';

/** A webhook on loopback that keeps its messages, until the test ends. */
export async function startChat(answer: (response: ServerResponse) => unknown = (response) => response.end('ok')) {
  const messages: Json[] = [];
  const server = createServer(async (request, response) => {
    messages.push(await json(request));
    answer(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${WEBHOOK_TOKEN}`,
    messages,
    close,
    /** Of the format `json`: each message as its events, such as `healthy shop`. */
    told: () =>
      messages.map(({ events }) =>
        events.map(({ event, service, instance }) => `${event} ${instance ?? service}`).sort(),
      ),
  };
}
