import { readResourceService } from '../config/paasta/resources.js';
import { collectProblems } from '../config/problem.js';
import type { Selection } from '../config/selector.js';
import type { Tree } from '../config/tree.js';
import { serviceNames } from '../config/tree.js';
import type { KindResources } from '../format/resources.js';
import { renderResources, resourceKinds } from '../format/resources.js';
import { readServiceSecrets } from '../reconcile/read/secret-uses.js';
import type { Problem } from '../results.js';
import { hasEnvironment } from '../secrets/environments.js';
import { plainSecretsOf } from '../secrets/file.js';

// What `validate` finds in a tree's secrets and custom resources.

/** A tree of edition 1 with no secret file may have its Secrets synced by another program, so nothing is missing from it. */
export function checkSecrets({ root, run }: Tree, selection: Selection): Problem[] {
  const keepsSecrets = serviceNames(root).some((name) => collectProblems([], () => plainSecretsOf(root, name))?.length);
  if ((!keepsSecrets && run.edition === 1) || !hasEnvironment(run)) return [];
  return serviceNames(root)
    .filter((name) => selection.mayInclude(name))
    .flatMap((name) => readServiceSecrets(root, name, run, {}).failures)
    .filter(({ use }) => use !== undefined)
    .flatMap(({ problems }) =>
      problems.map((problem): Problem => ({ ...problem, severity: run.edition === 2 ? 'error' : 'warning' })),
    );
}

export function readAllResources({ root, run }: Tree): KindResources[] {
  return resourceKinds(run).map((kind) =>
    renderResources(
      kind,
      serviceNames(root).map((name) => readResourceService(root, name, run, kind.settings)),
    ),
  );
}

export function resourceProblems(kinds: readonly KindResources[], selection: Selection): Problem[] {
  return kinds
    .flatMap(({ services }) => services)
    .filter(({ name }) => selection.mayInclude(name))
    .flatMap(({ problems, instances }) => [
      ...problems,
      ...instances.filter((instance) => selection.includes(instance)).flatMap((instance) => instance.problems),
    ]);
}
