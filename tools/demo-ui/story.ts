// What happens to the demo's fleet.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Stage } from './stage.js';
import { CLUSTERS } from './tree.js';

/** Longer than the three steps of shop's canary, its rollout and its last watch. */
const ROUND_MS = 240_000;

/** Leaves a failing service, a rollback, a hold and a freeze, with changes that wait for them, and a daemon in each cluster. */
export async function setScene({ tree, aldente, start, crashing }: Stage): Promise<void> {
  await Promise.all(CLUSTERS.map((cluster) => aldente('ada', 'reconcile', '-c', cluster, '--wait')));
  await aldente('grace', 'hold', '-c', 'prod', 'search.indexer', '--for', '2h', '--reason', 'memory leak');
  await aldente('ada', 'freeze', '-c', 'prod', 'accounts', '--for', '48h', '--reason', 'year-end audit');

  crashing.add('mailer:1.0.0').add('checkout:3.2.0');
  const releases = [
    ['linus', 'search', '7.5.0', CLUSTERS, 'Rank recent products higher'],
    ['ada', 'accounts', '5.3.0', CLUSTERS, 'Offer passkeys at sign-in'],
    ['ken', 'checkout', '3.2.0', ['prod'], 'Retry declined cards once'],
    ['grace', 'mailer', '1.0.0', ['prod'], 'Move to the new mail relay'],
  ] as const;
  for (const [author, service, tag, clusters, subject] of releases) {
    for (const cluster of clusters) tree.setTag(service, cluster, tag, { env: { LOG_LEVEL: 'info' } });
    tree.commit(author, subject);
    await Promise.all(clusters.map((cluster) => aldente(author, 'reconcile', '-c', cluster, service)));
  }
  for (const cluster of CLUSTERS) start('daemon', '-c', cluster, '--no-leader-election', '--listen', '127.0.0.1:0');
}

/** Every second release of shop fails its checks. */
export function releaseShop({ tree, decaying }: Stage, round: number): void {
  const tag = `1.${5 + round}.0`;
  const isBad = round % 2 === 1;
  if (isBad) decaying.add(`shop:${tag}`);
  for (const cluster of CLUSTERS) tree.setTag('shop', cluster, tag);
  tree.commit('ada', isBad ? 'Cache prices in the basket' : 'Show delivery dates in the basket');
}

export async function keepReleasing(stage: Stage): Promise<never> {
  for (let round = 0; ; round++) {
    releaseShop(stage, round);
    for (const cluster of CLUSTERS) {
      await sleep(ROUND_MS / 3);
      stage.tree.setTag('blog', cluster, `2.${1 + round}.0`);
      stage.tree.commit('ken', cluster === 'prod' ? 'Promote the blog' : 'Publish the weekly post');
    }
    await sleep(ROUND_MS / 3);
  }
}
