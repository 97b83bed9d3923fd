import { UserError } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import type { StatusOptions } from '../options.js';
import { reportPass } from '../reconcile/report/pass-report.js';
import type { Problem, Report } from '../results.js';
import { count } from '../values.js';
import type { DocumentName } from './documents/envelope.js';
import { documentOf } from './documents/envelope.js';
import { OperationFailed } from './failure.js';
import type { FleetStatus } from './fleet.js';
import { fleetOf } from './fleet.js';
import type { ManifestsStatus } from './manifests.js';
import { manifestsStatus } from './manifests.js';
import type { MeshRequest } from './mesh/read.js';
import type { Observation } from './observation.js';
import { errorMessageOf } from './observation.js';
import { plannedOf } from './planned.js';
import { observeInstance } from './read/instance.js';
import { observe } from './read/observe.js';
import { Parts } from './read/parts.js';
import type { Plan } from './read/plan.js';
import { readPlan } from './read/plan.js';
import type { Selected, SelectedInstance } from './select.js';
import { assertUsable, manifestsOf, selectInstances, wantedOf, whyOutside } from './select.js';

export interface StatusRequest extends StatusOptions {
  readonly document?: DocumentName | undefined;
  readonly verbose: number;
  /** Without it, no proxy is asked. */
  readonly mesh?: Omit<MeshRequest, 'backends' | 'root'> | undefined;
}

interface Common {
  readonly cluster: string;
  /** What a pass would do about the parts that the options include. */
  readonly parts: Pick<Report, 'secrets' | 'resources'>;
  readonly warning: Problem | undefined;
  /** What could not be read. */
  readonly error: string | undefined;
}

export type FleetReading = Common & { readonly type: 'fleet'; readonly fleet: FleetStatus };

export type StatusReading =
  | FleetReading
  | (Common & { readonly type: 'instance'; readonly seen: Observation })
  | (Common & { readonly type: 'manifests'; readonly manifests: ManifestsStatus });

/** One instance in detail if that is what the selectors name, and else the table. */
export async function readStatus(client: KubeClient, request: StatusRequest): Promise<StatusReading> {
  const selected = await select(request);
  const [only, another] = selected.instances;
  if (only && !another && (request.selectors?.length || request.document))
    return readOne(client, selected, only, request);
  if (!request.document) return readFleet(client, request, selected);
  if (!only && selected.errors.length > 0) throw new OperationFailed(selected.errors.join('\n'));
  const problem = `--document is about one instance, and this selects ${count(selected.instances.length, 'instance')}`;
  throw new UserError(problem, 'Name one, as service.instance.');
}

export async function readFleet(client: KubeClient, options: StatusOptions, known?: Selected): Promise<FleetReading> {
  const selected = known ?? (await select(options));
  const parts = new Parts();
  const plan = await readPlan(client, parts, selected, { ...options, showsHolds: true });
  const inReach = selected.instances.filter((loaded) => !whyOutside(selected.target, loaded));
  const planned = inReach
    .flatMap((loaded) => wantedOf(loaded) ?? [])
    .map((wanted) => plannedOf(plan, wanted, options.allNamespaces === true));
  const fleet = fleetOf(selected, {
    instances: await observe(client, parts, planned, true),
    manifests: inReach.flatMap((loaded) => manifestsOf(loaded) ?? []).map((bundle) => manifestsStatus(bundle, plan)),
    views: plan.error === undefined ? [...plan.views.values()] : [],
    planError: plan.error,
    freezes: plan.controls.freezes,
    errors: parts.errors,
  });
  return { type: 'fleet', fleet, ...commonOf(plan), error: fleet.error_message };
}

async function readOne(
  client: KubeClient,
  selected: Selected,
  only: SelectedInstance,
  request: StatusRequest,
): Promise<StatusReading> {
  assertUsable(selected.target, only);
  const { document = 'status', verbose, allNamespaces = false } = request;
  const [wanted, bundle] = [wantedOf(only), manifestsOf(only)];
  if (bundle && request.document)
    throw new UserError('Manifests have no workload, and so no such document', 'Use -o json.');
  const parts = new Parts();
  const showsHolds = document !== 'bounce' || wanted?.isAutoscaled === true;
  const plan = await readPlan(client, parts, selected, { ...request, showsHolds });
  if (bundle) {
    const error = errorMessageOf([...parts.errors, ...selected.errors]);
    return { type: 'manifests', manifests: manifestsStatus(bundle, plan), ...commonOf(plan), error };
  }
  if (!wanted) throw new Error(`${only.id} has neither a workload nor manifests`);
  const mesh = request.mesh && { ...request.mesh, root: selected.root };
  const read = await observeInstance(client, parts, plannedOf(plan, wanted, allNamespaces), {
    document,
    verbose,
    mesh,
  });
  const seen = { ...read, errors: [...read.errors, ...selected.errors] };
  return { type: 'instance', seen, ...commonOf(plan), error: errorMessageOf(seen.errors) };
}

function select(options: StatusOptions): Promise<Selected> {
  return selectInstances({ ...options, syncSecrets: false });
}

function commonOf({ pass, controls, error }: Plan): Omit<Common, 'error'> {
  const { parts, run } = pass.sources;
  const report = error === undefined && (parts.secrets || parts.resources) ? reportPass(pass) : undefined;
  return {
    cluster: run.cluster,
    parts: { secrets: report?.secrets, resources: report?.resources },
    warning: controls.zooKeeper.warning,
  };
}

/** What `-o json` and `--document` print. */
export function statusAsJson(reading: StatusReading, document: DocumentName = 'status'): object {
  if (reading.type === 'fleet') return { ...reading.fleet, ...reading.parts };
  if (reading.type === 'manifests') return { ...reading.manifests, error_message: reading.error, ...reading.parts };
  return { ...documentOf(reading.seen, document), ...(document !== 'bounce' && reading.parts) };
}
