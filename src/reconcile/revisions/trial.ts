import { isDeepStrictEqual } from 'node:util';
import { meanTheSame } from '../../diff/drift.js';
import {
  type Bundle,
  type CanaryStep,
  type Criteria,
  type PrimaryBundle,
  type Trial,
  templateIn,
} from '../../format/bundle.js';
import { RESTART_DIGEST } from '../../format/label-keys.js';
import { keyOf } from '../../kube/resources.js';
import { recordAt, stringsAt, unlessEmpty, without } from '../../values.js';
import { refOf } from '../../wrappers/kinds.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { shortDigest } from './content.js';
import { type History, headOf, type Rollout, versionWith } from './history.js';
import type { ServiceRecord } from './record.js';
import type { Situation } from './situation.js';

// Which versions are tried, and how far the tree's has come.

/** `history` is the record's after this tick. `running` is the instance's workload, wherever that is. */
export function trialOf(
  bundle: PrimaryBundle,
  running: WorkloadWrapper | undefined,
  history: History,
  record: ServiceRecord,
): Trial | undefined {
  const { instance, configSha, primary } = bundle;
  const { canary: steps = [], replicas } = bundle.rollout;
  const open = history.rollouts[instance];
  const own = headOf(history)?.instances[instance]?.sha === configSha ? open : undefined;
  const keepsCanary = open?.keepsCanary === true;
  const atOnce = (criteria: Criteria | undefined, keeps = keepsCanary): Trial | undefined =>
    criteria || keeps ? { stage: 'rollout', criteria, keepsCanary: keeps } : undefined;

  if (own?.watch && own.criteria?.afterDeploy && !own.canary && own.failure === undefined)
    return { stage: 'after-deploy', criteria: own.criteria, run: runOf(configSha, own) };
  if (own && !own.canary) return atOnce(own.criteria);
  // A first version has no traffic to be judged by, and nothing to go back to.
  if (!running) return atOnce(bundle.afterDeploy && { checks: [], afterDeploy: true });
  const criteria = criteriaOf(bundle);
  if (!criteria || !running.needsNewTemplate(bundle) || isKnownToWork(bundle, running, history, record))
    return atOnce(undefined);

  const isInPlace =
    running.isManaged &&
    running.id === bundle.id &&
    keyOf(running.ref) === keyOf(refOf(primary)) &&
    replicas?.max !== 0;
  if (!isInPlace || steps.length === 0) return atOnce(criteria, keepsCanary || (isInPlace && own !== undefined));
  if (!own?.canary) {
    // With the old version down there is nothing to protect, and the new one may be the fix.
    return running.count('availableReplicas') > 0
      ? { stage: 'canary', criteria, step: 0, isNoted: false }
      : atOnce(criteria);
  }
  const { step, passed } = own.canary;
  return passed < steps.length
    ? { stage: 'canary', criteria, step: passed, isNoted: step === passed }
    : atOnce(criteria, true);
}

function criteriaOf({ rollout: { observeMs, checks = [] }, afterDeploy }: Bundle): Criteria | undefined {
  return observeMs || afterDeploy
    ? { observeMs, checks: [...checks], afterDeploy: afterDeploy !== undefined }
    : undefined;
}

/** Whether it is the last healthy version, or the running one restarted for a secret or by `force_bounce`. */
function isKnownToWork(
  bundle: PrimaryBundle,
  running: WorkloadWrapper,
  history: History,
  record: ServiceRecord,
): boolean {
  const { instance, configSha, primary } = bundle;
  if (history.revisions.findLast(({ outcome }) => outcome === 'healthy')?.instances[instance]?.sha === configSha)
    return true;
  // Admission may have rewritten the live template, so what was sent is the better witness.
  const sent = record.content(versionWith(history, instance, running.configSha))?.primary;
  return meanTheSame(withoutRestart(sent ? templateIn(sent) : running.template), withoutRestart(templateIn(primary)));
}

function withoutRestart(template: unknown): object {
  const annotations = unlessEmpty(without(stringsAt(template, 'metadata', 'annotations'), RESTART_DIGEST));
  return { ...recordAt(template), metadata: { ...recordAt(template, 'metadata'), annotations } };
}

/** A query that is mended, or a step that is added, counts for the rollout that is under way. */
export function withTodaysCriteria(rollout: Rollout, name: string, history: History, situation: Situation): Rollout {
  const { criteria, canary, watch } = rollout;
  const bundle = situation.bundles.get(name);
  if (!criteria || !bundle || bundle.configSha !== headOf(history)?.instances[name]?.sha) return rollout;
  const wanted = criteriaOf(bundle) ?? { checks: [], afterDeploy: false };
  const today = criteria.observeMs ? wanted : { checks: [], afterDeploy: wanted.afterDeploy };
  const steps = [...(bundle.rollout.canary ?? [])];
  const isSame = shortDigest(criteria) === shortDigest(today);
  if (isSame && (!canary || isDeepStrictEqual(canary.steps, steps))) return rollout;
  if (history.commit && situation.isOlderThan(history.commit) !== false) return rollout;
  return {
    ...rollout,
    criteria: today,
    canary: canary && { ...canary, steps },
    watch: watch && !isSame ? { ...watch, judged: 0, latest: 0, readings: [], hasPassed: undefined } : watch,
  };
}

/** Stands for one rollout of one version. */
export function runOf(sha: string, { since }: Rollout): string {
  return shortDigest([sha, since]).slice(0, 10);
}

/** How a canary's Deployment says which step it carries out. A step that is rewritten is another step. */
export function stepMark(steps: readonly CanaryStep[], step: number): string {
  return `${step + 1}:${steps[step]}`;
}
