import * as z from 'zod';

// What is remembered of one service in one cluster. These shapes are stored, so they only ever gain optional fields.

const time = z.iso.datetime();

export const Commit = z.object({
  sha: z.string().regex(/^[0-9a-f]{40,64}$/),
  time,
  subject: z.string(),
  author: z.string(),
  /** The tree had changes that were not committed. */
  dirty: z.boolean().optional(),
});
export type Commit = z.infer<typeof Commit>;

/** One instance as a revision has it. */
const Version = z.object({
  /** The key of its content in the record. */
  content: z.string(),
  sha: z.string(),
  image: z.string().optional(),
});
export type Version = z.infer<typeof Version>;

const bounds = { min: z.number().optional(), max: z.number().optional() };
const canarySteps = z.array(z.union([z.number(), z.string()]));

const Reading = z.object({
  name: z.string(),
  verdict: z.enum(['pass', 'fail', 'unknown', 'old-fails', 'refused']),
  value: z.number().optional(),
  ...bounds,
  reason: z.string().optional(),
  query: z.string(),
  values: z.array(z.number().nullable()).optional(),
});

/** What a query's variables stand for. */
const Subject = z.object({ pods: z.string(), namespace: z.string(), service: z.string() });
export type QuerySubject = z.infer<typeof Subject>;

/** The time for which a step of a canary, or the whole rollout, is watched. It begins once the pods have their traffic. */
const Watch = z.object({
  from: time,
  subject: Subject,
  old: Subject,
  /** How many of its checkpoints have been judged, and the one that the readings are of. */
  judged: z.int(),
  latest: z.int(),
  readings: z.array(Reading),
  /** The checks have passed, and `after_deploy` has yet to. */
  hasPassed: z.boolean().optional(),
});
export type Watch = z.infer<typeof Watch>;

/** A pod template, or manifests, that have gone out and are not yet known to be healthy. */
const Rollout = z.object({
  since: time,
  timeoutMs: z.number(),
  rollsBack: z.boolean(),
  /** Why it has failed, in one line. */
  failure: z.string().optional(),
  /** Someone steers it with Kubernetes' own controls, so it is not rolled back. */
  isSteered: z.boolean().optional(),
  /** It has failed once, and has been given another chance. */
  hadFailed: z.boolean().optional(),
  criteria: z
    .object({
      observeMs: z.number().positive().optional(),
      checks: z.array(z.object({ name: z.string(), query: z.string(), ...bounds })),
      afterDeploy: z.boolean(),
    })
    .optional(),
  /** There until the workload itself gets the template. `step` was begun at `since`, and counts from 0. */
  canary: z.object({ steps: canarySteps, step: z.int(), passed: z.int() }).optional(),
  /** A canary that has passed goes on serving until the workload has rolled out, forward or back. */
  keepsCanary: z.boolean().optional(),
  watch: Watch.optional(),
  /** Of manifests: the objects that were applied and have a health, each with the hash that it was applied with. */
  objects: z
    .array(
      z.object({
        type: z.object({
          apiVersion: z.string(),
          kind: z.string(),
          plural: z.string(),
          clusterScoped: z.boolean().exactOptional(),
        }),
        namespace: z.string().optional(),
        name: z.string(),
        hash: z.string(),
      }),
    )
    .optional(),
});
export type Rollout = z.infer<typeof Rollout>;

export const OUTCOMES = ['rolling-out', 'healthy', 'failed', 'rolled-back', 'superseded'] as const;

const RevisionChange = z.object({
  id: z.string(),
  action: z.string(),
  /** The names of the fields. Only the image has its values. */
  fields: z.array(z.string()),
});
export type RevisionChange = z.infer<typeof RevisionChange>;

const TrialNote = z.object({
  stage: z.enum(['canary', 'rollout', 'checks']),
  steps: canarySteps.optional(),
  step: z.int().optional(),
  pods: z.int().optional(),
  share: z.number().optional(),
  endsAt: time.optional(),
  needsApproval: z.boolean().optional(),
  checks: z.array(Reading),
  afterDeploy: z.enum(['running', 'passed', 'failed']).optional(),
});

const Act = z.object({ id: z.string(), what: z.string(), by: z.string(), time });

export const Revision = z.object({
  revision: z.int().min(1),
  /** `found` is what ran before we first changed it. `recovery` follows a failed revision that got healthy after all. */
  kind: z.enum(['deploy', 'found', 'rollback', 'recovery', 'restart', 'scale']),
  time,
  by: z.string(),
  commit: Commit.optional(),
  reason: z.string().optional(),
  rollback: z.object({ from: z.int(), to: z.int() }).optional(),
  changes: z.array(RevisionChange),
  outcome: z.enum(OUTCOMES),
  ended: time.optional(),
  cause: z.string().optional(),
  /** All of the service, by the instance's name. */
  instances: z.record(z.string(), Version),
  /** A digest of what the tree asked for. Changes that go out in several passes join the revision while it is open. */
  source: z.string().optional(),
  /** Where each instance's canary and checks stand, or stood when the revision ended. */
  trials: z.record(z.string(), TrialNote).optional(),
  approvals: z.array(Act).optional(),
  /** Restarts and scalings while it was open. A revision of their own would have taken its outcome from it. */
  byHand: z.array(Act).optional(),
  ignoredFreeze: z.boolean().optional(),
});
export type Revision = z.infer<typeof Revision>;

