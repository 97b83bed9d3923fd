import type { Folder } from '../folder.js';
import { MANIFESTS } from '../loaded.js';
import { isNull } from '../node.js';
import { collectProblems } from '../problem.js';
import type { Run } from '../target.js';
import { groupNames, groupOf } from './groups.js';
import { readManifestsIn } from './manifests.js';
import { instanceFileOf, readableFiles } from './service-files.js';

/** The instances and manifests in the files of the groups that this cluster is not in, each with its file's path. */
export function ofOtherGroups(folder: Folder, run: Run): Map<string, string> {
  const groups = groupNames(run).filter((group) => group !== groupOf(run));
  const instances = readableFiles(folder, groups.map(instanceFileOf))
    .flatMap(({ entries }) => [...entries])
    .filter(([name, { value }]) => !name.startsWith('_') && !isNull(value))
    .map(([name, { key }]) => [name, key.file.path] as const);
  const manifests = groups
    .flatMap((group) => collectProblems([], () => folder.folder(MANIFESTS)?.folder(group)) ?? [])
    .flatMap((inner) => readManifestsIn(inner, []))
    .map(({ kind, name, node }) => [`${kind}/${name}`, node.file.path] as const);
  return new Map([...instances, ...manifests]);
}
