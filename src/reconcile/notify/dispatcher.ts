import type { NotifySetting } from '../../config/edition2/notify.js';
import { serviceOf } from '../../config/selector.js';
import type { Run } from '../../config/target.js';
import { messageOf } from '../../errors.js';
import { templateIn } from '../../format/bundle.js';
import type { KubeClient } from '../../kube/client.js';
import type { Clock } from '../../timing.js';
import { untilAborted } from '../../timing.js';
import { count } from '../../values.js';
import { imageOf } from '../../wrappers/pod-template.js';
import type { Outcome } from '../apply/outcome.js';
import type { EngineEvent } from '../engine/events.js';
import type { Pass } from '../pass.js';
import { activeRecordsIn } from '../plan/deploy.js';
import { stepKey } from '../plan/step.js';
import { whoDeploys } from '../read/checkout.js';
import { headOf } from '../revisions/history.js';
import type { Block } from './blocks.js';
import { findingsOf } from './blocks.js';
import { Ledger } from './ledger.js';
import type { Notice } from './notice.js';
import { approvalNotice, eventsOf, isWanted, noticesOf } from './notice.js';
import { Outbox, QUIET_MS } from './outbox.js';
import type { Webhook } from './webhook.js';
import { SEND_TIMEOUT_MS, send, urlOf } from './webhook.js';

interface Surroundings {
  readonly clock: Clock;
  readonly env: NodeJS.ProcessEnv;
  readonly by: string | undefined;
  onWarning(message: string): void;
}

/** Makes notices of the engine's events, and gives each to the webhooks that want it. The engine never waits for it. */
export class Dispatcher {
  private readonly outboxes = new Map<string, Outbox>();
  private readonly ledger: Ledger;
  private readonly closing = new AbortController();
  private readonly warned = new Set<string>();
  private settings: readonly NotifySetting[] = [];
  private pass: Pass | undefined;
  private outcomes = new Map<string, Outcome>();
  private hasNewFindings = false;
  private watchingBlocks: Promise<void> | undefined;

  constructor(
    client: KubeClient,
    private readonly surroundings: Surroundings,
  ) {
    this.ledger = new Ledger(client, surroundings.clock);
  }

  take(event: EngineEvent, run: Run, settings: readonly NotifySetting[]): void {
    this.settings = settings;
    if (event.type === 'revision')
      for (const notice of noticesOf(event.revision, event.history)) this.post(notice, run);
    if (event.type === 'approval') this.post(approvalNotice(event.id, event.revision, event.history), run);
    if (event.type === 'planned') this.pass = event.pass;
    else if (event.type !== 'outcome' || event.outcome.rollout) return;
    // A rollback plans from the record, and knows nothing of what the tree asks for.
    if (this.pass?.input.options.onlyGoesBack || !settings.some((each) => eventsOf(each).includes('blocked'))) return;
    if (event.type === 'outcome') this.outcomes.set(stepKey(event.outcome.step), event.outcome);
    this.hasNewFindings = true;
    this.watchingBlocks ??= this.watchBlocks();
  }

  async close(): Promise<void> {
    this.closing.abort();
    if (this.watchingBlocks)
      await untilAborted(this.watchingBlocks, AbortSignal.timeout(SEND_TIMEOUT_MS)).catch(() =>
        this.warnOfBlocks('The API server did not answer in time.'),
      );
    await Promise.all(Array.from(this.outboxes.values(), (outbox) => outbox.close()));
  }

  private post(notice: Notice, run: Run): void {
    const wanting = this.settings.filter((setting) => isWanted(notice, setting));
    for (const outbox of new Set(wanting.map((setting) => this.outboxOf(setting, run)))) outbox.add(notice);
  }

  private outboxOf(webhook: Webhook, { cluster, tree }: Run): Outbox {
    const { clock, env, onWarning } = this.surroundings;
    const key = [webhook.url_env, webhook.format, cluster, tree].join(' ');
    const deliver = async (events: readonly Notice[]): Promise<void> => {
      const failure = await send(webhook, { cluster, tree, events }, env);
      if (failure) onWarning(`A notification of ${count(events.length, 'event')} was not delivered. ${failure}`);
    };
    const outbox = this.outboxes.get(key) ?? new Outbox(clock, (notice) => this.expectsMore(notice), deliver);
    this.outboxes.set(key, outbox);
    return outbox;
  }

  /** Good news waits for the rest of its commit, though not for a canary or a watch, which may take hours. */
  private expectsMore({ event, commit }: Notice): boolean {
    const { pass } = this;
    if (!pass) return false;
    if (event === 'started')
      return pass.admission.steps.some((step) => step.type === 'withheld' && step.cause === 'budget');
    if (event !== 'healthy' && event !== 'superseded') return false;
    return activeRecordsIn(pass.input).some(({ history }) => {
      const head = headOf(history);
      const isTried = Object.values(history.rollouts).some(({ canary, criteria }) => canary ?? criteria);
      const isOurs = pass.input.selection.mayInclude(history.service);
      return isOurs && head?.outcome === 'rolling-out' && head.commit?.sha === commit?.sha && !isTried;
    });
  }

  /** A block that passes in a moment, as while a checkout is being written, is not told. */
  private async watchBlocks(): Promise<void> {
    while (this.hasNewFindings) {
      await this.surroundings.clock.sleep(QUIET_MS, this.closing.signal);
      const { pass, outcomes } = this;
      [this.hasNewFindings, this.outcomes] = [false, new Map()];
      if (pass)
        await this.tellOfBlocks(pass, outcomes.values()).catch((error: unknown) => this.warnOfBlocks(messageOf(error)));
    }
    this.watchingBlocks = undefined;
  }

  private async tellOfBlocks(pass: Pass, outcomes: Iterable<Outcome>): Promise<void> {
    const { blocks, isFree } = findingsOf(pass, outcomes);
    const toTell = new Map([...blocks].filter(([, block]) => this.canTell(block)));
    const news = await this.ledger.claim({ blocks: toTell, isFree }, pass);
    if (news.length === 0) return;
    const commit = await pass.sources.checkout.commit();
    const by = whoDeploys(this.surroundings.by, commit?.author);
    for (const block of news) this.post({ ...blockNotice(block, pass), commit, by }, pass.sources.run);
  }

  /** A run without the URL leaves the block to one that has it. */
  private canTell({ step: { id } }: Block): boolean {
    const notice = { event: 'blocked', service: serviceOf(id), instance: id, versions: [] } as const;
    const urls = this.settings
      .filter((each) => isWanted(notice, each))
      .map((each) => urlOf(each, this.surroundings.env));
    if (urls.some((url) => url instanceof URL)) return true;
    for (const why of urls) this.warnOfBlocks(String(why));
    return false;
  }

  private warnOfBlocks(why: string): void {
    if (!this.warned.has(why)) this.surroundings.onWarning(`No notification of blocked instances was sent. ${why}`);
    this.warned.add(why);
  }
}

/** Only the first line of the reason, since a Job's log may follow. */
function blockNotice({ step: { id, bundle }, wait }: Block, { input }: Pass): Omit<Notice, 'commit' | 'by'> {
  const [running] = input.snapshot.copiesOf(id).map(({ live: { type, spec } }) => ({ kind: type.kind, spec }));
  const [from, to] = [running, bundle?.primary].map((workload) => imageOf(templateIn(workload)));
  const versions = [{ instance: id, from, to }];
  return { event: 'blocked', service: serviceOf(id), instance: id, versions, cause: wait.reason.split('\n', 1)[0] };
}
