// What a container sees at which path.

import { isDeepStrictEqual } from 'node:util';
import type { V1Volume, V1VolumeMount } from '@kubernetes/client-node';
import * as z from 'zod';
import { didYouMean } from '../../../config/schema/explain.js';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { digest } from '../../../hash/edition2-sha.js';
import { at, byCodePoint, DNS_SUBDOMAIN, listAt, textAt } from '../../../values.js';
import type { ContainerDraft, Draft, KeysOf } from '../draft.js';
import { checkName, fileMode, MENTIONS_SECRET, slug } from '../types.js';
import { bytes } from './compute-resources.js';
import { configFile, fileNameIn } from './config-files.js';

const mountEntry = (kit: Kit) =>
  kit.struct({
    scratch: z
      .union([t.boolean, bytes('Mi')], 'true, or a size such as 1Gi')
      .optional()
      .describe('An empty folder that lasts as long as the pod. Write `true`, or its size limit.'),
    memory: t.boolean.optional().describe('With `true`, the scratch folder is kept in memory.'),
    file: t.string
      .optional()
      .describe("A file or a folder in the service's folder, byte for byte. A change to it restarts the pods."),
    shared_file: t.string.optional().describe('The same, in the folder `_shared` beside the services.'),
    secret: t.string.optional().describe('An existing Secret.'),
    config_map: t.string.optional().describe('An existing ConfigMap.'),
    claim: t.string.optional().describe('An existing PersistentVolumeClaim.'),
    name: t.string
      .optional()
      .describe(
        "The volume's name. With no source, this mounts a volume that is defined elsewhere, or else a scratch folder.",
      ),
    items: t
      .pairs(t.string)
      .optional()
      .describe('Only these keys of the Secret or the ConfigMap, each with the name of its file.'),
    sub_path: t.string.optional().describe('Mount only this path of the volume.'),
    read_only: t.boolean.optional().describe('With `true`, the container cannot write there.'),
    mode: fileMode
      .optional()
      .describe('The mode of the files of a `file`, `secret` or `config_map`, such as `"0755"`.'),
    optional: t.boolean
      .optional()
      .describe('With `true`, the pod starts even if the Secret or the ConfigMap is missing.'),
  });

export const mountKeys = (kit: Kit) => ({
  mounts: t
    .pairs(z.union([t.oneOf('scratch'), mountEntry(kit)], 'scratch, or a mapping such as {file: nginx.conf}'))
    .optional()
    .describe('What to mount, by path. A value is `scratch`, or a mapping.'),
});

type MountEntry = z.output<ReturnType<typeof mountEntry>>;

interface Volume {
  /** `undefined` means the volume of that name, if there is one, and otherwise a scratch folder. */
  readonly source: Omit<V1Volume, 'name'> | undefined;
  readonly defaultName: string;
  readonly name?: string | undefined;
}

/** Mounts are rendered in the order of their paths, so reordering them restarts nothing. */
export function renderMounts({ mounts }: KeysOf<typeof mountKeys>, parts: ContainerDraft): void {
  for (const [mountPath, written] of [...(mounts ?? [])].sort(([left], [right]) => byCodePoint(left, right))) {
    const entry: MountEntry = written === 'scratch' ? { scratch: true } : written;
    const scope = parts.scope.within('mounts', mountPath);
    if (!mountPath.startsWith('/')) scope.warn([], 'this path does not start with /', 'Write the whole path.');
    const { subPath = entry.sub_path, ...volume } = volumeOf(entry, mountPath, { ...parts, scope });
    mount(
      { ...parts, scope },
      { mountPath, subPath, readOnly: entry.read_only || undefined },
      { ...volume, name: entry.name },
    );
  }
}

