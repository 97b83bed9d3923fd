import { keyOf } from '../../kube/resources.js';
import { without } from '../../values.js';
import type { Content } from './content.js';
import { versionOf } from './content.js';
import type { RevisionChange, Rollout, Version } from './history.js';
import { begin, type Commit, end, type History, headOf, versionWith, withHead } from './history.js';
import type { ServiceRecord } from './record.js';

// How the changes that a pass makes become a revision: it is opened before the first write, and settled after the last.

const JUST_NOW_MS = 10_000;

/** One admitted change, as a revision notes it. */
export interface Deployed {
  readonly change: RevisionChange;
  /** The instance's name. A custom resource has its id here, and no content. */
  readonly key: string;
  /** Tells this change from another of the same instance. */
  readonly digest: string;
  /** What the instance has afterwards, given what it had. `undefined` if it is deleted. */
  after(before: Content | undefined): Content | undefined;
  /** It writes a pod template. */
  readonly rollout: Omit<Rollout, 'since'> | undefined;
  readonly startsPods: boolean;
  /** Of manifests: the keys of the objects that it writes or deletes. The others' rollout goes on. */
  readonly replaces?: readonly string[] | undefined;
  /** It comes from the tree, and so ends a pin. */
  readonly isFromTree: boolean;
}

/** An instance as it runs before the change, where the history doesn't have that. */
export interface Running {
  readonly isHealthy: boolean;
  readonly content: Content | undefined;
}

export interface Deploy {
  readonly now: number;
  readonly by: string;
  readonly commit: Commit | undefined;
  readonly reason?: string | undefined;
  readonly ignoredFreeze?: boolean | undefined;
  /** Digests of all that the tree asks of the service, and of its files. */
  readonly source: string;
  readonly files: string;
  readonly changes: readonly Deployed[];
  readonly running: ReadonlyMap<string, Running>;
  /** The changes have been made, although the server had refused them before. */
  readonly isMade?: boolean;
}

export interface Opened {
  readonly history: History;
  /** The history with what was found running, and without the changes. */
  readonly before: History;
  readonly added: readonly Content[];
}

/** `undefined` if the changes only put back what the latest revision has, or repeat what was refused. */
export function openRevision(record: ServiceRecord, deploy: Deploy, stored = record.history): Opened | undefined {
  const { now, by, commit, reason, ignoredFreeze, source } = deploy;
  const added: Content[] = [];
  const keep = (content: Content): Version => {
    added.push(content);
    return versionOf(content);
  };
  const contentOfVersion = (version: Version | undefined): Content | undefined =>
    record.content(version) ?? added.find((content) => versionOf(content).content === version?.content);

  const before = withWhatRuns(stored, deploy, keep);
  let history = before;
  const head = headOf(history);
  const [instances, rollouts] = [{ ...head?.instances }, { ...history.rollouts }];
  let { pins, refused } = history;
  const news: RevisionChange[] = [];
  for (const { change, key, digest, after, rollout, startsPods, replaces, isFromTree } of deploy.changes) {
    if (refused[key] === digest && !deploy.isMade) continue;
    const content = after(contentOfVersion(instances[key]));
    const version = content && keep(content);
    if (isFromTree) pins = without(pins, key);
    // Another run has just opened the revision, or this one did and was killed.
    const isNoted =
      head?.outcome === 'rolling-out' &&
      !(rollout?.canary ?? rollouts[key]?.canary) &&
      now - Date.parse(rollouts[key]?.since ?? '') < JUST_NOW_MS &&
      rollouts[key]?.rollsBack === rollout?.rollsBack &&
      (rollout?.objects ?? []).every(({ hash }) => rollouts[key]?.objects?.some((each) => each.hash === hash));
    if (version && version.content === instances[key]?.content && (!startsPods || isNoted)) {
      // A later part of the same version may delete an object whose rollout is still open.
      const open = rollouts[key];
      const left = startsPods ? undefined : open?.objects?.filter((object) => !replaces?.includes(keyOf(object)));
      if (!open || !left || left.length === open.objects?.length) continue;
    }
    // The run that opened this version's rollout may have been killed before it wrote the template.
    const wasToRollBack = version?.content === instances[key]?.content && rollouts[key]?.rollsBack === true;
    // Someone may have approved the step since it was planned.
    const passed = version?.sha === instances[key]?.sha ? (rollouts[key]?.canary?.passed ?? 0) : 0;
    news.push(change);
    refused = without(refused, key);
    if (version) instances[key] = version;
    else delete instances[key];
    const open = rollouts[key];
    const others = (version && replaces && open?.objects?.filter((object) => !replaces.includes(keyOf(object)))) ?? [];
    if (rollout)
      rollouts[key] = {
        ...rollout,
        rollsBack: rollout.rollsBack || wasToRollBack,
        canary: rollout.canary && { ...rollout.canary, passed: Math.max(passed, rollout.canary.passed) },
        objects: rollout.objects && [...others, ...rollout.objects],
        since: new Date(now).toISOString(),
      };
    else if (open && others.length > 0) rollouts[key] = { ...open, objects: others };
    else if (!version || startsPods || replaces || (isFromTree && open?.canary)) delete rollouts[key];
  }
  if (news.length === 0)
    return Object.keys(pins).length < Object.keys(history.pins).length
      ? { history: { ...history, pins }, before, added }
      : undefined;

  const changes = [...(head?.changes ?? []).filter(({ id }) => !news.some((each) => each.id === id)), ...news];
  history =
    head?.outcome === 'rolling-out' && head.source === source
      ? withHead(history, { changes, instances, ...(reason && { reason }), ...(ignoredFreeze && { ignoredFreeze }) })
      : begin(history, { kind: 'deploy', by, commit, reason, ignoredFreeze, source, changes: news, instances }, now);
  return { history: { ...history, commit, files: deploy.files, rollouts, pins, refused }, before, added };
}

