import type { Problem } from '../results.js';
import { readEdition2Service } from './edition2/service.js';
import { holdsOnlySharedFiles, misplacedInShared } from './edition2/shared-folder.js';
import { notRead } from './edition2/stray-files.js';
import type { Folder } from './folder.js';
import type { AnyConfig, LoadedInstance } from './instance.js';
import { isFrozenConfig } from './instance.js';
import type { LoadedService } from './loaded.js';
import type { Node } from './node.js';
import { type InstanceConfig, type InstanceLoader, loadInstance } from './paasta/instance.js';
import { INERT_KEYS, instanceKeys } from './paasta/keys/instance.js';
import { backupsInPlaceOf, emptyService, readInstanceFile, readServiceFiles } from './paasta/service-files.js';
import { collectProblems, isError, problemAt } from './problem.js';
import { SETTINGS_FILE } from './settings.js';
import type { Run } from './target.js';

export type Service = LoadedService<AnyConfig>;

/** `undefined` if there is no such entry, or it has no instance file for this run. */
export function readService(
  root: Folder,
  name: string,
  run: Run,
  load: InstanceLoader = loadInstance,
): Service | undefined {
  const problems: Problem[] = [];
  const folder = collectProblems(problems, () => root.folder(name));
  if (folder && run.edition === 2) {
    if (!holdsOnlySharedFiles(folder, name, run)) return readEdition2Service(root, folder, name, run);
    problems.push(...misplacedInShared(folder, run));
    return problems.length > 0 ? { name, instances: [], problems, strayKeys: new Set() } : undefined;
  }
  const fileName = `${run.type}-${run.cluster}.yaml`;
  if (folder && !run.settings.profile.defects) {
    const wanted = folder.has(fileName) ? ['service.yaml', 'smartstack.yaml'] : [fileName];
    problems.push(...emptyService(folder, name), ...wanted.flatMap((each) => backupsInPlaceOf(folder, each)));
  }
  const bodies = folder && collectProblems(problems, () => readInstanceFile(folder, fileName, problems));
  if (!folder || !bodies) {
    const empty = { name, instances: [], problems, strayKeys: new Set<string>() };
    if (problems.some(isError)) return empty;
    return !folder && root.has(name) ? { ...empty, isFile: true } : undefined;
  }

  if (run.settings.profile.plainCluster && !run.hasSettings && folder.has('kubernetes.yaml')) {
    const cause = `this file is not read, since the tree has no ${SETTINGS_FILE} with "edition: 2"`;
    problems.push(problemAt('warning', folder.pathOf('kubernetes.yaml'), cause, `Restore ${SETTINGS_FILE}.`));
  }
  const files = readServiceFiles(folder, run, problems);
  const instances = Array.from(bodies, ([instance, body]): LoadedInstance => {
    const id = `${name}.${instance}`;
    if (!files) return { id, service: name, instance, status: 'failed', problems: problems.filter(isError) };
    // PaaSTA reads an id of four parts as its first two, a leftover from ids that ended in two hashes.
    const [first = '', ...rest] = instance.split('.');
    const meant = run.settings.profile.defects && rest.length === 2 ? bodies.get(first) : undefined;
    if (meant) return { ...load(run, { service: name, instance: first, body: meant, files }), id, instance };
    return load(run, { service: name, instance, body, files });
  });
  return { name, instances, problems, strayKeys: new Set([...bodies.values()].flatMap(strayKeysOf)) };
}

/** Whether all of its files were read, and none of its instances failed. */
export function hasNoErrors(service: {
  readonly problems: readonly Problem[];
  readonly instances: readonly { readonly status: string }[];
}): boolean {
  return !service.problems.some(isError) && service.instances.every(({ status }) => status !== 'failed');
}

/** Whether the problem is a file of instances in the wrong place. They may be those of another service. */
export function isMisplacedInstances({ message }: Problem): boolean {
  return message === notRead('instances', '')[0];
}

/** The service's `kubernetes` and `eks` instances that load. Errors go into `problems`. */
export function configsOfBothTypes(
  root: Folder,
  name: string,
  run: Omit<Run, 'type'>,
  problems: Problem[],
  load?: InstanceLoader,
): InstanceConfig[] {
  return (['kubernetes', 'eks'] as const).flatMap((type) => {
    const service = readService(root, name, { ...run, type }, load);
    if (!service) return [];
    problems.push(...[service, ...service.instances].flatMap((read) => read.problems).filter(isError));
    return service.instances.flatMap((loaded) =>
      loaded.status === 'ok' && isFrozenConfig(loaded.config) ? loaded.config : [],
    );
  });
}

function strayKeysOf(body: Node): string[] {
  if (body.kind !== 'mapping') return [];
  const { shape } = instanceKeys('strict');
  return [...body.entries.keys()].filter((key) => !Object.hasOwn(shape, key) && !INERT_KEYS.includes(key));
}
