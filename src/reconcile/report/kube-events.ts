import PQueue from 'p-queue';
import { messageOf } from '../../errors.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { type ObjectRef, refTo } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { numberAt, textAt } from '../../values.js';
import { DEFAULT_CONCURRENCY } from '../apply/queue.js';
import type { Change } from '../plan/step.js';
import { goesBack, isInCanary } from '../plan/step.js';
import { changedFieldNames, reasonOf } from '../report/report.js';

const REASONS: Partial<Record<Change['action'], readonly [reason: string, opening: string]>> = {
  create: ['Created', 'Created'],
  'new-code': ['NewCode', 'Bounced for new code'],
  'config-bounce': ['ConfigBounce', 'Bounced for a config change'],
  drift: ['DriftRepaired', 'Bounced to undo an edit of the pod template'],
};
const LONGEST_MESSAGE = 1000;

/**
 * Tells `kubectl describe` what we did and why. Events are kept until `flush`, so that they delay no write that
 * matters. An event that can't be written fails nothing.
 */
export class EventRecorder {
  private readonly unsent: { readonly ref: ObjectRef; readonly body: object }[] = [];
  private broken = false;

  constructor(
    private readonly client: KubeClient,
    private readonly onWarning: (message: string) => void,
  ) {}

  onWrite(change: Change, { ref, verb }: Write, stored: unknown): void {
    const words = REASONS[change.action];
    if (
      !words ||
      change.subject !== 'instance' ||
      !change.bundle ||
      verb === 'delete' ||
      ref.type !== change.target?.type
    )
      return;
    if (isInCanary(change)) {
      if (ref.name !== change.target.name)
        this.record(ref, stored, { type: 'Normal', reason: 'Canary', message: reasonOf(change) ?? '' });
      return;
    }
    if (goesBack(change)) {
      const cause = change.standing?.state === 'rolled-back' ? change.standing.reason?.split('\n')[0] : undefined;
      this.record(ref, stored, {
        type: 'Warning',
        reason: 'RolledBack',
        message: [change.reason?.split('\n')[0], cause].filter(Boolean).join(' '),
      });
      return;
    }
    const reason = reasonOf(change);
    const why =
      change.action === 'create'
        ? (reason ?? 'It is in the config, and was not in the cluster.')
        : (reason ?? changedFieldNames(change).join(', '));
    this.record(ref, stored, {
      type: 'Normal',
      reason: words[0],
      message: `${words[1]} (${change.bundle.configSha}): ${why}`,
    });
  }

  private record(
    ref: ObjectRef,
    stored: unknown,
    event: { readonly type: string; readonly reason: string; readonly message: string },
  ): void {
    const { namespace, type } = ref;
    const uid = textAt(stored, 'metadata', 'uid') ?? '';
    // The same write always gives the same name, so a retry leaves one event.
    const name = `${ref.name.slice(0, 200)}.${uid.slice(0, 8)}-${numberAt(stored, 'metadata', 'generation')}`;
    const now = new Date().toISOString();
    const body = {
      ...event,
      message: event.message.slice(0, LONGEST_MESSAGE),
      metadata: { name, namespace },
      involvedObject: { apiVersion: type.apiVersion, kind: type.kind, namespace, name: ref.name, uid },
      source: { component: 'aldente' },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    this.unsent.push({ ref: refTo('Event', namespace, name), body });
  }

  async flush(): Promise<void> {
    const sends = this.unsent.splice(0).map(
      ({ ref, body }) =>
        () =>
          this.send(ref, body),
    );
    await new PQueue({ concurrency: DEFAULT_CONCURRENCY }).addAll(sends);
  }

  private async send(ref: ObjectRef, body: object): Promise<void> {
    try {
      if (!this.broken) await this.client.create(ref, body);
    } catch (error) {
      if (this.broken || (error instanceof ApiError && error.isConflict)) return;
      this.broken = true;
      this.onWarning(`No more events are recorded in this pass. ${messageOf(error)}`);
    }
  }
}
