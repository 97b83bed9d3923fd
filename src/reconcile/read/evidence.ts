import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import type { Target } from '../../config/target.js';
import { identityOf } from '../../format/identity.js';
import { ALDENTE_LABEL } from '../../format/label-keys.js';
import { ignoreForbidden } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { ListQuery } from '../../kube/list.js';
import type { LiveObject } from '../../kube/live.js';
import { parseLive } from '../../kube/live.js';
import type { ResourceType } from '../../kube/resources.js';
import { RESOURCES } from '../../kube/resources.js';
import { fieldSelector, labelSelector } from '../../kube/selector.js';
import { unlessRefused } from '../../kube/write.js';
import type { Clock } from '../../timing.js';
import { listAt } from '../../values.js';
import { WORKLOAD_TYPES } from '../../wrappers/wrap.js';
import { DEFAULT_CONCURRENCY } from '../apply/queue.js';
import type { Answer, HealthQuestion, Question, RolloutQuestion, Verdict } from '../plan/evidence.js';
import { Evidence, questionKey } from '../plan/evidence.js';
import { podStateOf } from '../plan/traffic/routing.js';
import { recordsQuery } from '../revisions/record.js';
import { examineJob } from '../rollout/examine-job.js';
import { Inspector } from '../rollout/inspect.js';
import { inspectObject } from '../rollout/inspect-object.js';
import type { Checkout } from './checkout.js';
import { controlsRef, hasRunOut } from './controls.js';
import { measure } from './prometheus.js';

/** Reads the answers to the planner's questions, and keeps them until they are asked for again. */
export class EvidenceReader {
  private readonly answers = new Map<string, Answer>();
  private readonly inspector = new Inspector();
  readonly evidence = Evidence.of(this.answers);

  constructor(
    private readonly client: KubeClient,
    private readonly clock: Clock,
  ) {}

  unanswered(questions: readonly Question[]): Question[] {
    return distinct(questions).filter((question) => !this.answers.has(questionKey(question)));
  }

  /** Reads each afresh, and says whether any answer is another than before. */
  async read(questions: readonly Question[], where: Whereabouts): Promise<boolean> {
    let hasNews = false;
    const all = distinct(questions);
    const services = all.flatMap((question) => (question.about === 'record' ? question.service : []));
    const records = services.length > 0 ? where.readRecords?.(services) : undefined;
    const ask = async (question: Question): Promise<void> => {
      const answer = await this.answerTo(question, where);
      hasNews ||= !isDeepStrictEqual(answer, this.answers.get(questionKey(question)));
      if (answer) this.put(question, answer);
    };
    await Promise.all([
      records,
      new PQueue({ concurrency: DEFAULT_CONCURRENCY }).addAll(all.map((each) => () => ask(each))),
    ]);
    return hasNews;
  }

  async verdictOn(question: RolloutQuestion | HealthQuestion): Promise<Verdict> {
    const verdict = await this.judge(question);
    this.put(question, { about: question.about, verdict });
    return verdict;
  }

  put(question: Question, answer: Answer): void {
    this.answers.set(questionKey(question), answer);
  }

  forget(question: Question): void {
    this.answers.delete(questionKey(question));
  }

  forgetAllBut(isKept: (key: string, answer: Answer) => boolean): void {
    for (const [key, answer] of this.answers) if (!isKept(key, answer)) this.answers.delete(key);
  }

  private judge(question: RolloutQuestion | HealthQuestion): Promise<Verdict> {
    const { client, inspector, clock } = this;
    return question.about === 'rollout'
      ? inspector.inspect(client, question, clock.now())
      : inspectObject(client, inspector, question, clock.now());
  }

