import { Selection, serviceOf } from '../config/selector.js';
import type { RenderedService } from '../format/render.js';
import type { ObjectRef } from '../kube/resources.js';
import { groupKind, RESOURCES } from '../kube/resources.js';
import type { PassOptions } from '../options.js';
import { holdOn } from '../reconcile/admit/holds.js';
import type { PlanInput } from '../reconcile/plan/context.js';
import type { Evidence } from '../reconcile/plan/evidence.js';
import { NO_EVIDENCE } from '../reconcile/plan/evidence.js';
import { areKindsRecorded } from '../reconcile/plan/inventory.js';
import { plan, planService } from '../reconcile/plan/plan.js';
import { planSecrets, withPlannedSignatures } from '../reconcile/plan/secrets.js';
import type { Change, Step } from '../reconcile/plan/step.js';
import type { TreeIndex } from '../reconcile/plan/tree-index.js';
import { recordingIndex } from '../reconcile/planning.js';
import { Questions } from '../reconcile/questions.js';
import { Controls } from '../reconcile/read/controls.js';
import type { Reads, Snapshot } from '../reconcile/read/snapshot.js';
import type { Sources } from '../reconcile/read/sources.js';
import type { ZooKeeperPause } from '../reconcile/read/zookeeper.js';
import { RenderCache } from './render-cache.js';

/** This is a plan, with all that it was made from. */
interface Remembered {
  readonly inputs: readonly unknown[];
  readonly reads: Reads;
  readonly steps: readonly Step[];
}

interface ServicePlan extends Remembered {
  readonly questions: Questions<TreeIndex>;
  /** This says that there is nothing to do or to tell about the service. */
  readonly isUnchanged: boolean;
}

export interface FleetPlan {
  /** These are the steps before any guard, less those in `unchanged`. */
  readonly planned: readonly Step[];
  /** These are the steps of each service that is unchanged. No guard would alter them, or judge by them. */
  readonly unchanged: readonly (readonly Step[])[];
  readonly input: PlanInput;
}

const CONFIG_MAP_KEYS = `${groupKind(RESOURCES.ConfigMap)}/`;

/**
 * This calls the planner, and remembers its results by service, so that a change costs only the services that it
 * touches.
 */
export class FleetPlanner {
  readonly notDrifted = new Set<string>();
  editedMembers: Evidence['editedMembers'] = new Map();
  answers: Pick<Evidence, 'jobs' | 'claims' | 'elsewhere'> = NO_EVIDENCE;
  zooKeeper: ZooKeeperPause = {};
  private readonly renderings = new RenderCache();
  /** This is what the facts of the last rendering came from, besides the ConfigMaps. */
  private factInputs: readonly unknown[] | undefined;
  private plans = new Map<string, ServicePlan>();
  private secrets: Remembered | undefined;
  private readonly selection: Selection;

  constructor(
    public sources: Sources,
    private readonly snapshot: Snapshot,
    private readonly options: PassOptions,
  ) {
    this.selection = new Selection([], options.shard);
  }

  signaturesOf(service: string): ObjectRef[] {
    return this.renderings.signaturesOf(service);
  }

  /** This says whether a change that was planned a moment ago still agrees with the holds, overrides and signatures. */
  stillAllows({ id }: Change): boolean {
    const controls = new Controls(this.snapshot, this.sources.run, Date.now(), this.zooKeeper);
    return (
      !holdOn(id, { controls, snapshot: this.snapshot, target: this.sources.run }) &&
      this.renderings.agreesWith(serviceOf(id), withPlannedSignatures(controls, this.secrets?.steps))
    );
  }

