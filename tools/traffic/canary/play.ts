// A bad version and then a good one go out by canary, under the daemon, judged by Traefik's own metrics.
import { renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listAt, textAt } from '../../../src/values.js';
import { startPrometheus } from '../../prometheus-server.js';
import { checksInRecipe, TRAEFIK_METRICS } from '../../recipes.js';
import { type Route, writeFiles } from '../cases.js';
import { runAldente, startDaemon } from '../release.js';
import { GATEWAY } from '../rig/gateway-api.js';
import { imageOf } from '../rig/pod-servers.js';
import { RequestLoop, request } from '../rig/requests.js';
import { startRig } from '../rig/rig.js';
import { METRICS_ADDRESS } from '../rig/traefik.js';
import { writesOf } from '../writes.js';
import { type CanaryResult, FIRST_SHARE, type Tag } from './result.js';

const SHOP = new URL('http://shop.test/');
/** One more pod then has exactly the first step's share. */
const OLD_PODS = 9;
const INTERVAL_MS = 10;
const START_UP_MS = 2000;
/** Long enough for the old version to have metrics to be compared with, and for a late failure to show. */
const QUIET_MS = 10_000;

const image = (tag: Tag | 'old'): string => `example.test/shop:${tag}`;

export async function playCanaries(route: Route): Promise<CanaryResult[]> {
  const rig = await startRig(
    (pod) => (imageOf(pod) === image('old') ? 'ready' : { readyAfterMs: START_UP_MS }),
    (pod) => (imageOf(pod) === image('bad') ? 500 : 200),
  );
  const { cluster, servers } = rig;
  const prometheus = await startPrometheus([METRICS_ADDRESS], '1s');
  const settings = { edition: 2, tree: 'traffic', clusters: { local: { prometheus: { url: prometheus.url } } } };
  const tree = writeFiles(path.join(cluster.dir, 'tree'), [
    ['aldente.yaml', JSON.stringify(settings)],
    ['shop/kubernetes.yaml', instanceFile(route, 'old')],
  ]);
  await runAldente(cluster, tree, ['reconcile', '--wait']);
  await rig.waitFor(async () => ((await request(SHOP)).status === 200 ? [] : ['the old version']));
  const daemon = startDaemon(cluster, tree);
  const revisions = async (): Promise<readonly unknown[]> =>
    listAt(JSON.parse(await runAldente(cluster, tree, ['history', 'shop', '--output', 'json'])), 'revisions');

  const play = async (tag: Tag): Promise<CanaryResult> => {
    const loop = new RequestLoop(SHOP, INTERVAL_MS);
    await sleep(QUIET_MS);
    const auditOffset = (await cluster.readAuditLog(0)).length;
    const earlier = (await revisions()).length;
    const draft = path.join(cluster.dir, 'draft.yaml');
    writeFileSync(draft, instanceFile(route, tag));
    renameSync(draft, path.join(tree, 'shop/kubernetes.yaml'));

    const shippedAtMs = Date.now();
    const remaining = image(tag === 'good' ? 'good' : 'old');
    await rig.waitFor(() => {
      daemon.check();
      const isQuiet = servers.changedAtMs > shippedAtMs && Date.now() - servers.changedAtMs >= QUIET_MS;
      return isQuiet && servers.serving.every((pod) => imageOf(pod) === remaining) ? [] : [`only ${remaining} to run`];
    });
    const revision = async (): Promise<unknown> => (await revisions()).at(-earlier - 1);
    await rig.waitFor(async () => (textAt(await revision(), 'outcome') === 'rolling-out' ? ['the last watch'] : []));
    const replies = await loop.stop();

    const ended = await revision();
    const failed = listAt(ended, 'trials', 'shop.web', 'checks').find((each) => textAt(each, 'verdict') === 'fail');
    return {
      route,
      tag,
      outcome: textAt(ended, 'outcome'),
      replies,
      verdictAtMs: prometheus.timeOf(textAt(failed, 'query') ?? ''),
      writes: writesOf('aldente', await cluster.readAuditLog(auditOffset)),
    };
  };

  try {
    return [await play('bad'), await play('good')];
  } finally {
    await daemon.kill();
    await prometheus.stop();
    await rig.stop();
  }
}

function instanceFile(route: Route, tag: Tag | 'old'): string {
  const web = {
    image: image(tag),
    instances: OLD_PODS,
    ports: { http: 8080 },
    readiness: '/healthz',
    expose: { port: 80, host: SHOP.host, ingress: route === 'HTTPRoute' ? { gateway: GATEWAY } : {} },
    canary: [`${FIRST_SHARE}%`, '50%'],
    observe: '10s',
    checks: checksInRecipe(TRAEFIK_METRICS),
  };
  return JSON.stringify({ web });
}
