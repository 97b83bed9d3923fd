// Makes sure that a Job that is reported as failed never runs afterwards.

import { UserError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { type ObjectRef, refTo } from '../../kube/resources.js';
import { type SessionOptions, withClient } from '../../kube/session.js';
import { sleepUnlessAborted } from '../../timing.js';
import { describeSpan, numberAt } from '../../values.js';
import type { JobObject } from './draft.js';

const POLL_MS = 200;
const DEFAULT_GRACE_SECONDS = 30;
/** For the requests, on top of the time that the pod has to stop. */
const MARGIN_MS = 15_000;

export interface JobStop {
  readonly isDeleted: boolean;
  /** Its pod is gone too, so the command can be run again safely. */
  readonly isOver: boolean;
  readonly account: string;
}

export interface StopOptions extends SessionOptions {
  /** Ends the wait for the pod, and not the delete. */
  readonly signal?: AbortSignal | undefined;
  onWait?(message: string): void;
}

/** Deletes the Job, and waits for its pod to go. It connects anew, since the command's own time may be up. */
export async function stopJob(job: JobObject, options: StopOptions): Promise<JobStop> {
  const { name, namespace } = job.metadata;
  const ref = refTo('Job', namespace, name);
  const grace = numberAt(job.spec.template, 'spec', 'terminationGracePeriodSeconds') ?? DEFAULT_GRACE_SECONDS;
  let isDeleted = false;
  let isOver = false;
  let problem = '';
  try {
    await withClient({ ...options, timeoutMs: grace * 1000 + MARGIN_MS }, async (client) => {
      // In the foreground, the Job stays until its pod has gone.
      await client.delete(ref, { propagation: 'Foreground' });
      isDeleted = true;
      options.onWait?.(`Deleted the Job ${namespace}/${name}. Its pod has up to ${describeSpan(grace * 1000)} to stop`);
      isOver = await untilGone(client, ref, options.signal);
    });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    problem = error.message;
  }
  const account = isOver
    ? 'The Job was deleted, so it will not run later.'
    : isDeleted
      ? `The Job was deleted, but its pod may still be running. Before you run it again, wait until "aldente job list" no longer shows ${name}.`
      : `The Job could not be deleted, so it may still run. ${problem}\nBefore you run it again, end it with "aldente job delete ${name}".`;
  return { isDeleted, isOver, account };
}

async function untilGone(client: KubeClient, ref: ObjectRef, signal: AbortSignal | undefined): Promise<boolean> {
  while ((await client.get(ref)) !== undefined) {
    if (signal?.aborted) return false;
    await sleepUnlessAborted(POLL_MS, signal);
  }
  return true;
}
