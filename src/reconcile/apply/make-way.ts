import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { Write } from '../../kube/write.js';
import { deleteWrite, perform, unlessRefused } from '../../kube/write.js';

// An ingress controller's webhook may refuse a second route for a host, so the old one must then go first.

const TRIES = 20;

/**
 * The delete that makes way for a write which a webhook has refused. It throws the refusal unless the same body would be
 * accepted in the rival's place, which shows that nothing else is wrong with it.
 */
export async function wayFor(client: KubeClient, write: Write, refusal: unknown): Promise<Write> {
  if (!(refusal instanceof ApiError && refusal.fromWebhook && write.verb === 'apply' && write.rival)) throw refusal;
  const { type, namespace, name, uid } = write.rival;
  const body = { ...write.body, metadata: { ...write.body.metadata, namespace, name } };
  const inItsPlace: Write = { verb: 'apply', ref: { type, namespace, name }, body, uid };
  if ((await unlessRefused(perform(client, inItsPlace, { dryRun: true }))) === undefined) throw refusal;
  return deleteWrite(write.rival, 'Background');
}

/** The webhook may go by a cache, which still has what was deleted a moment ago. */
export async function untilWebhookAgrees(send: () => Promise<unknown>): Promise<unknown> {
  for (let tries = 1; ; tries++) {
    try {
      return await send();
    } catch (error) {
      if (!(error instanceof ApiError && error.fromWebhook) || tries === TRIES) throw error;
      await sleep(tries * 50);
    }
  }
}