/** Keeps an instance at an earlier version for as long as the tree asks for the one that was rejected. */
const Pin = z.object({
  version: Version,
  /** The revision that it went back to. */
  revision: z.int(),
  isByHand: z.boolean(),
  by: z.string(),
  reason: z.string(),
  rejected: z.object({
    sha: z.string(),
    /** Empty if the image was not what changed. */
    images: z.array(z.string()),
    /** Digests of the instance's own files, or after a rollback by hand of the service's. */
    files: z.array(z.string()),
  }),
  /** It went back along with these instances, and goes forward when they do. */
  leaders: z.array(z.string()),
  /** The signatures of its secrets then. A later rotation restarts the pods. */
  signatures: z.record(z.string(), z.string()),
});
export type Pin = z.infer<typeof Pin>;

export const History = z.object({
  service: z.string(),
  /** Oldest first. */
  revisions: z.array(Revision),
  /** The number of the latest revision, which outlasts any damage to the list. */
  latest: z.int().min(0),
  /** The commit that last deployed the service. */
  commit: Commit.optional(),
  /** A digest of the service's files then. */
  files: z.string().optional(),
  /** Like `pins` and `refused`, by the instance's name. */
  rollouts: z.record(z.string(), Rollout),
  pins: z.record(z.string(), Pin),
  /** The content that the API server has refused. Trying it again makes no new revision, unless it gets through. */
  refused: z.record(z.string(), z.string()),
});
export type History = z.infer<typeof History>;

export const DEFAULT_ROLLOUT_TIMEOUT_MS = 10 * 60_000;

export function emptyHistory(service: string, latest = 0): History {
  return { service, revisions: [], latest, rollouts: {}, pins: {}, refused: {} };
}

export function headOf({ revisions }: History): Revision | undefined {
  return revisions.at(-1);
}

/** Whether a pass with nothing to change must still read it. */
export function isActive(history: History): boolean {
  const { rollouts, pins } = history;
  return headOf(history)?.outcome === 'rolling-out' || Object.keys({ ...rollouts, ...pins }).length > 0;
}

export function withHead(history: History, fields: Partial<Revision>): History {
  const head = headOf(history);
  return head ? { ...history, revisions: history.revisions.with(-1, { ...head, ...fields }) } : history;
}

/** Gives the latest revision its outcome. One that has an outcome keeps it. */
export function end(history: History, outcome: Revision['outcome'], now: number, cause?: string): History {
  if (headOf(history)?.outcome !== 'rolling-out') return history;
  return withHead(history, { outcome, ended: new Date(now).toISOString(), cause });
}

export type NewRevision = Omit<Revision, 'revision' | 'time' | 'outcome'>;

export function begin(history: History, revision: NewRevision, now: number): History {
  const latest = history.latest + 1;
  const opened = { ...revision, revision: latest, time: new Date(now).toISOString(), outcome: 'rolling-out' } as const;
  return { ...history, latest, revisions: [...end(history, 'superseded', now).revisions, opened] };
}

/** The latest version of an instance that has this config sha. */
export function versionWith({ revisions }: History, instance: string, sha: string | undefined): Version | undefined {
  return revisions.map(({ instances }) => instances[instance]).findLast((version) => version && version.sha === sha);
}

/** Whether any of these instances has other pods in the two revisions. */
export function differInPods(left: Revision, right: Revision, instances: readonly string[]): boolean {
  return instances.some((name) => {
    const [one, other] = [left.instances[name], right.instances[name]];
    return one?.image !== undefined && other !== undefined && one.sha !== other.sha;
  });
}

/** The last healthy revision in which these instances had other pods. What someone has gone back from is no way back. */
export function lastHealthyBefore(history: History, instances: readonly string[]): Revision | undefined {
  const head = headOf(history);
  return history.revisions.findLast(
    (each) =>
      head && each.outcome === 'healthy' && differInPods(each, head, instances) && !wasLeft(history, each, instances),
  );
}

export function wasLeft({ revisions }: History, candidate: Revision, instances: readonly string[]): boolean {
  return revisions.some((later) => {
    const from = revisions.find(({ revision }) => revision === later.rollback?.from);
    if (!from || later.revision <= candidate.revision) return false;
    return instances.some(
      (name) => differInPods(from, later, [name]) && candidate.instances[name]?.sha === from.instances[name]?.sha,
    );
  });
}

/** Keeps the latest revisions, the last healthy one, and the one that a rollback would go to. */
export function trimmed(history: History, keep: number): History {
  const { revisions } = history;
  const wayBack = keep > 1 ? lastHealthyBefore(history, Object.keys(headOf(history)?.instances ?? {})) : undefined;
  const needed = [revisions.findLast(({ outcome }) => outcome === 'healthy'), wayBack];
  return {
    ...history,
    revisions: revisions.filter((each, index) => index >= revisions.length - keep || needed.includes(each)),
  };
}
