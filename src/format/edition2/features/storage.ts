// A volume claim for each pod, which makes the workload a StatefulSet.

import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import type { ContainerDraft, KeysOf } from '../draft.js';
import { recordOf } from '../draft.js';
import { checkMetadata, slug } from '../types.js';
import { bytes } from './compute-resources.js';
import { mount } from './mounts.js';

export const claimKeys = (kit: Kit) => ({
  persistent_volumes: t
    .list(
      kit.struct({
        container_path: t.string.describe('Where the volume is mounted.'),
        size: bytes('Gi').describe('Its size, in GiB or as `500Mi`.'),
        storage_class_name: t.string
          .optional()
          .describe('Its StorageClass. Without it, the cluster uses its default class.'),
        mode: t.oneOf('RO', 'RW').optional().describe('`RO` mounts it read-only.'),
        name: t.string
          .optional()
          .describe("The claim template's name. Default: made from the path. The pods' claims are named after it."),
        sub_path: t.string.optional().describe('Mount only this path of the volume.'),
        labels: t.pairs(t.string).optional().describe("The claims' labels."),
        annotations: t.pairs(t.string).optional().describe("The claims' annotations."),
        access_mode: t
          .oneOf('ReadWriteOnce', 'ReadWriteOncePod', 'ReadWriteMany', 'ReadOnlyMany')
          .optional()
          .describe("The claim's access mode. Default: `ReadWriteOnce`."),
      }),
    )
    .optional()
    .describe('A volume claim for each pod. With any, the workload is a StatefulSet. Claims are never deleted.'),
  governing_service: t.string
    .optional()
    .describe("The Service that names a StatefulSet's pods. Default: its headless one, or else the workload's name."),
  pod_management_policy: t
    .oneOf('OrderedReady', 'Parallel')
    .optional()
    .describe("With `Parallel`, a StatefulSet's pods don't wait for each other."),
});

/** Also the name of a volume, so it has at most 63 characters. */
export function claimName({
  name,
  container_path: path,
}: {
  readonly name?: string | undefined;
  readonly container_path: string;
}): string {
  return name ?? (slug(path) || 'root');
}

export function renderClaims(keys: KeysOf<typeof claimKeys>, main: ContainerDraft): void {
  const { draft, scope } = main;
  const { persistent_volumes: volumes = [], pod_management_policy: podManagementPolicy } = keys;
  if (draft.kind !== 'StatefulSet') {
    for (const key of ['pod_management_policy', 'governing_service'])
      scope.noEffect([key], 'this is not a StatefulSet');
    if (volumes.length > 0)
      scope.error(
        ['persistent_volumes'],
        `a ${draft.kind} has no claims of its own`,
        'Mount an existing claim with {claim: NAME}.',
      );
    return;
  }
  const claims = volumes.map((volume, index) => {
    const { container_path: mountPath, access_mode: accessMode = 'ReadWriteOnce' } = volume;
    const name = claimName(volume);
    const where = { mountPath, subPath: volume.sub_path, readOnly: volume.mode === 'RO' || undefined };
    mount({ ...main, scope: scope.within('persistent_volumes', index) }, where, {
      source: undefined,
      defaultName: name,
      name,
    });
    const spec = {
      accessModes: [accessMode],
      storageClassName: volume.storage_class_name,
      resources: { requests: { storage: volume.size } },
    };
    checkMetadata(scope, ['persistent_volumes', index, 'labels'], volume.labels, true);
    checkMetadata(scope, ['persistent_volumes', index, 'annotations'], volume.annotations, false);
    const [labels, annotations] = [volume.labels, volume.annotations].map(recordOf);
    return { metadata: { name, ...(labels && { labels }), ...(annotations && { annotations }) }, spec };
  });
  for (const [index, { metadata }] of claims.entries()) {
    if (claims.findIndex((other) => other.metadata.name === metadata.name) === index) continue;
    scope.error(
      ['persistent_volumes', index],
      `two claims would be named ${metadata.name}`,
      'Give one of them another name.',
    );
  }
  Object.assign(draft.spec, {
    podManagementPolicy,
    volumeClaimTemplates: claims.length > 0 ? claims : undefined,
  });
}
