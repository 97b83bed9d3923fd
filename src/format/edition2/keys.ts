import { presetKeys } from '../../config/edition2/presets.js';
import type { Edition2Config } from '../../config/edition2/service.js';
import type { LoadedInstance } from '../../config/instance.js';
import type { MappingNode } from '../../config/node.js';
import { dedupe, problemAt } from '../../config/problem.js';
import type { Parsed } from '../../config/schema/kit.js';
import { defineKeys } from '../../config/schema/kit.js';
import type { StrictResult } from '../../config/schema/strict.js';
import { parseStrictly } from '../../config/schema/strict.js';
import { bounceKeys } from './features/bounce.js';
import { canaryKeys } from './features/canary.js';
import { checkKeys } from './features/checks.js';
import { eachContainerKeys, extraContainerKeys } from './features/containers.js';
import { dependencyKeys } from './features/dependencies.js';
import { disruptionBudgetKeys } from './features/disruption-budget.js';
import { exposeKeys } from './features/expose.js';
import { identityKeys } from './features/identity.js';
import { hookKeys } from './features/jobs.js';
import { patchKeys } from './features/kubernetes-fields.js';
import { podLifecycleKeys } from './features/lifecycle.js';
import { nodeKeys } from './features/placement.js';
import { rolloutKeys } from './features/rollout.js';
import { replicaKeys } from './features/scaling.js';
import { scheduleKeys } from './features/schedule.js';
import { pullSecretKeys } from './features/secrets.js';
import { podSecurityKeys } from './features/security.js';
import { serviceAccountKeys } from './features/service-account.js';
import { claimKeys } from './features/storage.js';
import { withBetterFix } from './key-fixes.js';

export const edition2Keys = defineKeys((kit) => ({
  ...presetKeys(),
  ...identityKeys(kit),
  ...eachContainerKeys(kit),
  ...extraContainerKeys(kit),
  ...exposeKeys(kit),
  ...replicaKeys(kit),
  ...bounceKeys(kit),
  ...rolloutKeys(),
  ...canaryKeys(),
  ...checkKeys(kit),
  ...dependencyKeys(),
  ...disruptionBudgetKeys(kit),
  ...claimKeys(kit),
  ...scheduleKeys(kit),
  ...hookKeys(kit),
  ...podSecurityKeys(),
  ...podLifecycleKeys(),
  ...serviceAccountKeys(kit),
  ...pullSecretKeys(),
  ...nodeKeys(kit),
  ...patchKeys(),
}));

export type Edition2Keys = Parsed<typeof edition2Keys>;

const parsed = new WeakMap<MappingNode, StrictResult<Edition2Keys>>();

/** Siblings ask for each other's keys, so each instance is parsed once. */
export function keysOf({ source }: Pick<Edition2Config, 'source'>): StrictResult<Edition2Keys> {
  const known = parsed.get(source);
  if (known) return known;
  const { keys, problems: found } = parseStrictly(edition2Keys, source);
  const problems = found.map((problem) => withBetterFix(problem, source, edition2Keys('strict').schema));
  const result = { keys, problems };
  parsed.set(source, result);
  return result;
}

/** An instance that has no image, or that lacks a file, still has its keys checked. */
export function withKeyProblems(
  loaded: Exclude<LoadedInstance, { status: 'ok' }>,
  advise: boolean,
): Exclude<LoadedInstance, { status: 'ok' }> {
  const { source, id } = loaded;
  if (!source || (loaded.status === 'skipped' && !advise)) return loaded;
  const problems = [...loaded.problems, ...keysOf({ source }).problems];
  if (loaded.status === 'skipped')
    problems.push(problemAt('warning', source, `${id} will be skipped: ${loaded.reason}`, 'Give it an image.'));
  return { ...loaded, problems: dedupe(problems) };
}
