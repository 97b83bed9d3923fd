import { SETTINGS_FILE } from '../../config/settings.js';
import { describeRef, keyOf } from '../../kube/resources.js';
import { groupBy } from '../../values.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { activeRecordsIn } from '../plan/deploy.js';
import { RECORD_NAMESPACES } from '../plan/namespace-record.js';
import { isChange, stepKey, withhold } from '../plan/step.js';
import { earlierControlsRefs, hasRunOut, movableStateRefs } from '../read/controls.js';
import { recordRef } from '../revisions/record.js';
import type { Guard } from './attempts.js';

/**
 * Blocks everything if the tree has no settings, and most of a named tree's live instances are configured in it. It is
 * then likely that very tree, with its settings file missing, and every default would be wrong.
 */
export const blockIfSettingsAreLost: Guard = (steps, { target, snapshot, services }) => {
  if (target.hasSettings || !services) return steps;
  const named = snapshot
    .managedWorkloads()
    .filter(({ cluster, identity }) => cluster === target.cluster && identity?.tree !== undefined);
  if (named.length === 0) return steps;
  const configured = new Set(services.flatMap(({ instances }) => instances.map(({ id }) => id)));
  const isTaken = ({ id }: WorkloadWrapper): boolean =>
    configured.has(id) && !snapshot.copiesOf(id).some((copy) => copy.isDeletableBy(target));
  const [tree] =
    [...groupBy(named, ({ identity }) => identity?.tree)].find(
      ([, all]) => all.filter(isTaken).length * 2 > all.length,
    ) ?? [];
  if (tree === undefined) return steps;
  const cause = `The tree has no settings, but its instances were deployed by the tree named ${tree}.`;
  const reason = `${cause} Restore ${SETTINGS_FILE}, or give this tree a name of its own there.`;
  return steps.map((step) => (step.type === 'invalid' ? step : withhold(step, 'lost-settings', reason)));
};

/** Blocks every change if the holds, the overrides or the inventory were left in an earlier state namespace. */
export const blockIfStateIsMisplaced: Guard = (steps, { target, snapshot, controls }) => {
  const stillRead = new Set(earlierControlsRefs(target).map(keyOf));
  const found = movableStateRefs(target).flatMap((ref) => {
    const inPlace = snapshot.get(ref)?.data ?? {};
    const isLost = ([key, entry]: [string, string]): boolean => !(key in inPlace) && !hasRunOut(entry, controls.now);
    return snapshot
      .stateNamed(ref.name)
      .filter((live) => !stillRead.has(keyOf(live)) && Object.entries(live.data).some(isLost));
  });
  found.push(
    ...activeRecordsIn({ snapshot, target }).flatMap(({ live, history }) =>
      live &&
      live.namespace !== target.stateNamespace &&
      Object.keys(history.pins).length > 0 &&
      !snapshot.get(recordRef(target, history.service))
        ? live
        : [],
    ),
  );
  const [first] = found;
  if (!first) return steps;
  const reason = [
    `The tree has state in ${found.map(describeRef).join(' and ')}, but its state namespace is now ${target.stateNamespace}.`,
    `Give the cluster "state_namespace: ${first.namespace}" in ${SETTINGS_FILE}, or move ${found.length > 1 ? 'those ConfigMaps' : 'that ConfigMap'} to ${target.stateNamespace}.`,
  ].join(' ');
  return steps.map((step) => (isChange(step) ? withhold(step, 'lost-settings', reason) : step));
};

/** Blocks creates while the tree has objects in a namespace that it can't see, and every change if its state is there. */
export const blockIfNamespaceIsDropped: Guard = (steps) => {
  const record = steps.find((step) => stepKey(step) === RECORD_NAMESPACES);
  if (record?.type !== 'withheld') return steps;
  return steps.map((step) =>
    isChange(step) && (step.action === 'create' || record.cause !== 'outside-namespaces')
      ? withhold(step, record.cause, record.reason)
      : step,
  );
};
