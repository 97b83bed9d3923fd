import { Selection, serviceOf } from '../config/selector.js';
import type { ObjectRef } from '../kube/resources.js';
import { groupKind, RESOURCES } from '../kube/resources.js';
import type { PassOptions } from '../options.js';
import type { ServicePlan } from '../reconcile/memo.js';
import { overlap, PlanMemo } from '../reconcile/memo.js';
import type { PlanInput } from '../reconcile/plan/context.js';
import type { Evidence } from '../reconcile/plan/evidence.js';
import { holdOn } from '../reconcile/plan/hold.js';
import { areKindsRecorded } from '../reconcile/plan/inventory.js';
import { planSecrets, withPlannedSignatures } from '../reconcile/plan/secrets.js';
import type { Change, Step } from '../reconcile/plan/step.js';
import { goesBack } from '../reconcile/plan/step.js';
import { Controls } from '../reconcile/read/controls.js';
import type { Reads, Snapshot } from '../reconcile/read/snapshot.js';
import type { Sources } from '../reconcile/read/sources.js';
import type { ZooKeeperPause } from '../reconcile/read/zookeeper.js';
import { isRecordKey } from '../reconcile/revisions/record.js';
import type { TreeSecrets } from '../secrets/wanted.js';
import { RenderCache } from './render-cache.js';

export interface FleetPlan {
  /** The steps before any guard, less those in `unchanged`. */
  readonly planned: readonly Step[];
  /** The steps of each service that is unchanged, by its name. No guard would alter them, or judge by them. */
  readonly unchanged: ReadonlyMap<string, readonly Step[]>;
  readonly input: PlanInput;
  /** The keys of the snapshot whose answers have changed since the last plan. */
  readonly changed: ReadonlySet<string>;
}

/** Is told of every plan, a standby's too. It must return at once, and not throw. */
export interface Onlooker {
  onPlan(plan: FleetPlan, sources: Sources): void;
  /** There will be no plan until the tree, or the first list of the cluster, can be read. */
  onFailure(error: unknown): void;
}

const CONFIG_MAP_KEYS = `${groupKind(RESOURCES.ConfigMap)}/`;

/** Keeps the daemon's input up to date, so that a change costs only the services that it touches. */
export class Fleet {
  zooKeeper: ZooKeeperPause = {};
  private readonly renderings = new RenderCache();
  /** What the facts of the last rendering came from, besides the ConfigMaps. */
  private factInputs: readonly unknown[] | undefined;
  private readonly memo = new PlanMemo();
  private secrets: { readonly from: TreeSecrets; readonly reads: Reads; readonly steps: readonly Step[] } | undefined;
  private readonly selection: Selection;

  constructor(
    public sources: Sources,
    private readonly snapshot: Snapshot,
    private readonly options: PassOptions,
    private readonly evidence: Evidence,
  ) {
    this.selection = new Selection([], options.shard);
  }

  signaturesOf(service: string): ObjectRef[] {
    return this.renderings.signaturesOf(service);
  }

  /** Whether a change that was planned a moment ago still agrees with the holds, overrides and signatures. */
  stillAllows(change: Change): boolean {
    const { id, bundle } = change;
    const controls = new Controls(this.snapshot, this.sources.run, Date.now(), this.zooKeeper);
    return (
      ((goesBack(change) && bundle?.restores?.isByHand) ||
        !holdOn(id, { controls, snapshot: this.snapshot, target: this.sources.run })) &&
      this.renderings.agreesWith(serviceOf(id), withPlannedSignatures(controls, this.secrets?.steps))
    );
  }

  plan(now: number = Date.now()): FleetPlan {
    const changed = this.snapshot.takeChangedKeys();
    if (this.secrets && overlap(this.secrets.reads, changed)) this.secrets = undefined;
    if ([...changed].some((key) => key.startsWith(CONFIG_MAP_KEYS) && !isRecordKey(key))) this.factInputs = undefined;
    const input = this.inputAt(now);
    // Lost settings block every step, and a kind that the inventory lacks is recorded from the steps that have it.
    const mayLeaveOut = input.target.hasSettings && areKindsRecorded(input);
    const heldServices = new Set(input.controls.idsWithHolds.map(serviceOf));
    const unchanged = new Map<string, readonly Step[]>();
    const shown = (name: string, { isIdle, steps }: ServicePlan): boolean => {
      const isLeftOut = mayLeaveOut && isIdle && !heldServices.has(name);
      if (isLeftOut) unchanged.set(name, steps);
      return !isLeftOut;
    };
    return { planned: this.memo.plan(input, changed, { shown }), unchanged, input, changed };
  }

  private inputAt(now: number): PlanInput {
    const { sources, snapshot, options, selection, evidence, zooKeeper } = this;
    const { run: target, resources } = sources;
    const controls = new Controls(snapshot, target, now, zooKeeper);
    const secrets = this.planSecrets();
    const factInputs = [secrets, zooKeeper, controls.nextExpiry];
    const facts = withPlannedSignatures(controls, secrets);
    const about = this.renderings.render(sources, facts, areSame(this.factInputs, factInputs));
    this.factInputs = factInputs;
    return { target, snapshot, controls, options, selection, secrets, resources, evidence, ...about };
  }

  private planSecrets(): readonly Step[] | undefined {
    const { run: target, secrets } = this.sources;
    if (secrets && this.secrets?.from !== secrets) {
      const { value: steps, reads } = this.snapshot.record(() =>
        planSecrets(secrets, { target, snapshot: this.snapshot, options: this.options }),
      );
      this.secrets = { from: secrets, reads, steps };
    }
    return secrets && this.secrets?.steps;
  }
}

function areSame(known: readonly unknown[] | undefined, inputs: readonly unknown[]): boolean {
  return known?.every((input, index) => input === inputs[index]) ?? false;
}
