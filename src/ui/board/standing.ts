import { serviceOf } from '../../config/selector.js';
import type { Service } from '../../config/service.js';
import type { FleetPlan } from '../../daemon/fleet.js';
import type { RenderedService } from '../../format/render.js';
import { PlanMemo } from '../../reconcile/memo.js';
import type { Pass } from '../../reconcile/pass.js';
import { passFrom } from '../../reconcile/pass.js';
import type { PlanInput } from '../../reconcile/plan/context.js';
import { Evidence } from '../../reconcile/plan/evidence.js';
import type { Step } from '../../reconcile/plan/step.js';
import { Controls } from '../../reconcile/read/controls.js';
import type { Sources } from '../../reconcile/read/sources.js';
import { groupBy } from '../../values.js';
import type { Limits } from '../watch/rights.js';

const SLICE_MS = 50;

/** The tree and the cluster as `status` would plan them now. */
export interface Standing {
  /** Its steps leave out the services that are unchanged. */
  readonly pass: Pass;
  readonly limits: Limits;
  /** Those of the tree, and those that have left it and are still in the cluster. */
  readonly services: ReadonlyMap<string, PlannedService>;
}

export interface PlannedService {
  readonly name: string;
  readonly loaded: Service | undefined;
  readonly rendered: RenderedService | undefined;
  /** After the guards. */
  readonly steps: readonly Step[];
}

/**
 * Plans as a dry run, which a daemon doesn't, and with answers that a standby lacks. Neither bears on a service that is
 * unchanged, so only the others are planned again.
 */
export class Replanner {
  private memo = new PlanMemo();
  private basis: { readonly from: PlanInput; readonly options: PlanInput['options'] } | undefined;

  constructor(private readonly own: Evidence) {}

  /** `undefined` if the time ran out before each service was planned. The next call goes on from there. */
  plan({ input: from, unchanged, changed }: FleetPlan, sources: Sources, limits: Limits): Standing | undefined {
    if (this.basis?.from.snapshot !== from.snapshot) {
      this.memo = new PlanMemo();
      this.basis = { from, options: { ...from.options, dryRun: true } };
    }
    const input = {
      ...from,
      options: this.basis.options,
      controls: new Controls(from.snapshot, from.target, Date.now(), from.controls.zooKeeper),
      evidence: new Evidence((question) => this.own.lookUp(question) ?? from.evidence.lookUp(question)),
    };
    let end: number | undefined;
    let isWhole = true;
    const isPutOff = (name: string): boolean => {
      if (this.memo.services.has(name)) return false;
      end ??= performance.now() + SLICE_MS;
      isWhole &&= performance.now() < end;
      return !isWhole;
    };
    const planned = this.memo.plan(input, changed, { known: (name) => unchanged.has(name) || isPutOff(name) });
    if (!isWhole) return undefined;
    const pass = passFrom(sources, input, planned);
    const busy = groupBy(
      pass.admission.steps.filter(({ subject, progress }) => subject === 'instance' || progress),
      ({ id, progress }) => progress?.history.service ?? serviceOf(id),
    );
    const loaded = new Map(sources.services.map((service) => [service.name, service]));
    const rendered = new Map(input.services?.map((service) => [service.name, service]));
    const names = [...new Set([...rendered.keys(), ...busy.keys()])].filter((name) => input.selection.mayInclude(name));
    const serviceNamed = (name: string): PlannedService => ({
      name,
      loaded: loaded.get(name),
      rendered: rendered.get(name),
      steps: busy.get(name) ?? unchanged.get(name) ?? [],
    });
    return { pass, limits, services: new Map(names.map((name) => [name, serviceNamed(name)])) };
  }
}
