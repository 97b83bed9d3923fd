import { ConfigError, isError } from '../config/problem.js';
import { UserError } from '../errors.js';
import type { KubeObject } from '../format/bundle.js';
import type { Problem } from '../results.js';
import { adviceOn } from './advice.js';
import { checkSizes, checkSources } from './input/check.js';
import { select, withNamespaces } from './input/select.js';
import type { Note, Source } from './objects.js';
import { describeObject, noteOn } from './objects.js';
import type { DestinationOptions } from './tree/destination.js';
import { existingRun, openDestination } from './tree/destination.js';
import { withMigration } from './tree/hooks.js';
import { layOut } from './tree/layout.js';
import { groupIntoServices } from './tree/names.js';
import { checkRoom, withoutProvided } from './tree/room.js';
import { planServices } from './tree/service.js';
import { findShared } from './tree/sharing.js';
import { verify } from './tree/verify.js';
import { fileInTheWay, newFiles } from './tree/write.js';

// Turns Kubernetes objects into a tree of edition 2, or into more services of one.

export interface ImportOptions extends DestinationOptions {
  /** For the objects that name none. */
  readonly namespace: string | undefined;
  /** The one service for all of the objects. By default they are sorted by release, or else by namespace. */
  readonly service: string | undefined;
}

export interface Imported {
  readonly cluster: string;
  /** The text of each file, by its path in the tree. */
  readonly files: ReadonlyMap<string, string>;
  /** The files whose content has moved, since another cluster now shares it or must not. */
  readonly removed: readonly string[];
  readonly instances: readonly { readonly id: string; readonly objects: readonly string[] }[];
  readonly manifests: readonly string[];
  /** Has the `namespace/name` of each Secret that stays where it is. */
  readonly secrets: readonly string[];
  /** The same of each that `--secrets` has encrypted into the tree. */
  readonly encrypted?: readonly string[];
  readonly leftOut: readonly Note[];
  readonly warnings: readonly Note[];
}

/**
 * Works out the files, and proves that they make the given objects. It writes nothing into the tree. `problems` has
 * what was found while reading. Any error among them or in the objects is thrown as a `ConfigError`.
 */
export function planImport(given: readonly Source[], options: ImportOptions, problems: Problem[] = []): Imported {
  const sources = withNamespaces(given, options.namespace ?? 'default');
  problems.push(...checkSources(sources));
  if (problems.some(isError)) throw new ConfigError(problems.filter(isError));
  const selected = select(sources.map(({ object }) => object));
  const existing = existingRun(options);
  const tree = existing?.tree ?? options.tree ?? treeNameFor(selected.wanted);
  const groupsOf = (objects: KubeObject[]): Map<string, KubeObject[]> =>
    options.service === undefined ? groupIntoServices(objects, tree) : new Map([[options.service, objects]]);
  const opened = openDestination(options, existing, tree);
  const { sharings, renames } = findShared(groupsOf([...selected.wanted]), opened);
  // The input says all that this cluster has of a shared service.
  const destination = { ...opened, services: opened.services.filter(({ name }) => !sharings.has(name)) };
  const kept = withoutProvided(selected.wanted, destination);
  if (kept.length === 0) throw nothingToImport(sources, selected.leftOut);
  const [keptSet, hooks] = [new Set(kept), new Set(selected.hooks)];
  const oversized = sources.filter(({ object }) => keptSet.has(object) || hooks.has(object)).flatMap(checkSizes);
  if (oversized.length > 0) throw new ConfigError(oversized);
  checkRoom(
    sources.filter(({ object }) => keptSet.has(object)),
    destination,
  );

  const warnings = guessedNamespaces(given, sources, options);
  const all = [...kept, ...selected.hooks];
  const groups = new Map(Array.from(groupsOf(all), ([name, objects]) => [renames.get(name) ?? name, objects]));
  const plans = planServices(groups, hooks, destination, sharings, warnings).map((plan) =>
    withMigration(plan, warnings),
  );
  const changes = layOut(plans, destination);
  const inTheWay = fileInTheWay(options.dir, newFiles(changes));
  if (inTheWay !== undefined)
    throw ConfigError.at(
      inTheWay,
      'this is there already, and is never overwritten',
      'Name another service with --service.',
    );
  verify(changes, plans, destination);
  return {
    cluster: destination.run.cluster,
    ...changes,
    instances: plans.flatMap(({ instances, context }) =>
      instances.map(({ name, workload, members, hook }) => ({
        id: `${context.service}.${name}`,
        objects: [workload, ...members, ...(hook ? [hook] : [])].map(describeObject),
      })),
    ),
    manifests: plans.flatMap(({ manifests }) => manifests.map(describeObject)),
    secrets: selected.secrets,
    leftOut: selected.leftOut,
    warnings: [...warnings, ...adviceOn(kept, plans)],
  };
}

function treeNameFor(objects: readonly KubeObject[]): string {
  const [name = 'main'] = groupIntoServices(objects, 'main').keys();
  return name;
}

export class NothingToImport extends UserError {}

function nothingToImport(sources: readonly Source[], [first]: readonly Note[]): UserError {
  if (sources.length === 0)
    return new UserError('The input has no objects', 'Check the command or the file that it came from.');
  const example = first
    ? `${first.object} is left out. ${first.text}`
    : "Secrets and the cluster's own objects stay where they are.";
  return new NothingToImport('There is nothing to import', example);
}

function guessedNamespaces(given: readonly Source[], placed: readonly Source[], { namespace }: ImportOptions): Note[] {
  const guessed = placed.find(
    ({ object }, index) => object.metadata.namespace && !given[index]?.object.metadata.namespace,
  );
  const text =
    'It names no namespace, so it and others like it are put in "default". Give --namespace if they run elsewhere.';
  return guessed && namespace === undefined ? [noteOn(guessed.object, text)] : [];
}
