import type { Selection } from '../../config/selector.js';
import type { Target } from '../../config/target.js';
import type { Bundle } from '../../format/bundle.js';
import type { RenderedService } from '../../format/render.js';
import type { KindResources } from '../../format/resources.js';
import type { PlanOptions, Shard } from '../../options.js';
import type { Problem } from '../../results.js';
import type { Controls } from '../read/controls.js';
import type { Snapshot } from '../read/snapshot.js';
import type { Evidence } from './evidence.js';
import type { Step } from './step.js';
import type { TreeIndex } from './tree-index.js';

/** What every part of the planner reads. */
export interface PlanContext {
  readonly target: Target;
  readonly snapshot: Snapshot;
  /** With `dryRun`, the plan shows what will happen once each `before_deploy` has succeeded. */
  readonly options: PlanOptions & {
    readonly dryRun?: boolean | undefined;
    readonly serverDryRun?: boolean | undefined;
    readonly shard?: Shard | undefined;
    /** The run is a rollback by hand, which takes nothing from the tree but its settings. */
    readonly onlyGoesBack?: boolean | undefined;
    /** A wait has reached its time limit. */
    readonly isOutOfTime?: boolean | undefined;
  };
  readonly tree: TreeIndex;
  /** Whether every instance of the tree was rendered, so that all claims on a name are known. */
  readonly allRendered: boolean;
  readonly evidence: Evidence;
}

/**
 * All that the plan of one service may read. The memo of plans notes each answer, so whatever is added here is either
 * noted there or constant for a run.
 */
export interface ServiceContext extends PlanContext {
  readonly selection: Selection;
  readonly now: number;
  /** Why the instance can't have a name that it wants. */
  collisionOf(id: string): Problem | undefined;
  isHeld(id: string): boolean;
  /** The replicas that someone has set by hand for a while. */
  scaleOf(id: string): number | undefined;
  /** The signature that a secret will have once this pass has synced it. */
  signatureOf(secret: string): string | undefined;
}

/** All that a plan is made from. A part that is `undefined` is not in this run, and nothing of it is deleted. */
export interface PlanInput extends PlanContext {
  readonly controls: Controls;
  readonly selection: Selection;
  readonly services: readonly RenderedService[] | undefined;
  readonly collisions: ReadonlyMap<string, Problem>;
  /** Secrets are planned before anything is rendered, since rendering uses their planned signatures. */
  readonly secrets: readonly Step[] | undefined;
  readonly resources: readonly KindResources[] | undefined;
}

export interface InstanceContext extends PlanContext, Pick<ServiceContext, 'selection'> {
  /** What the tree says of the service. `undefined` if it has left the tree. */
  readonly service: RenderedService | undefined;
  /** What each of its instances and its manifests are to have: the tree's bundle, or the one that a rollback has pinned. */
  readonly family: readonly Bundle[];
}

export type FamilyContext = ServiceContext & InstanceContext;

/** A run with selectors has not read the whole tree, so it can't know that an instance is gone. */
export function prunes({ selection, options }: Pick<PlanInput, 'selection' | 'options'>): boolean {
  return selection.isEverything && options.prune !== false;
}
