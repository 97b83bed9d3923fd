import { MANIFESTS } from '../../../config/loaded.js';
import { instanceOf, serviceOf } from '../../../config/selector.js';
import type { KubeObject } from '../../../format/bundle.js';
import { bundlesIn } from '../../../format/render.js';
import type { LiveObject } from '../../../kube/live.js';
import { describeRef } from '../../../kube/resources.js';
import { refOf } from '../../../wrappers/kinds.js';
import { addressesOf } from '../../../wrappers/route.js';
import { withConfigRestarts } from '../config-restarts.js';
import type { InstanceContext } from '../context.js';
import { itemOf } from '../evidence.js';
import { liveWorkloads, readyPodsOf, wantedWorkloads } from '../family.js';
import type { Wait } from '../waits.js';
import { GOES_ON } from '../waits.js';

// A host that passes to another instance stays with the old route until the new one can serve it.

export interface Handover {
  readonly wait: Wait | undefined;
  /** The other route is being written just now. */
  readonly isDue: boolean;
}

/** `wanted` is what the live route of the instance `id` is to become, or `undefined` if it is to go. */
export function handoverFrom(
  live: LiveObject,
  wanted: KubeObject | undefined,
  id: string,
  context: InstanceContext,
): Handover {
  const { snapshot, tree, selection } = context;
  if (!liveWorkloads(serviceOf(id), context).some(readyPodsOf)) return { wait: undefined, isDue: false };
  const item = itemOf(live, context);
  if (item === undefined && !wanted)
    return { wait: { cause: 'unanswered', reason: `${describeRef(live)} is still to be read.` }, isDue: false };
  const lost = addressesOf(item).filter((address) => !addressesOf(wanted).includes(address));
  const takers = lost.flatMap((address) =>
    tree.routesFor(address).flatMap((taker) => {
      const other = taker.id === id ? undefined : snapshot.get(refOf(taker.object));
      return taker.id === id || addressesOf(other && itemOf(other, context)).includes(address)
        ? []
        : { ...taker, address };
    }),
  );
  // A webhook may refuse two routes for one host, and only a route that goes can be deleted to make way.
  const taker = takers.find((each) => !wanted || !hasItsPods(each.id, context));
  if (!taker) return { wait: undefined, isDue: takers.length > 0 };
  const isInRun = selection.includes({ id: taker.id, service: serviceOf(taker.id) });
  const reason = `${describeRef(live)} keeps ${taker.address} until ${taker.id} has ready pods, and takes it over. ${GOES_ON}`;
  return {
    wait: { cause: 'successor', reason, awaited: isInRun || !selection.isEverything ? [taker.id] : [] },
    isDue: false,
  };
}

function hasItsPods(id: string, context: InstanceContext): boolean {
  const rendered = context.tree.service(serviceOf(id));
  const family = bundlesIn(rendered ? [withConfigRestarts(rendered, context)] : []);
  return wantedWorkloads({ ...context, family })
    .filter((each) => instanceOf(id) === MANIFESTS || each.id === id)
    .every(({ isSettled }) => isSettled);
}
