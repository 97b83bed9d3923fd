// Instances that an operator runs. Their YAML is the resource's spec, so there is no schema to hold it to.

import type { Problem } from '../../results.js';
import { standIns, strayFiles } from '../edition2/stray-files.js';
import type { Folder } from '../folder.js';
import { deepMerge } from '../merge.js';
import { child, isSet, type MappingNode, type Node } from '../node.js';
import { ConfigError, collectProblems, isError } from '../problem.js';
import { expectMapping, parseKnownKeys } from '../schema/parse.js';
import type { SettingKeys } from '../schema/setting-keys.js';
import type { Run } from '../target.js';
import { instanceKeys } from './keys/instance.js';
import { mergeAsPaasta } from './merge.js';
import { findRelease } from './release.js';
import { emptyService, readInstanceFile, readServiceFiles, type ServiceFiles } from './service-files.js';

export type ResourceSetting = SettingKeys['kubernetes_custom_resources'][number];

export interface ResourceConfig {
  readonly run: Run;
  readonly setting: ResourceSetting;
  readonly service: string;
  readonly instance: string;
  readonly spec: MappingNode;
  /** Only its `git_sha` label comes from this. */
  readonly image: string | undefined;
}

export type LoadedResource = {
  readonly id: string;
  readonly service: string;
  readonly problems: readonly Problem[];
} & (
  | { readonly status: 'ok'; readonly config: ResourceConfig }
  | { readonly status: 'skipped'; readonly reason: string }
  | { readonly status: 'failed' }
);

export interface ResourceService {
  readonly name: string;
  readonly instances: readonly LoadedResource[];
  readonly problems: readonly Problem[];
  readonly isFile: boolean;
}

/** A service's instances of one kind, which may come from files of several prefixes. */
export function readResourceService(
  root: Folder,
  name: string,
  run: Run,
  settings: readonly ResourceSetting[],
): ResourceService {
  const problems: Problem[] = [];
  const folder = collectProblems(problems, () => root.folder(name));
  if (folder && run.edition === 2)
    problems.push(...emptyService(folder, name), ...strayFiles(folder, run).filter(isError));
  const instances = settings.flatMap((setting): LoadedResource[] => {
    const fileName = `${setting.file_prefix}-${run.cluster}.yaml`;
    if (folder && run.edition === 2) problems.push(...standIns(folder, fileName, run));
    const bodies = folder && collectProblems(problems, () => readInstanceFile(folder, fileName, problems));
    if (!folder || !bodies) return [];
    const files = readServiceFiles(folder, { ...run, type: setting.file_prefix }, problems);
    return Array.from(bodies, ([instance, body]) => {
      const own = files ? [] : problems.filter(isError);
      const named = { id: `${name}.${instance}`, service: name, problems: own };
      const loaded =
        files && collectProblems(own, () => load({ run, setting, service: name, instance }, body, files, own));
      if (!loaded) return { ...named, status: 'failed' };
      return 'skipped' in loaded
        ? { ...named, status: 'skipped', reason: loaded.skipped }
        : { ...named, status: 'ok', config: loaded };
    });
  });
  return { name, instances, problems, isFile: !folder && problems.length === 0 };
}

function load(
  about: Omit<ResourceConfig, 'spec' | 'image'>,
  body: Node,
  files: ServiceFiles,
  warnings: Problem[],
): ResourceConfig | { skipped: string } {
  const { run, service, instance } = about;
  const { profile } = run.settings;
  if (`${service}${instance}`.includes('.'))
    throw ConfigError.at(body, `${service}.${instance} has a dot in a name`, 'Use - or _ instead.');
  const tuned = child(files.tuned, instance);
  const merge = profile.defects ? mergeAsPaasta : deepMerge;
  const spec = tuned && isSet(tuned) ? merge(expectMapping(tuned), expectMapping(body), warnings) : expectMapping(body);
  // On a plain cluster the image is the operator's business, unless the service has deploy groups.
  if (profile.plainCluster && !files.deployments) return { ...about, spec, image: undefined };

  const merged = files.defaults ? deepMerge(files.defaults, spec) : spec;
  const source = {
    ...merged,
    entries: new Map([...merged.entries].filter(([key]) => key === 'deploy_group' || key === 'docker_url')),
  };
  const release = findRelease({ ...run, service, instance, source, keys: parseKnownKeys(instanceKeys, source) }, files);
  return 'skipped' in release ? release : { ...about, spec, image: release.image };
}
