import { type Selection, serviceOf } from '../config/selector.js';
import { isSound, type Service } from '../config/service.js';
import type { Tree } from '../config/tree.js';
import { LABEL } from '../format/label-keys.js';
import { renderInstance } from '../format/render.js';
import type { LiveObject } from '../kube/live.js';
import type { PlanOptions } from '../options.js';
import { upkeepSteps } from '../reconcile/apply/apply.js';
import { collisions } from '../reconcile/plan/collisions.js';
import {
  desiredIn,
  type PlanInput,
  planOrphans,
  planService,
  planUpkeep,
  type RenderedService,
} from '../reconcile/plan/plan.js';
import type { Step } from '../reconcile/plan/step.js';
import { Controls } from '../reconcile/read/controls.js';
import type { Snapshot } from '../reconcile/read/snapshot.js';
import type { Problem } from '../results.js';

const NAMESPACE_KINDS = new Set(['Namespace', 'RoleBinding', 'LimitRange']);

interface Planned {
  readonly rendered: RenderedService;
  /** The ConfigMaps that it was rendered from, by `namespace/name`. */
  readonly signatures: ReadonlySet<string>;
  steps: readonly Step[];
}

/** The planner's results, kept by service so that a change costs only the services it touches. */
export class Fleet {
  readonly notDrifted = new Set<string>();
  private readonly planned = new Map<string, Planned>();
  /** `namespace/name`, or a namespace alone → the services whose plan depends on an object of that name. */
  private readonly interests = new Map<string, Set<string>>();
  private readonly toRender = new Set<string>();
  private readonly toPlan = new Set<string>();
  private services = new Map<string, Service>();
  private clashes: ReadonlyMap<string, Problem> = new Map();
  private orphans: readonly Step[] = [];
  private controlsByService = new Map<string, string>();

  constructor(
    private tree: Tree,
    private readonly snapshot: Snapshot,
    private readonly selection: Selection,
    private readonly options: PlanOptions,
  ) {}

  get isStale(): boolean {
    return this.toRender.size + this.toPlan.size > 0;
  }

  needsRendering(service: string): boolean {
    return this.toRender.has(service);
  }

  signaturesOf(service: string): ReadonlySet<string> {
    return this.planned.get(service)?.signatures ?? new Set();
  }

  setTree(tree: Tree, changed: readonly string[]): void {
    this.tree = tree;
    this.services = new Map(tree.services.map((service) => [service.name, service]));
    for (const name of changed) this.toRender.add(name);
  }

  touch(service: string): void {
    this.toPlan.add(service);
  }

  touchAll(): void {
    for (const name of this.services.keys()) this.toPlan.add(name);
    for (const { service } of this.snapshot.managedWorkloads()) this.toPlan.add(service);
  }

  onLiveChange({ type, namespace, name, labels }: LiveObject): void {
    const key = NAMESPACE_KINDS.has(type.kind) ? (namespace ?? name) : `${namespace}/${name}`;
    const stale = type.kind === 'ConfigMap' ? this.toRender : this.toPlan;
    for (const service of this.interests.get(key) ?? []) stale.add(service);
    const service = labels[LABEL.service];
    if (service === undefined || type.kind === 'ConfigMap') return;
    this.toPlan.add(service);
    this.notDrifted.delete(`${service}.${labels[LABEL.instance]}`);
  }

  /** Holds, overrides and the pause also end by the clock, so they are compared and not watched. */
  checkControls(): void {
    const now = this.controls().byService();
    const before = this.controlsByService;
    this.controlsByService = now;
    const differing = [...now.keys(), ...before.keys()].filter((service) => now.get(service) !== before.get(service));
    for (const service of differing.includes('') ? this.services.keys() : differing) this.toRender.add(service);
  }

  /** Renders and plans what is stale. Gives every step, before the bounce budget, and what they were planned from. */
  update(): { steps: Step[]; input: PlanInput } {
    const controls = this.controls();
    const rendersAnew = this.toRender.size > 0;
    for (const name of this.toRender) this.render(name, controls);
    const services = Array.from(this.planned.values(), ({ rendered }) => rendered);
    if (rendersAnew) this.findClashes(services);

    const { tree, snapshot, selection, options, notDrifted } = this;
    const allRendered = services.every(isSound);
    const input = { run: tree.run, snapshot, selection, options, controls, services, allRendered, notDrifted };
    let mayHaveOrphans = this.orphans.length > 0;
    for (const name of this.toPlan) {
      const planned = this.planned.get(name);
      if (planned) {
        const steps = planService(planned.rendered, this.clashes, input);
        planned.steps = [...steps, ...upkeepSteps({ upkeep: planUpkeep(steps, input) })];
      }
      mayHaveOrphans ||= snapshot
        .instancesOf(name)
        .some((id) => !planned?.rendered.instances.some((instance) => instance.id === id));
    }
    if (mayHaveOrphans) this.orphans = planOrphans(input);
    this.toRender.clear();
    this.toPlan.clear();
    return { steps: [...Array.from(this.planned.values(), ({ steps }) => steps).flat(), ...this.orphans], input };
  }

  private controls(): Controls {
    return new Controls(this.snapshot, this.tree.run.cluster, Date.now());
  }

  private render(name: string, controls: Controls): void {
    this.toPlan.add(name);
    const service = this.services.get(name);
    if (!service) return void this.planned.delete(name);
    const signatures = new Set<string>();
    const facts = {
      autoscalingPaused: controls.autoscalingPaused,
      override: (id: string) => controls.override(id),
      signature: (namespace: string, configMap: string) => {
        signatures.add(`${namespace}/${configMap}`);
        return controls.signature(namespace, configMap);
      },
    };
    const rendered = { ...service, instances: service.instances.map((instance) => renderInstance(instance, facts)) };
    this.planned.set(name, { rendered, signatures, steps: [] });
    const names = desiredIn([rendered]).flatMap(({ namespace, name, serviceAccount }) => [
      namespace,
      `${namespace}/${name}`,
      ...(serviceAccount ? [`${namespace}/${serviceAccount.metadata.name}`] : []),
    ]);
    for (const key of [...signatures, ...names])
      this.interests.set(key, (this.interests.get(key) ?? new Set()).add(name));
  }

  private findClashes(services: readonly RenderedService[]): void {
    const before = this.clashes;
    this.clashes = collisions(desiredIn(services));
    for (const id of [...before.keys(), ...this.clashes.keys()]) this.toPlan.add(serviceOf(id));
  }
}