/** Whether some revision has the instance, and with this config sha if one is given. */
export function knows(history: History, instance: string, sha: string | undefined): boolean {
  return sha === undefined
    ? history.revisions.some(({ instances }) => instance in instances)
    : versionWith(history, instance, sha) !== undefined;
}

/** Makes the history say what runs now, so that one can go back to that. */
export function withWhatRuns(before: History, { running, now }: Deploy, keep: (content: Content) => Version): History {
  const head = headOf(before);
  const unheardOf: Record<string, Version> = {};
  const replaced: Record<string, Version> = {};
  let isHealthy = true;
  for (const [name, { content: found, isHealthy: isUp }] of running) {
    if (!found) continue;
    const into = knows(before, name, undefined) || !head ? replaced : unheardOf;
    into[name] = keep(found);
    isHealthy &&= isUp;
  }
  // A run that names some instances has not seen the others, which were as they are now all along.
  const history = {
    ...before,
    revisions: before.revisions.map((each) => ({ ...each, instances: { ...unheardOf, ...each.instances } })),
  };
  if (Object.keys(replaced).length === 0) return history;
  const instances = { ...headOf(history)?.instances, ...replaced };
  const found = begin(history, { kind: 'found', by: 'unknown', changes: [], instances }, now);
  return end(found, isHealthy ? 'healthy' : 'superseded', now);
}

/** What became of a change that a revision has noted. */
export interface Result {
  readonly key: string;
  readonly digest: string;
  /** Why it failed. */
  readonly failure?: string | undefined;
  /** The keys of the manifests that were not written, beside others that were. */
  readonly refusedObjects?: readonly string[] | undefined;
  /** What the instance still has, if nothing of the change was written. */
  readonly unwritten?: { readonly version: Version | undefined; readonly rollout: Rollout | undefined } | undefined;
}

/** Takes back what was not written, and ends a revision that has no pods to judge. */
export function settleRevision(before: History, revision: number, results: readonly Result[], now: number): History {
  const head = headOf(before);
  if (head?.revision !== revision || head.outcome !== 'rolling-out') return before;
  const [instances, rollouts, refused] = [{ ...head.instances }, { ...before.rollouts }, { ...before.refused }];
  for (const { key, digest, failure, unwritten, refusedObjects = [] } of results) {
    if (failure !== undefined) refused[key] = digest;
    const open = rollouts[key];
    const objects = open?.objects?.filter((object) => !refusedObjects.includes(keyOf(object)));
    if (open && objects?.length) rollouts[key] = { ...open, objects };
    else if (objects) delete rollouts[key];
    if (!unwritten) continue;
    if (unwritten.version) instances[key] = unwritten.version;
    else delete instances[key];
    if (unwritten.rollout) rollouts[key] = unwritten.rollout;
    else delete rollouts[key];
  }
  const causes = results.flatMap(({ key, failure }) =>
    failure === undefined ? [] : `${before.service}.${key}: ${failure}`,
  );
  const isUntouched = causes.length === 0 && !results.some(({ unwritten }) => unwritten);
  const history = isUntouched ? before : { ...withHead(before, { instances }), rollouts, refused };
  if (causes.length > 0) return end(history, 'failed', now, causes.join('\n'));
  if (Object.keys(rollouts).length > 0) return history;
  return end(
    history,
    results.length > 0 && results.every(({ unwritten }) => unwritten) ? 'superseded' : 'healthy',
    now,
  );
}
