import { messageOf } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import type { ObjectRef } from '../kube/resources.js';
import type { Answer, Question } from '../reconcile/plan/evidence.js';
import { Evidence, questionKey } from '../reconcile/plan/evidence.js';
import { Checkout } from '../reconcile/read/checkout.js';
import type { Whereabouts } from '../reconcile/read/evidence.js';
import { EvidenceReader } from '../reconcile/read/evidence.js';
import type { Sources } from '../reconcile/read/sources.js';
import type { Clock } from '../timing.js';
import { groupBy } from '../values.js';
import { JobWrapper } from '../wrappers/job.js';

/** Nothing watches pods, so they are read this often for as long as a plan asks about them. */
const AGAIN_MS = { underWay: 2000, failed: 15_000 };
/** With more rollouts than this under way, they are looked at in turns. */
const MOST_AT_ONCE = 40;

export interface ExaminerHooks {
  onNews(): void;
  onWarning(message: string): void;
  /** The version of a watched object. With it, a healthy manifest is read again only when that changes. */
  versionOf?(ref: ObjectRef): string | undefined;
}

/** Keeps the answers to the planner's questions fresh, beside the daemon's loop. */
export class Examiner {
  private readonly reader: EvidenceReader;
  /** When each question was last read, and the version that its object had then. */
  private readings = new Map<string, { readonly at: number; readonly version: string }>();
  private readonly inFlight = new Set<string>();
  /** The daemon watches every record, so none has to be asked for. */
  readonly evidence = new Evidence((question) =>
    question.about === 'record' ? { about: 'record' } : this.reader.evidence.lookUp(question),
  );

  constructor(
    client: KubeClient,
    private readonly clock: Clock,
    private readonly hooks: ExaminerHooks,
  ) {
    this.reader = new EvidenceReader(client, clock);
  }

  /** Reads, in the background, the questions that have no answer, a changed object or an old answer. */
  refresh(asked: readonly Question[], sources: Sources): void {
    const questions = new Map(
      asked.filter(({ about }) => about !== 'record').map((question) => [questionKey(question), question]),
    );
    this.reader.forgetAllBut((key, { about }) => questions.has(key) || about === 'template' || about === 'member');
    this.readings = new Map([...this.readings].filter(([key]) => questions.has(key)));
    const now = this.clock.elapsed();
    const readAt = (key: string): number => this.readings.get(key)?.at ?? -Infinity;
    const due = [...questions]
      .filter(([key]) => !this.inFlight.has(key))
      .filter(
        ([key, question]) =>
          this.readings.get(key)?.version !== this.versionOf(question) ||
          now - readAt(key) >= this.intervalOf(question),
      )
      .sort(([left], [right]) => (readAt(left) < readAt(right) ? -1 : 1))
      .slice(0, Math.max(MOST_AT_ONCE - this.inFlight.size, 0));
    // Changes wait for git's answer, so it doesn't wait for the pods'.
    for (const some of groupBy(due, ([, { about }]) => about).values()) void this.read(new Map(some), sources);
  }

  /** Another version of the tree may be of another commit. */
  onTreeChanged(): void {
    this.reader.forgetAllBut((_, { about }) => about !== 'commit');
    this.readings = new Map([...this.readings].filter(([key]) => !key.startsWith('commit ')));
  }

  put(answers: readonly (readonly [Question, Answer])[]): void {
    for (const [question, answer] of answers) this.reader.put(question, answer);
  }

  forget(question: Question): void {
    this.reader.forget(question);
  }

  forgetMembers(): void {
    this.reader.forgetAllBut((_, { about }) => about !== 'member');
  }

  private versionOf(question: Question): string {
    return (question.about === 'health' && this.hooks.versionOf?.(question.object)) || versionAskedAbout(question);
  }

  private intervalOf(question: Question): number {
    const answer = this.reader.evidence.lookUp(question);
    if (answer?.about === 'content' && answer.item !== undefined) return Infinity;
    if (answer?.about === 'metric' && /^(measured|unclear)$/.test(answer.measurement.state)) return Infinity;
    if (answer?.about === 'health' && answer.verdict.state === 'complete' && this.hooks.versionOf) return Infinity;
    const hasFailed =
      answer?.about === 'metric' ||
      (answer && 'verdict' in answer && answer.verdict.state === 'failed') ||
      (question.about === 'job' && new JobWrapper(question.job).state === 'Failed');
    return hasFailed ? AGAIN_MS.failed : AGAIN_MS.underWay;
  }

  private async read(questions: ReadonlyMap<string, Question>, sources: Sources): Promise<void> {
    for (const [key, question] of questions) {
      this.inFlight.add(key);
      this.readings.set(key, { at: this.clock.elapsed(), version: this.versionOf(question) });
    }
    try {
      if (await this.reader.read([...questions.values()], whereabouts(sources))) this.hooks.onNews();
    } catch (error) {
      this.hooks.onWarning(`What the plan depends on was not read: ${messageOf(error)}`);
    } finally {
      for (const key of questions.keys()) this.inFlight.delete(key);
    }
  }
}

/** HEAD can move while no file changes, so git is asked afresh. */
function whereabouts({ run, root }: Sources): Whereabouts {
  return { target: run, checkout: new Checkout(root.realPath) };
}

function versionAskedAbout(question: Question): string {
  return question.about === 'job'
    ? question.job.resourceVersion
    : question.about === 'rollout'
      ? question.workload.live.resourceVersion
      : '';
}