function volumeOf(
  entry: MountEntry,
  mountPath: string,
  { scope, draft }: ContainerDraft,
): Volume & { readonly subPath?: string | undefined } {
  const { scratch, secret, config_map, claim, mode: defaultMode, optional } = entry;
  const sources = [scratch || undefined, entry.file, entry.shared_file, secret, config_map, claim].filter(
    (source) => source !== undefined,
  );
  if (sources.length > 1 || (sources.length === 0 && entry.name === undefined)) {
    scope.error(
      [],
      'a mount needs exactly one of scratch, file, shared_file, secret, config_map and claim',
      'Write one.',
    );
  }
  if (secret === undefined && config_map === undefined)
    for (const key of ['optional', 'items']) scope.noEffect([key], 'this is neither a Secret nor a ConfigMap');
  if (!scratch) scope.noEffect(['memory'], 'this is not a scratch folder');
  const items = entry.items?.size && { items: Array.from(entry.items, ([key, path]) => ({ key, path })) };
  for (const [key, name] of Object.entries({ secret, config_map, claim })) {
    if (name !== undefined && MENTIONS_SECRET.test(name))
      scope.error(
        [key],
        "this takes the name of an existing object, and not one of the tree's secrets",
        'Use secret_volumes.',
      );
    else if (name !== undefined) checkName(scope, [key], name, 'an object', DNS_SUBDOMAIN);
  }
  if (secret !== undefined)
    return { source: { secret: { secretName: secret, defaultMode, optional, ...items } }, defaultName: slug(secret) };
  if (config_map !== undefined)
    return {
      source: { configMap: { name: config_map, defaultMode, optional, ...items } },
      defaultName: slug(config_map),
    };
  const defaultName = slug(mountPath) || 'root';
  const file = fileNameIn(entry);
  if (file) {
    const { configMap, subPath } = configFile(file, draft, scope);
    if (subPath !== undefined && mountPath.endsWith('/'))
      scope.error(
        [],
        `${file.written} is a single file, and this is the path of a folder`,
        `Write ${mountPath}${subPath}.`,
      );
    return { source: { configMap: { ...configMap, defaultMode } }, defaultName, subPath };
  }
  scope.noEffect(['mode'], 'this volume has no files of its own');
  if (claim !== undefined) return { source: { persistentVolumeClaim: { claimName: claim } }, defaultName: slug(claim) };
  if (!scratch && entry.name !== undefined) draft.volumes.referenced.set(entry.name, scope);
  return {
    source: scratch
      ? { emptyDir: { sizeLimit: scratch === true ? undefined : scratch, ...(entry.memory && { medium: 'Memory' }) } }
      : undefined,
    defaultName,
  };
}

/** Containers that mount the same thing under the same name share one volume. */
export function mount(
  { container, scope, draft }: ContainerDraft,
  where: Omit<V1VolumeMount, 'name'>,
  volume: Volume,
): void {
  const { source } = volume;
  const volumes = draft.pod.volumes ?? [];
  const name = volume.name ?? freeName(volume, where.mountPath, draft);
  checkName(scope, ['name'], name, 'a volume');
  if (source && isTaken(name, volume, draft))
    scope.error(['name'], `the pod has another volume named ${name}`, 'Give one of them another name.');
  if (container.volumeMounts?.some(({ mountPath }) => mountPath === where.mountPath))
    scope.error([], `two volumes are mounted at ${where.mountPath}`, 'Move or remove one.');
  if (source && !volumes.some((other) => other.name === name)) draft.pod.volumes = [...volumes, { name, ...source }];
  container.volumeMounts = [...(container.volumeMounts ?? []), { name, ...where }];
}

function isTaken(name: string, { source }: Volume, { pod, volumes }: Draft): boolean {
  const isAnother = (other: V1Volume): boolean => other.name === name && !isDeepStrictEqual(other, { name, ...source });
  return volumes.claims.includes(name) || (pod.volumes ?? []).some(isAnother);
}

/** Scratch folders at one path are one volume. Those at `/a/b` and `/a-b` are two, although their names would be alike. */
function freeName(volume: Volume, mountPath: string, draft: Draft): string {
  const { defaultName, source } = volume;
  const { scratchPaths } = draft.volumes;
  const path = source?.emptyDir ? mountPath.replace(/\/+$/, '') : undefined;
  const isFree = !isTaken(defaultName, volume, draft) && (scratchPaths.get(defaultName) ?? path) === path;
  if (!isFree) return slug(`${defaultName}-${digest([source, path]).slice(0, 5)}`);
  if (path !== undefined) scratchPaths.set(defaultName, path);
  return defaultName;
}

/** A mount that gives only a volume's name, and finds none of that name, gets a scratch folder. */
export function withScratchVolumes(
  pod: Record<string, unknown>,
  claims: readonly unknown[],
  { volumes: { referenced } }: Draft,
): Record<string, unknown> {
  const volumes = listAt(pod, 'volumes');
  const known = [...volumes, ...claims.map((claim) => at(claim, 'metadata'))].flatMap(
    (each) => textAt(each, 'name') ?? [],
  );
  const missing = [...referenced.keys()].filter((name) => !known.includes(name)).sort();
  for (const name of missing) {
    const suggestion = didYouMean(name, known);
    if (suggestion === undefined) continue;
    const fix = `Did you mean ${suggestion}? If not, add "scratch: true".`;
    referenced.get(name)?.error(['name'], `the pod has no volume ${name}, so this would be a scratch folder`, fix);
  }
  return missing.length > 0
    ? { ...pod, volumes: [...volumes, ...missing.map((name) => ({ name, emptyDir: {} }))] }
    : pod;
}
