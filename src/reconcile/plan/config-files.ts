import { hash } from 'node:crypto';
import type { Labels, PrimaryBundle } from '../../format/bundle.js';
import { templateIn } from '../../format/bundle.js';
import { conventionFor } from '../../format/convention.js';
import { identityLabels } from '../../format/identity.js';
import type { LiveObject } from '../../kube/live.js';
import type { ObjectRef } from '../../kube/resources.js';
import { keyOf } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { count, listAt, numberAt, stringsAt, textAt } from '../../values.js';
import type { AnnotationChanges } from '../../wrappers/annotations.js';
import { refOf } from '../../wrappers/kinds.js';
import { keyOperations, sameObject } from '../../wrappers/metadata.js';
import type { Reference } from '../../wrappers/references.js';
import { referencesOf } from '../../wrappers/references.js';
import type { Update } from '../../wrappers/update.js';
import { NO_UPDATE, refToLive } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { findJobs } from './before-deploy.js';
import type { PlanContext } from './context.js';
import { withOwnedFields } from './evidence.js';
import { liveTemplate } from './family.js';
import { labelledMembers } from './members.js';

// A config file's ConfigMap stays for as long as a revision that mounts it can come back.

/**
 * Lists the ConfigMaps, Secrets and accounts that a workload's earlier revisions name, newest first. `-` stands for a
 * revision with none.
 */
const FILE_HISTORY = 'aldente.dev/config-files';
const DEFAULT_HISTORY_LIMIT = 10;

export interface ConfigFiles {
  readonly annotationChanges: AnnotationChanges;
  /** Relabels the files of a workload that passes from a renamed instance. */
  readonly relabelling: Update;
  isInUse(live: LiveObject): boolean;
}

const NO_CONFIG_FILES: ConfigFiles = { annotationChanges: {}, relabelling: NO_UPDATE, isInUse: () => false };

/** `workloads` are the current workload, if there is one, and its predecessors. */
export function planConfigFiles(
  bundle: PrimaryBundle,
  current: WorkloadWrapper | undefined,
  workloads: readonly WorkloadWrapper[],
  context: PlanContext,
): ConfigFiles {
  const filesOfInstance = (id: string): LiveObject[] =>
    labelledMembers(id, context).filter(({ type }) => type.kind === 'ConfigMap');
  const inherited = current && current.id !== bundle.id ? filesOfInstance(current.id) : [];
  if (!conventionFor(context.target).hasFreeNames) return NO_CONFIG_FILES;
  // The tree's own secrets, and the account that an instance makes for itself, are never deleted.
  const mayGo = ({ kind, name }: Reference): boolean =>
    kind === 'ConfigMap' ||
    (kind === 'Secret' && !name.startsWith(`${bundle.namespace}-secret-`)) ||
    (kind === 'ServiceAccount' && name !== 'default' && name !== bundle.needs.serviceAccount?.metadata.name);
  const filesOf = ({ template }: { readonly template: unknown }): string[] => [
    ...new Set(referencesOf(template).filter(mayGo).map(historyName)),
  ];
  if (filesOfInstance(bundle.id).length + inherited.length === 0 && !current?.needsNewTemplate(bundle))
    return NO_CONFIG_FILES;

  let history = current?.live.annotations[FILE_HISTORY]?.split(' ') ?? [];
  if (current?.needsNewTemplate(bundle)) {
    history = [filesOf(current).join(',') || '-', ...history];
    // While a rollout is unfinished, pods of any earlier revision may still be running.
    const limit = Math.max(numberAt(bundle.primary, 'spec', 'revisionHistoryLimit') ?? DEFAULT_HISTORY_LIMIT, 1);
    if (current.isObserved && current.count('updatedReplicas') >= current.count('replicas'))
      history = history.slice(0, limit);
  }
  const jobs = findJobs(bundle, workloads, context)
    .runs.filter(({ state }) => state === 'unfinished')
    .map(({ job: { live, ref } }) => ({ ref, template: live.spec.template }));
  // After a move, the old namespace may have a ConfigMap with the same name as one that is in use in the new.
  const inUse = new Set([
    ...history.flatMap((revision) => revision.split(',')).map((name) => `${current?.ref.namespace}/${name}`),
    ...[...workloads, ...jobs].flatMap((user) => filesOf(user).map((name) => `${user.ref.namespace}/${name}`)),
  ]);
  const wanted = new Set(configMapsIn(templateIn(bundle.primary)).values());
  const isKept = ({ namespace, name }: LiveObject): boolean => inUse.has(`${namespace}/${name}`) && !wanted.has(name);
  const relabel = (live: LiveObject): Write => ({
    verb: 'patch',
    ref: refToLive(live),
    operations: [
      sameObject(live.uid),
      ...keyOperations(['metadata', 'labels'], live.labels, identityLabels(context.target, bundle)),
    ],
  });
  return {
    relabelling: {
      writes: inherited.filter(isKept).map(relabel),
      edits: [],
    },
    annotationChanges: { [FILE_HISTORY]: history.join(' ').replace(/( ?-)+$/, '') || undefined },
    isInUse: (live) => live.type.kind === 'ConfigMap' && isKept(live),
  };
}