  plan(now: number = Date.now()): FleetPlan {
    this.forgetWhatRead(this.snapshot.takeChangedKeys());
    const input = this.inputAt(now);
    // Lost settings block every step, and a kind that the inventory lacks is recorded from the steps that have it.
    const mayLeaveOut = input.target.hasSettings && areKindsRecorded(input);
    const heldServices = new Set(input.controls.idsWithHolds.map(serviceOf));

    const plans = new Map<string, ServicePlan>();
    const unchanged: (readonly Step[])[] = [];
    const planned = plan(input, (name, service) => {
      const ofService = this.planService(name, service, input);
      plans.set(name, ofService);
      if (!mayLeaveOut || !ofService.isUnchanged || heldServices.has(name)) return ofService.steps;
      unchanged.push(ofService.steps);
      return [];
    });
    this.plans = plans;
    return { planned, unchanged, input };
  }

  private forgetWhatRead(changed: ReadonlySet<string>): void {
    for (const [name, { reads }] of this.plans) if (overlap(reads, changed)) this.plans.delete(name);
    if (this.secrets && overlap(this.secrets.reads, changed)) this.secrets = undefined;
    if ([...changed].some((key) => key.startsWith(CONFIG_MAP_KEYS))) this.factInputs = undefined;
  }

  private inputAt(now: number): PlanInput {
    const { sources, snapshot, options, selection, notDrifted, editedMembers, answers, zooKeeper } = this;
    const { run: target, resources } = sources;
    const controls = new Controls(snapshot, target, now, zooKeeper);
    const secrets = this.planSecrets();
    const factInputs = [secrets, zooKeeper, controls.nextExpiry];
    const facts = withPlannedSignatures(controls, secrets);
    const about = this.renderings.render(sources, facts, areSame(this.factInputs, factInputs));
    this.factInputs = factInputs;
    const evidence = { ...answers, notDrifted, editedMembers };
    return { target, snapshot, controls, options, selection, secrets, resources, evidence, ...about };
  }

  private planSecrets(): readonly Step[] | undefined {
    const { run: target, secrets } = this.sources;
    if (!areSame(this.secrets?.inputs, [secrets]))
      this.secrets =
        secrets && this.remember([secrets], () => planSecrets(secrets, { target, snapshot: this.snapshot }));
    return this.secrets?.steps;
  }

  private planService(name: string, service: RenderedService | undefined, input: PlanInput): ServicePlan {
    const inputs = [service, input.target.tree, input.allRendered, this.editedMembers, this.findings(service, input)];
    const known = this.plans.get(name);
    // A plan that depends on the pods of a Job is made again each time, since nothing watches those.
    const isKept = known && (known.isUnchanged || !known.steps.some(({ questions }) => questions?.length));
    if (isKept && areSame(known.inputs, inputs) && known.questions.giveSameAnswers(input.tree)) return known;

    const questions = new Questions(input.tree);
    const tree = recordingIndex(questions);
    const made = this.remember(inputs, () => planService(name, service, { ...input, tree }));
    return { ...made, questions, isUnchanged: made.steps.every(needsNothing) };
  }

  /** This gives what the plan of a service depends on, besides its files and the snapshot. */
  private findings(service: RenderedService | undefined, { collisions }: PlanInput): string {
    if (!service || collisions.size + this.notDrifted.size === 0) return '';
    return service.instances
      .map(({ id }) => `${collisions.get(id)?.message ?? ''}${this.notDrifted.has(id) ? id : ''}`)
      .join('');
  }

  private remember(inputs: readonly unknown[], compute: () => readonly Step[]): Remembered {
    const { value: steps, reads } = this.snapshot.record(compute);
    return { inputs, reads, steps };
  }
}

function needsNothing({ type, warnings, drift, questions }: Step): boolean {
  return type === 'unchanged' && !warnings?.length && !drift?.length && !questions?.length;
}

function areSame(known: readonly unknown[] | undefined, inputs: readonly unknown[]): boolean {
  return known?.every((input, index) => input === inputs[index]) ?? false;
}

function overlap(left: ReadonlySet<string>, right: ReadonlySet<string>): boolean {
  if (left.size > right.size) return overlap(right, left);
  for (const key of left) if (right.has(key)) return true;
  return false;
}
