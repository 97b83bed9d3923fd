// The files of a service that gains a cluster. Each of the others must go on getting exactly what it got.

import { groupOf } from '../../config/edition2/groups.js';
import { clusterNames } from '../../config/edition2/layers.js';
import { COMMON_FILE, instanceFileOf } from '../../config/edition2/service-files.js';
import type { Folder } from '../../config/folder.js';
import { MANIFESTS } from '../../config/instance.js';
import type { KubeObject } from '../../format/bundle.js';
import { objectKey } from '../../format/collisions.js';
import { isSame, meaningOf } from '../fit/meaning.js';
import type { InstanceContext } from '../fit/trial.js';
import { namespaceIn } from '../fit/trial.js';
import { parseSources } from '../input/files.js';
import { withNamespaces } from '../input/select.js';
import type { Sharing } from './sharing.js';
import { isManifestFile } from './sharing.js';
import { configText } from './yaml.js';

/** A path in the service's folder with its text, or with `undefined` for a file that goes. */
export type FileChange = [path: string, text: string | undefined];

interface ManifestFile {
  readonly name: string;
  readonly text: string;
  readonly objects: readonly KubeObject[];
  /** This cluster has all of its objects too. */
  readonly stays: boolean;
}

export function leavingOut(instances: readonly string[]): string {
  return instances.map((name) => configText({ [name]: null }, 2)).join('');
}

/** Makes one cluster's instances the common ones. Clusters that had none still have none. */
export function promoteInstances({ folder, donor: file, bodies }: Sharing, { run }: InstanceContext): FileChange[] {
  if (file === undefined) return [];
  const without = clusterNames(run)
    .filter((cluster) => cluster !== run.cluster)
    .map(instanceFileOf)
    .filter((name) => name !== file);
  return [
    [COMMON_FILE, folder.text(file)],
    [file, undefined],
    ...without.map((name): FileChange => [name, leavingOut([...bodies.keys()])]),
  ];
}

/** `filesOf` gives the file, by its name, for each object that this cluster needs one for. */
export function shareManifests(
  { folder }: Sharing,
  wanted: readonly KubeObject[],
  context: InstanceContext,
  filesOf: (objects: readonly KubeObject[]) => [name: string, text: string][],
): FileChange[] {
  const { cluster } = context.run;
  const others = clusterNames(context.run).filter((other) => other !== cluster);
  const common = folder.folder(MANIFESTS);
  const keys = new Set(wanted.map(objectKey));
  const filesIn = (place: Folder | undefined): ManifestFile[] =>
    (place?.names ?? []).filter(isManifestFile).map((name) => {
      const text = place?.text(name) ?? '';
      const objects = withNamespaces(parseSources(name, text, []), namespaceIn(context)).map(({ object }) => object);
      return { name, text, objects, stays: objects.every((object) => keys.has(objectKey(object))) };
    });
  const [files, group] = [filesIn(common), groupOf(context.run)];
  const provided = new Map(
    [...files.filter(({ stays }) => stays), ...filesIn(group === undefined ? undefined : common?.folder(group))]
      .flatMap(({ objects }) => objects)
      .map((object) => [objectKey(object), meaningOf(object)]),
  );
  const movedDown = files
    .filter(({ stays }) => !stays)
    .flatMap(({ name, text }): FileChange[] => [
      [`${MANIFESTS}/${name}`, undefined],
      ...others
        .filter((other) => !common?.folder(other)?.has(name))
        .map((other): FileChange => [`${MANIFESTS}/${other}/${name}`, text]),
    ]);
  const isEverywhere = (name: string, text: string): boolean =>
    !common?.has(name) &&
    others.map((other) => common?.folder(other)).every((own) => own?.has(name) && own.text(name) === text);
  const added = filesOf(wanted.filter((object) => !isSame(provided.get(objectKey(object)), meaningOf(object)))).flatMap(
    ([name, text]): FileChange[] =>
      isEverywhere(name, text)
        ? [
            [`${MANIFESTS}/${name}`, text],
            ...others.map((other): FileChange => [`${MANIFESTS}/${other}/${name}`, undefined]),
          ]
        : [[`${MANIFESTS}/${cluster}/${name}`, text]],
  );
  return [...movedDown, ...added];
}
