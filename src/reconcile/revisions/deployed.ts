import { instanceOf } from '../../config/selector.js';
import type { Bundle, KubeObject } from '../../format/bundle.js';
import type { ReconcileOptions } from '../../options.js';
import { rowOf } from '../../wrappers/kinds.js';
import type { Change } from '../plan/step.js';
import { appliedForHealth, isOfManifests, keysWritten } from '../plan/step.js';
import type { Content } from './content.js';
import { contentOf, shortDigest, versionOf, withScalingOf } from './content.js';
import type { Rollout } from './history.js';
import { DEFAULT_ROLLOUT_TIMEOUT_MS } from './history.js';
import type { Deployed } from './open.js';
import { hasRollout } from './pins.js';

// What a revision notes of each change.

const MOST_FIELDS = 20;

/** Whether the change is a part of some service's version. Marks, hooks and the end of a move only go along with one. */
export function isDeploy(change: Change): boolean {
  if (change.subject !== 'instance' && change.subject !== 'resource') return false;
  if (change.part?.role === 'restore') return false;
  if (change.part)
    return change.bundle !== undefined && change.parts.some(({ role }) => role !== 'hook' && role !== 'mark');
  return change.bundle !== undefined || change.orphan !== undefined;
}

/** `fields` names what changes. `options` are those of the run. */
export function deployedBy(
  change: Change,
  fields: readonly string[],
  options: Pick<ReconcileOptions, 'rollback' | 'wait' | 'timeoutMs'>,
): Deployed {
  const { id, subject, action, bundle } = change;
  const today = subject === 'instance' && bundle ? contentOf(bundle) : undefined;
  const isWhole = !change.part || bundle?.restores !== undefined;
  const startsPods = today?.primary !== undefined && isWhole && action !== 'scale' && action !== 'related';
  const objects = appliedForHealth(change);
  // A wait that was given longer gives the rollout as long.
  const waitMs = options.wait ? (options.timeoutMs ?? 0) : 0;
  const rollout = {
    timeoutMs: bundle?.rollout.timeoutMs ?? Math.max(DEFAULT_ROLLOUT_TIMEOUT_MS, waitMs),
    rollsBack: !bundle?.restores && (options.rollback === true || bundle?.rollout.onFailure === 'rollback'),
  };
  return {
    change: { id, action: bundle && action === 'delete' ? 'related' : action, fields: fields.slice(0, MOST_FIELDS) },
    key: subject === 'resource' ? id : instanceOf(id),
    digest: shortDigest([today ? versionOf(today).content : bundle?.configSha, change.part?.role, action === 'delete']),
    after: (before) => (today?.primary && !isWhole ? before && afterPart(change, today, before) : today),
    rollout:
      objects.length > 0
        ? { ...rollout, rollsBack: false, objects }
        : startsPods && hasRollout(today)
          ? { ...rollout, ...(bundle && trialIn(bundle)) }
          : undefined,
    startsPods: startsPods || objects.length > 0,
    replaces: isOfManifests(change) ? keysWritten(change.writes) : undefined,
    isFromTree: !change.part && !bundle?.restores,
  };
}

function trialIn({ trial, rollout }: Bundle): Pick<Rollout, 'criteria' | 'canary' | 'keepsCanary'> {
  const steps = [...(rollout.canary ?? [])];
  return {
    criteria: trial?.criteria,
    canary: trial?.stage === 'canary' ? { steps, step: trial.step, passed: trial.step } : undefined,
    keepsCanary: (trial?.stage === 'rollout' && trial.keepsCanary) || undefined,
  };
}

/** The pods stay as they are, with their config files. */
function afterPart({ parts }: Change, today: Content, before: Content): Content {
  const scaled = withScalingOf(today, before);
  if (!parts.some(({ role }) => role === 'switch' || role === 'remove')) return scaled;
  const isOfPods = (member: KubeObject): boolean => rowOf(member)?.beforePrimary === true;
  return {
    ...scaled,
    members: [...before.members.filter(isOfPods), ...today.members.filter((member) => !isOfPods(member))],
  };
}