function historyName({ kind, name }: { readonly kind: string; readonly name: string }): string {
  return kind === 'ConfigMap' ? name : `${kind}/${name}`;
}

/** Whether the workload's pods name the object, or those of a revision that can come back do. */
export function isNamedBy(workload: LiveObject, { type: { kind }, namespace, name }: ObjectRef): boolean {
  const names = [
    ...referencesOf(liveTemplate(workload)).map(historyName),
    ...(workload.annotations[FILE_HISTORY]?.split(/[ ,]/) ?? []),
  ];
  return workload.namespace === namespace && names.includes(historyName({ kind, name }));
}

/** The ConfigMap of each volume by the volume's name, and of each `envFrom` by its container and place. */
export function configMapsIn(template: unknown): Map<string, string> {
  const ofVolumes = listAt(template, 'spec', 'volumes').map((volume) => [
    textAt(volume, 'name'),
    textAt(volume, 'configMap', 'name'),
  ]);
  const ofVariables = ['initContainers', 'containers']
    .flatMap((key) => listAt(template, 'spec', key))
    .flatMap((container) =>
      listAt(container, 'envFrom').map((source, index) => [
        `${textAt(container, 'name')}/${index}`,
        textAt(source, 'configMapRef', 'name'),
      ]),
    );
  return new Map(
    [...ofVolumes, ...ofVariables].flatMap(([place = '', name]) =>
      name === undefined ? [] : [[place, name] as const],
    ),
  );
}

/** Shows a changed config file as a change of its content, and not as a new ConfigMap. */
export function withFileEdits(
  members: Update,
  bundle: PrimaryBundle,
  current: WorkloadWrapper,
  context: PlanContext,
): Update {
  if (!bundle.members.some(({ kind }) => kind === 'ConfigMap')) return members;
  const { snapshot } = context;
  const before = configMapsIn(current.template);
  const changed = [...configMapsIn(templateIn(bundle.primary))].flatMap(([volume, name]) => {
    const object = bundle.members.find(({ kind, metadata }) => kind === 'ConfigMap' && metadata.name === name);
    const earlier =
      object && before.get(volume) !== name
        ? snapshot.get({ ...refOf(object), name: before.get(volume) ?? '' })
        : undefined;
    return object && earlier ? [{ ref: refOf(object), object, earlier: withOwnedFields(earlier, context) }] : [];
  });
  if (changed.length === 0) return members;
  const shown = changed.filter(({ earlier }) => earlier.owned);
  const edits = [
    ...members.edits.filter((edit) => !shown.some(({ ref }) => keyOf(ref) === keyOf(edit.ref))),
    ...shown.map(({ ref, object, earlier }) => ({
      ref,
      before: { files: filesIn(earlier.owned) },
      after: { files: filesIn(object) },
    })),
  ];
  return { writes: members.writes, edits };
}

export function filesIn(configMap: unknown): Labels {
  const binary = Object.entries(stringsAt(configMap, 'binaryData')).map(([name, content]) => {
    const bytes = Buffer.from(content, 'base64');
    return [name, `${count(bytes.length, 'byte')} with the SHA-256 ${hash('sha256', bytes).slice(0, 12)}…`];
  });
  return { ...stringsAt(configMap, 'data'), ...Object.fromEntries(binary) };
}
