import type { Fields } from '../../../values.js';
import { at, groupBy, listAt, numberAt, recordAt, textAt, unlessEmpty, without } from '../../../values.js';
import { inBatches } from '../../batches.js';
import { countValues, defined } from '../../objects.js';
import { isSame } from '../meaning.js';
import type { Proposal } from './proposal.js';

/** `pod` is the pod's `spec`. Mounts in `taken` have been said by another key. */
export function proposeMounts(container: unknown, pod: unknown, taken: readonly unknown[]): Proposal[] {
  const mounts = listAt(container, 'volumeMounts').filter((mount) => !taken.includes(at(mount, 'mountPath')));
  const volumes = groupBy(listAt(pod, 'volumes'), (volume) => at(volume, 'name'));
  const entryOf = (mount: unknown, isNamed: boolean): [string, unknown] => {
    const name = at(mount, 'name');
    const source = sourceOf(volumes.get(name)?.[0]);
    const how = defined({ sub_path: at(mount, 'subPath'), read_only: at(mount, 'readOnly') });
    const entry = { ...source, ...(isNamed || !source ? { name } : {}), ...how };
    return [String(at(mount, 'mountPath')), isSame(entry, { scratch: true }) ? 'scratch' : entry];
  };
  return inBatches(mounts).map((batch) =>
    [false, true].map((isNamed) => ({ mounts: Object.fromEntries(batch.map((mount) => entryOf(mount, isNamed))) })),
  );
}

/** The volumes that no mount can describe. They are written under `pod`, and mounted by name. */
export function longVolumes(pod: unknown): unknown[] {
  return listAt(pod, 'volumes').filter((volume) => !sourceOf(volume));
}

/** `undefined` unless the short keys can say all of the volume. */
function sourceOf(volume: unknown): Fields | undefined {
  const { emptyDir, secret, configMap, persistentVolumeClaim } = recordAt(volume);
  const files = secret ?? configMap;
  const mode = numberAt(files, 'defaultMode');
  const sizeLimit = textAt(emptyDir, 'sizeLimit');
  const items = Object.fromEntries(listAt(files, 'items').map((item) => [at(item, 'key'), at(item, 'path')]));
  const source = defined({
    scratch: emptyDir && (sizeLimit ?? true),
    memory: at(emptyDir, 'medium') === 'Memory' || undefined,
    secret: at(secret, 'secretName'),
    config_map: at(configMap, 'name'),
    claim: at(persistentVolumeClaim, 'claimName'),
    items: unlessEmpty(items),
    mode: mode === undefined ? undefined : `0${mode.toString(8).padStart(3, '0')}`,
    optional: at(files, 'optional'),
  });
  // An item's key is a value in the volume, and an empty `emptyDir` counts as one.
  const said = countValues(source) + Object.keys(items).length - (source.memory && !sizeLimit ? 1 : 0);
  const hasOtherMedium = (at(emptyDir, 'medium') ?? 'Memory') !== 'Memory';
  const isInOrder = isSame(
    Object.keys(items),
    listAt(files, 'items').map((item) => at(item, 'key')),
  );
  const isWhole = said === countValues(without(recordAt(volume), 'name')) && !hasOtherMedium && isInOrder;
  return isWhole && !/^[\d.]+$/.test(sizeLimit ?? '') ? unlessEmpty(source) : undefined;
}
