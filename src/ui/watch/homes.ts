import { collectProblems } from '../../config/problem.js';
import type { SelectedInstance } from '../../status/select.js';
import { homeOf, manifestsOf } from '../../status/select.js';

/** An instance's namespace, or those of the objects of manifests. None if its config doesn't tell. */
export function homesOf(loaded: SelectedInstance): string[] {
  const members = manifestsOf(loaded)?.members.map(({ metadata }) => metadata.namespace);
  return [...new Set(members ?? [collectProblems([], () => homeOf(loaded))])].filter((name) => name !== undefined);
}

export function homesIn(services: readonly { readonly instances: readonly SelectedInstance[] }[] = []): string[] {
  return [...new Set(services.flatMap(({ instances }) => instances.flatMap(homesOf)))].sort();
}
