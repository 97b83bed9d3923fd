// Chooses the lists by which many objects of one kind are read in full.

import { ALDENTE_LABEL, PAASTA_LABEL } from '../../format/label-keys.js';
import type { ListQuery } from '../../kube/list.js';
import type { LiveObject } from '../../kube/live.js';
import { groupBy } from '../../values.js';

const SERVICES_PER_LIST = 100;
/**
 * The API server may decode every object of a kind to answer a list by label, however few match. So no object is
 * searched by more lists than this for one label.
 */
const MAX_SEARCHES = 4;

/**
 * Queries that cover those of the wanted objects that have a service's label. `listed` is how many objects of their
 * kind there are.
 */
export function contentQueries(wanted: readonly LiveObject[], listed: number): ListQuery[] {
  const isMost = wanted.length * 2 > listed;
  const selectors = selectorsFor(wanted, isMost ? 1 : Infinity);
  if (selectors.length <= MAX_SEARCHES) return selectors.map((labelSelector) => ({ labelSelector }));
  // A list in one namespace searches only that namespace.
  return [...groupBy(wanted, ({ namespace }) => namespace)].flatMap(([namespace, objects]) =>
    selectorsFor(objects, MAX_SEARCHES).map((labelSelector) => ({ namespace, labelSelector })),
  );
}

/** The selectors name the objects' services. If that takes more than `maxLists`, one selector covers every service. */
function selectorsFor(wanted: readonly LiveObject[], maxLists: number): string[] {
  // Config files have an instance's label, and may be large.
  const exclusion = wanted[0]?.type.kind === 'ConfigMap' ? `,!${ALDENTE_LABEL.instance}` : '';
  return [PAASTA_LABEL.service, ALDENTE_LABEL.service].flatMap((key) => {
    const services = [...new Set(wanted.flatMap(({ labels }) => labels[key] || []))];
    const lists = Math.ceil(services.length / SERVICES_PER_LIST);
    if (lists > maxLists) return `${key}${exclusion}`;
    return Array.from(
      { length: lists },
      (_, index) =>
        `${key} in (${services.slice(index * SERVICES_PER_LIST, (index + 1) * SERVICES_PER_LIST).join()})${exclusion}`,
    );
  });
}
