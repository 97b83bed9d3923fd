import type { Folder } from '../config/folder.js';
import type { LoadedInstance } from '../config/instance.js';
import { isFrozenConfig, isManifestsConfig } from '../config/instance.js';
import { describeProblem, isError } from '../config/problem.js';
import { Selection } from '../config/selector.js';
import type { Service } from '../config/service.js';
import type { Run, Target } from '../config/target.js';
import type { UserError } from '../errors.js';
import type { Bundle } from '../format/bundle.js';
import { hasPrimary } from '../format/bundle.js';
import { EMPTY_CLUSTER } from '../format/facts.js';
import { namespaceOf } from '../format/frozen/names.js';
import type { RenderedInstance } from '../format/render.js';
import { renderInstance } from '../format/render.js';
import { listInstances } from '../offline/render.js';
import type { SourceOptions } from '../reconcile/read/sources.js';
import { unmatched } from '../reconcile/read/tree.js';
import type { Problem } from '../results.js';
import { OperationFailed } from './failure.js';
import { assertInReach, outOfReach } from './reach.js';
import type { Wanted } from './wanted.js';
import { WantedByKeys, wantedByBundle } from './wanted.js';

/** An instance of edition 2 is rendered, since only that parses its keys. */
export type SelectedInstance = LoadedInstance | RenderedInstance;

export interface Selected {
  readonly root: Folder;
  readonly target: Run;
  readonly instances: readonly SelectedInstance[];
  /** The errors of whole files, whose instances may be missing above. */
  readonly errors: readonly string[];
  /** The services of which those errors leave no instance. */
  readonly unreadable: readonly string[];
}

export async function selectInstances(options: SourceOptions): Promise<Selected> {
  const tolerant = { ...options, tolerateUnmatched: true };
  const { tree, instances, problems } = await listInstances(tolerant);
  const selection = new Selection(options.selectors ?? []);
  const [miss] = unmatched(tree, selection).values();
  if (miss) throw miss;
  const parsed = tree.run.edition === 2 ? instances.map((loaded) => renderInstance(loaded, EMPTY_CLUSTER)) : instances;
  const unreadable = unreadableAmong(tree.services).filter((name) => selection.mayInclude(name));
  return { root: tree.root, target: tree.run, instances: parsed, errors: errorsAmong(problems), unreadable };
}

export function unreadableAmong(services: readonly Service[]): string[] {
  return services
    .filter(({ instances, problems }) => instances.length === 0 && problems.some(isError))
    .map(({ name }) => name);
}

export function errorsAmong(problems: readonly Problem[]): string[] {
  return problems.filter(isError).map(describeProblem);
}

/** The namespace of an instance whose config can be read. */
export function homeOf(loaded: SelectedInstance): string | undefined {
  if ('bundle' in loaded) return loaded.bundle.namespace;
  return loaded.status === 'ok' && isFrozenConfig(loaded.config) ? namespaceOf(loaded.config) : undefined;
}

export function whyOutside(target: Target, loaded: SelectedInstance): UserError | undefined {
  return target.namespaces && outOfReach(target, homeOf(loaded), loaded.id);
}

export function manifestsOf(loaded: SelectedInstance): Bundle | undefined {
  return 'bundle' in loaded && !loaded.bundle.primary ? loaded.bundle : undefined;
}

/** `undefined` for manifests, and for a config that can't be read. */
export function wantedOf(loaded: SelectedInstance): Wanted | undefined {
  if (loaded.status !== 'ok' || isManifestsConfig(loaded.config)) return undefined;
  if (isFrozenConfig(loaded.config)) return new WantedByKeys(loaded.config);
  return 'bundle' in loaded && hasPrimary(loaded.bundle) ? wantedByBundle(loaded.config, loaded.bundle) : undefined;
}

/** Throws unless the instance has a config that can be read, and is in a namespace that may be. */
export function assertUsable(
  target: Target,
  loaded: SelectedInstance,
): asserts loaded is Extract<SelectedInstance, { status: 'ok' }> {
  if (loaded.status === 'ok') {
    if (target.namespaces) assertInReach(target, homeOf(loaded), loaded.id);
    return;
  }
  throw loaded.status === 'skipped'
    ? new OperationFailed(`${loaded.id} has never been deployed: ${loaded.reason}`, 'Give it an image to run.')
    : new OperationFailed(`${loaded.id}: ${errorsAmong(loaded.problems).join('\n')}`);
}
