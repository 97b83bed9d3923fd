import { expect, it } from 'vitest';
import { parseLive } from '../../src/kube/live.js';
import { RESOURCES } from '../../src/kube/resources.js';
import { contentQueries } from '../../src/reconcile/read/content-queries.js';

const SERVICE = 'aldente.dev/service';

/** One object for each of `count` services, each in a namespace of its own unless one is given. */
function objects(count, namespace = undefined, type = RESOURCES.Deployment) {
  return Array.from({ length: count }, (_, index) =>
    parseLive(type, {
      metadata: { name: 'web', namespace: namespace ?? `ns${index}`, labels: { [SERVICE]: `svc${index}` } },
    }),
  );
}

const named = (from, to) =>
  `${SERVICE} in (${Array.from({ length: to - from }, (_, index) => `svc${from + index}`).join()})`;

it.each([
  {
    name: 'a few services are named in one list',
    wanted: objects(30),
    listed: 30,
    queries: [{ labelSelector: named(0, 30) }],
  },
  {
    name: 'most of a large fleet is one list of every service',
    wanted: objects(600),
    listed: 1000,
    queries: [{ labelSelector: SERVICE }],
  },
  {
    name: 'a part of a fleet is named a hundred services at a time',
    wanted: objects(400),
    listed: 4000,
    queries: [0, 100, 200, 300].map((from) => ({ labelSelector: named(from, from + 100) })),
  },
  {
    name: 'a larger part is listed by namespace, so that the server does not search the whole fleet many times',
    wanted: objects(401),
    listed: 4010,
    queries: Array.from({ length: 401 }, (_, index) => ({
      namespace: `ns${index}`,
      labelSelector: named(index, index + 1),
    })),
  },
  {
    name: 'a namespace that many of those services share is listed once',
    wanted: objects(401, 'apps'),
    listed: 4010,
    queries: [{ namespace: 'apps', labelSelector: SERVICE }],
  },
  {
    name: 'a list of ConfigMaps leaves config files out',
    wanted: objects(401, 'apps', RESOURCES.ConfigMap),
    listed: 4010,
    queries: [{ namespace: 'apps', labelSelector: `${SERVICE},!aldente.dev/instance` }],
  },
])('$name', ({ wanted, listed, queries }) => {
  expect(contentQueries(wanted, listed)).toEqual(queries);
});
