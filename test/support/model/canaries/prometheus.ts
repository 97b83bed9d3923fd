// A stand-in for Prometheus, which answers by the images of the pods that a query names.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Json } from '../../api.js';
import { fateOf } from '../deploys/repository.js';
import { allOf, isReady } from '../order/objects.js';
import type { Stage } from '../order/stage.js';

export const CHECKS = { errors: { query: 'errors{pod=~"$pods"}', max: 0.01 } };

/** By image, how and until when its pods give no verdict. */
export type Silences = Map<string, { readonly how: string; readonly until: number }>;

const readyAt = ({ status }: Json) =>
  Date.parse(status.conditions.find(({ type }) => type === 'Ready').lastTransitionTime);

/** Gives its URL. */
export async function startPrometheus({ journal, now, count }: Stage, silences: Silences): Promise<string> {
  /** `undefined` while it is out of reach. */
  const valuesOf = (query: string, time: number): string[] | undefined => {
    const pattern = new RegExp(`^(${query.split('"')[1]})$`);
    const images = allOf(journal.latest, 'Pod')
      .filter((pod) => pattern.test(pod.metadata.name) && isReady(pod) && readyAt(pod) <= time)
      .map(({ spec }) => spec.containers[0].image);
    if (images.length === 0) return [];
    const { how, until = 0 } = silences.get(images[0]) ?? {};
    if ((how === 'out of reach' ? now() : time) >= until)
      return [images.some((image) => fateOf(image) === 'errs') ? '0.5' : '0'];
    count('seen: an unknown verdict');
    return how === 'out of reach' ? undefined : how === 'NaN' ? ['NaN'] : [];
  };
  const server = createServer(async (request, response) => {
    const { query, time } = Object.fromEntries(new URLSearchParams(await text(request).catch(() => '')));
    const result = valuesOf(query ?? '', Number(time) * 1000)?.map((value) => ({ value: [Number(time), value] }));
    response.writeHead(result ? 200 : 503).end(result && JSON.stringify({ data: { resultType: 'vector', result } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return `http://127.0.0.1:${(server.address() as Json).port}`;
}
