import { ConfigError } from '../../config/problem.js';
import { EMPTY_CLUSTER } from '../../format/facts.js';
import { renderInstance } from '../../format/render.js';
import type { KubeClient } from '../../kube/client.js';
import type { Pass } from '../../reconcile/pass.js';
import type { FleetRow } from '../../status/fleet.js';
import { fleetOf, idOf } from '../../status/fleet.js';
import { manifestsStatus } from '../../status/manifests.js';
import type { Observation } from '../../status/observation.js';
import { plannedOf } from '../../status/planned.js';
import { observe } from '../../status/read/observe.js';
import { Parts } from '../../status/read/parts.js';
import type { Plan } from '../../status/read/plan.js';
import type { Selected, SelectedInstance } from '../../status/select.js';
import { errorsAmong, manifestsOf, unreadableAmong, wantedOf, whyOutside } from '../../status/select.js';
import { viewsOf } from '../../status/view.js';
import type { InstanceRow } from '../api.js';
import { homesOf } from '../watch/homes.js';
import type { PlannedService, Standing } from './standing.js';

/** What `status` would have of one service before it reads any pod. */
export interface Prepared {
  readonly selected: Selected;
  readonly plan: Plan;
  /** How many of its instances are in namespaces that the account may not read. */
  readonly hidden: number;
}

export interface ServiceReading {
  readonly rows: readonly InstanceRow[];
  readonly seen: ReadonlyMap<string, Observation>;
  /** What could not be read. */
  readonly warnings: readonly string[];
}

export function prepare({ pass: whole, limits }: Standing, { loaded, rendered, steps }: PlannedService): Prepared {
  const { sources, input } = whole;
  const { controls } = input;
  const pass: Pass = {
    sources,
    input: { ...input, services: rendered ? [rendered] : [] },
    planned: steps,
    admission: { steps, startable: [], budget: undefined },
  };
  // As in `status`, edition 1 isn't rendered, and edition 2 without what operators have set.
  const all = (loaded?.instances ?? []).map((each, index): SelectedInstance => {
    if (sources.run.edition === 1) return each;
    const isOverruled = controls.isAutoscalingPaused() || controls.override(each.id) !== undefined;
    return (!isOverruled && rendered?.instances[index]) || renderInstance(each, EMPTY_CLUSTER);
  });
  const instances = all.filter((each) => isWithin(limits.namespaces, each));
  return {
    selected: {
      root: sources.root,
      target: sources.run,
      instances,
      errors: errorsAmong(loaded?.problems ?? []),
      unreadable: unreadableAmong(loaded ? [loaded] : []),
    },
    plan: { pass, views: viewsOf(pass), controls, knowsWorkloads: !limits.lacksWorkloads, error: limits.planError },
    hidden: all.length - instances.length,
  };
}

function isWithin(namespaces: readonly string[] | undefined, loaded: SelectedInstance): boolean {
  if (!namespaces) return true;
  const isOfCluster = manifestsOf(loaded)?.members.some(({ metadata }) => metadata.namespace === undefined);
  return !isOfCluster && homesOf(loaded).every((home) => namespaces.includes(home));
}

/** Each instance is read by itself, so that its selector finds its pods in the index. */
export async function readService(client: KubeClient, { selected, plan }: Prepared): Promise<ServiceReading> {
  const { target } = selected;
  const parts = new Parts();
  const seen = new Map<string, Observation>();
  const rows: InstanceRow[] = [];
  const add = (row: FleetRow, kind?: string, namespace?: string): void =>
    void rows.push({ cluster: target.cluster, id: idOf(row), kind, namespace, ...row });

  const read = async (loaded: SelectedInstance): Promise<void> => {
    const isInReach = !whyOutside(target, loaded);
    const [wanted, bundle] = isInReach ? [wantedOf(loaded), manifestsOf(loaded)] : [];
    const instances = wanted ? await observe(client, parts, [plannedOf(plan, wanted, false)], true) : [];
    const manifests = bundle ? [manifestsStatus(bundle, plan)] : [];
    const fleet = fleetOf({ ...selected, instances: [loaded] }, { instances, manifests, errors: [] });
    for (const row of fleet.instances) add(row, bundle ? 'Manifests' : wanted?.workload.type.kind, homesOf(loaded)[0]);
    for (const observation of instances) seen.set(loaded.id, observation);
  };
  for (const loaded of selected.instances) {
    // In edition 1 a bad value fails only the code that reads it.
    await read(loaded).catch((error: unknown) => {
      if (!(error instanceof ConfigError)) throw error;
      return read({ ...loaded, status: 'failed', problems: error.problems });
    });
  }
  const views = plan.error === undefined ? [...plan.views.values()] : [];
  const { unreadable = [], leaving = [] } = fleetOf(
    { ...selected, instances: [] },
    { instances: [], views, errors: [] },
  );
  for (const row of unreadable) add(row);
  for (const row of leaving) {
    const ref = plan.views.get(idOf(row))?.workload?.ref;
    add(row, ref?.type.kind, ref?.namespace);
  }
  return { rows, seen, warnings: [...parts.errors, ...selected.errors] };
}