  private async answerTo(question: Question, { target, checkout }: Whereabouts): Promise<Answer | undefined> {
    const { client } = this;
    switch (question.about) {
      case 'rollout':
      case 'health':
        return { about: question.about, verdict: await this.judge(question) };
      case 'metric':
        return { about: 'metric', measurement: await measure(target.prometheus, question) };
      case 'content':
        return { about: 'content', item: await unlessRefused(client.get(question.ref)) };
      case 'pods': {
        const query = { namespace: question.namespace, labelSelector: labelSelector(question.selector) };
        const listed = await client.list(RESOURCES.Pod, query, podStateOf).catch(ignoreForbidden);
        return { about: 'pods', pods: listed?.items };
      }
      case 'routes': {
        const query = { labelSelector: labelSelector({ [ALDENTE_LABEL.tree]: target.tree ?? '' }) };
        const listed = await unlessRefused(client.list(question.type, query, (item) => item));
        return { about: 'routes', items: listAt(listed, 'items') };
      }
      case 'job':
        return { about: 'job', finding: await examineJob(client, question.job) };
      case 'claims':
        return { about: 'claims', names: await claimsOf(client, question.owner) };
      case 'elsewhere':
        return { about: 'elsewhere', ...(await beyondScope(client, target, this.clock.now())) };
      case 'commit':
        return { about: 'commit', ours: await checkout?.ifOlderThan(question.commit) };
      case 'record':
        return { about: 'record' };
      // They take a dry run of a write, so they are answered only for `--repair-drift` and `--server-dry-run`.
      case 'template':
      case 'member':
        return undefined;
    }
  }
}

export interface Whereabouts {
  readonly target: Target;
  readonly checkout?: Checkout;
  /** Puts the records of these services into the snapshot. */
  readRecords?(services: readonly string[]): Promise<void>;
}

function distinct(questions: readonly Question[]): Question[] {
  return [...new Map(questions.map((question) => [questionKey(question), question])).values()];
}

/** An operator's resource may own claims itself, or through a StatefulSet that it has made. */
async function claimsOf(client: KubeClient, { uid, namespace }: LiveObject): Promise<string[] | undefined> {
  const list = async (type: ResourceType): Promise<LiveObject[]> =>
    (await client.list(type, { namespace, metadataOnly: true }, (item) => parseLive(type, item))).items;
  const lists = Promise.all([list(RESOURCES.PersistentVolumeClaim), list(RESOURCES.StatefulSet)]);
  const [claims, statefulSets = []] = (await lists.catch(ignoreForbidden)) ?? [];
  if (!claims) return undefined;
  const ownedBy = (owners: readonly string[], objects: readonly LiveObject[]): LiveObject[] =>
    objects.filter(({ ownerReferences }) => ownerReferences.some((owner) => owners.includes(owner.uid)));
  return ownedBy([uid, ...ownedBy([uid], statefulSets).map((set) => set.uid)], claims).map(({ name }) => name);
}

/**
 * Finds the workloads and the state of a tree whose `namespaces` are new, which leaves no record within them. An
 * account that lives in one of the namespaces was made for them, so nothing is asked outside.
 */
async function beyondScope(
  client: KubeClient,
  target: Target,
  now: number,
): Promise<{ namespaces: string[]; state?: string | undefined }> {
  const { tree, cluster, namespaces } = target;
  const home = await client.accountNamespace();
  if (tree === undefined || (home !== undefined && namespaces?.includes(home))) return { namespaces: [] };
  const labels = { labelSelector: labelSelector({ [ALDENTE_LABEL.tree]: tree }), metadataOnly: true };
  const search = async (namespace: string | undefined): Promise<string[]> => {
    const found: LiveObject[] = [];
    for (const type of WORKLOAD_TYPES)
      found.push(
        ...(await client.unscoped.list(type, { ...labels, namespace }, (item) => parseLive(type, item))).items,
      );
    return found.flatMap((live) => (identityOf(live.labels)?.cluster === cluster && live.namespace) || []);
  };
  const everywhere = await search(undefined).catch(ignoreForbidden);
  if (!everywhere)
    return { namespaces: (home === undefined ? undefined : await search(home).catch(ignoreForbidden)) ?? [] };
  const find = async (query: ListQuery): Promise<LiveObject[]> =>
    (
      await client.unscoped
        .list(RESOURCES.ConfigMap, query, (item) => parseLive(RESOURCES.ConfigMap, item))
        .catch(ignoreForbidden)
    )?.items ?? [];
  const [controls, records] = await Promise.all([
    find({ fieldSelector: fieldSelector({ 'metadata.name': controlsRef(target).name }) }),
    find({ ...recordsQuery(target, 'all'), metadataOnly: true }),
  ]);
  const holding = controls.filter(({ data }) => Object.values(data).some((entry) => !hasRunOut(entry, now)));
  const state = [...holding, ...records].find(({ namespace }) => !namespaces?.includes(namespace ?? ''))?.namespace;
  return { namespaces: everywhere, state };
}
