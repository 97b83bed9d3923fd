import { slug } from '../../../format/edition2/types.js';
import { at, listAt, textAt, unlessEmpty } from '../../../values.js';
import { defined } from '../../objects.js';
import type { Proposal } from './proposal.js';
import { only } from './proposal.js';

/** A StatefulSet's claim templates, each with the main container's mount of it. */
export function proposeClaims(workload: unknown, main: unknown): Proposal {
  const claims = listAt(workload, 'spec', 'volumeClaimTemplates').map((claim) => {
    const name = at(claim, 'metadata', 'name');
    const mount = listAt(main, 'volumeMounts').find((each) => at(each, 'name') === name);
    const [accessMode] = listAt(claim, 'spec', 'accessModes');
    return defined({
      name: name === slug(textAt(mount, 'mountPath') ?? '') ? undefined : name,
      container_path: at(mount, 'mountPath'),
      size: at(claim, 'spec', 'resources', 'requests', 'storage'),
      storage_class_name: at(claim, 'spec', 'storageClassName'),
      access_mode: accessMode === 'ReadWriteOnce' ? undefined : accessMode,
      sub_path: at(mount, 'subPath'),
      mode: at(mount, 'readOnly') ? 'RO' : undefined,
      labels: at(claim, 'metadata', 'labels'),
      annotations: at(claim, 'metadata', 'annotations'),
    });
  });
  return only({ persistent_volumes: unlessEmpty(claims) });
}
