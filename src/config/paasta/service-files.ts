import type { Problem } from '../../results.js';
import type { Folder } from '../folder.js';
import { SHARED_FOLDER } from '../loaded.js';
import { emptyFolder, isSetAside, standInError } from '../lookalikes.js';
import { deepMerge } from '../merge.js';
import { emptyMapping, type MappingNode, type Node, textOf } from '../node.js';
import { ConfigError, collectProblems, isError, type Place, problemAt } from '../problem.js';
import type { Settings } from '../settings.js';

/** What a service's instances share. */
export interface ServiceFiles {
  /** `service.yaml`, merged over `monitoring.yaml`. */
  readonly defaults: MappingNode | undefined;
  readonly tuned: MappingNode | undefined;
  readonly smartstack: MappingNode | undefined;
  readonly deployments: MappingNode | undefined;
}

/** Nothing is taken from these, but PaaSTA refuses a service in which one is broken. */
const MUST_PARSE = ['deploy.yaml', 'data.yaml', 'dependencies.yaml'];

/**
 * The instances in `<type>-<cluster>.yaml`, by name. Whatever this lacks gets deleted, so anything that only looks like
 * "no instances" is an error.
 */
export function readInstanceFile(folder: Folder, fileName: string, problems: Problem[]): Map<string, Node> | undefined {
  const lookalike = misnamed(folder, fileName);
  if (lookalike) throw new ConfigError([lookalike]);
  const file = folder.mapping(fileName, problems);
  if (!file) return undefined;
  if (file.file.text.trim() === '') throw emptyInstanceFile(file);
  const instances = Array.from(file.entries.values(), ({ key, value }) => [textOf(key), value] as const);
  return new Map(instances.filter(([name]) => !name.startsWith('_')));
}

/** The folder of shared secrets is no service, and may be empty. */
export function emptyService(folder: Folder, service: string): Problem[] {
  return service === SHARED_FOLDER ? [] : emptyFolder(folder);
}

/** Finds the backups of a file that is missing. */
export function backupsInPlaceOf(folder: Folder, wanted: string): Problem[] {
  if (folder.has(wanted) || misnamed(folder, wanted)) return [];
  return folder.names
    .filter((name) => name.startsWith(wanted) && isSetAside(name, wanted))
    .map((name) => standInError(folder, name, wanted));
}

export function emptyInstanceFile(place: Place): ConfigError {
  const fix = 'Restore its content. If the service should have no instances, write {} in it or remove it.';
  return ConfigError.at(place, 'the file is empty', fix);
}

/** Reads every file, to report every problem. It gives `undefined` if any is an error. */
export function readServiceFiles(
  folder: Folder,
  run: { readonly type: string; readonly cluster: string; readonly settings: Settings },
  problems: Problem[],
): ServiceFiles | undefined {
  const { profile, keys } = run.settings;
  const read = (name: string, from: Folder | undefined = folder): MappingNode | undefined => {
    const lookalike = misnamed(from, name);
    if (lookalike) problems.push(profile.defects ? { ...lookalike, severity: 'warning' } : lookalike);
    const file = collectProblems(problems, () => from.mapping(name, problems));
    if (file?.file.text === '' && !MUST_PARSE.includes(name)) {
      const fix = 'Restore its content, or write {} in it.';
      problems.push(problemAt(profile.defects ? 'warning' : 'error', file, 'the file is empty', fix));
    }
    return file;
  };

  const tunedType = keys.auto_config_instance_type_aliases?.get(run.type) ?? run.type;
  const tunedFolder = keys.auto_config_instance_types_enabled?.get(tunedType)
    ? collectProblems(problems, () => folder.folder('autotuned_defaults'))
    : undefined;
  const files = {
    defaults: withMonitoring(read('service.yaml'), read('monitoring.yaml')),
    tuned: tunedFolder && read(`${tunedType}-${run.cluster}.yaml`, tunedFolder),
    smartstack: read('smartstack.yaml'),
    deployments: read('deployments.json'),
  };
  for (const name of MUST_PARSE) collectProblems(problems, () => folder.mapping(name, []));
  return problems.some(isError) ? undefined : files;
}

/** A `monitoring` key in `service.yaml` replaces `monitoring.yaml` outright. */
function withMonitoring(
  service: MappingNode | undefined,
  monitoring: MappingNode | undefined,
): MappingNode | undefined {
  if (!monitoring || service?.entries.has('monitoring')) return service;
  const key = { kind: 'scalar', value: 'monitoring', source: 'monitoring', file: monitoring.file, offset: 0 } as const;
  const layer = { ...emptyMapping(monitoring), entries: new Map([['monitoring', { key, value: monitoring }]]) };
  return service ? deepMerge(layer, service) : layer;
}

/** Finds `x.yml`, `X.YAML` or Notepad's `x.yaml.txt` standing in for `x.yaml`. */
export function misnamed(folder: Folder, wanted: string): Problem | undefined {
  if (folder.has(wanted)) return undefined;
  const plain = (name: string): string =>
    name
      .toLowerCase()
      .trim()
      .replace(/\.txt$/, '')
      .replace(/\.yml$/, '.yaml');
  const found = folder.names.find((name) => plain(name) === plain(wanted));
  return found
    ? problemAt('error', folder.pathOf(found), 'this file is not read', `Rename it to ${wanted}.`)
    : undefined;
}
