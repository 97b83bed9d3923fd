import type { RenderedService } from '../format/render.js';
import type { PlanInput, ServiceContext } from './plan/context.js';
import { Evidence } from './plan/evidence.js';
import { plan, planService, serviceContextOf } from './plan/plan.js';
import type { Step } from './plan/step.js';
import type { TreeIndex } from './plan/tree-index.js';
import { Questions } from './questions.js';
import type { Reads } from './read/snapshot.js';

/** A service's plan, and all that it was made from. */
export interface ServicePlan {
  readonly service: RenderedService | undefined;
  readonly steps: readonly Step[];
  readonly reads: Reads;
  readonly questions: Questions<ServiceContext>;
  /** It has asked what other services want. */
  readonly asksAboutTree: boolean;
  readonly lookAgainAt: number;
  /** There is nothing to do or to tell about the service. */
  readonly isIdle: boolean;
}

/**
 * Remembers each service's plan, and makes it again only when an answer that it got has changed. A pass uses it between
 * its rounds of questions and stores its idle entries in the cache; the daemon keeps it for as long as it runs.
 */
export class PlanMemo {
  private plans = new Map<string, ServicePlan>();
  private constants: readonly unknown[] = [];

  /** The services of the latest plan, but for those that `known` gave. */
  get services(): ReadonlyMap<string, ServicePlan> {
    return this.plans;
  }

  /** `changed` has the keys of the snapshot whose answers have changed since the last call. */
  plan(input: PlanInput, changed: ReadonlySet<string>, { known, shown }: Filters = {}): Step[] {
    const context = serviceContextOf(input);
    const { cluster, tree, stateNamespace, history } = input.target;
    const constants = [cluster, tree, stateNamespace, history, input.allRendered, input.options];
    const earlier = constants.every((each, index) => each === this.constants[index]) ? this.plans : undefined;
    const plans = new Map<string, ServicePlan>();
    const steps = plan(input, (name, service) => {
      if (known?.(name)) return [];
      const last = earlier?.get(name);
      const isCurrent =
        last &&
        last.service === service &&
        context.now < last.lookAgainAt &&
        !overlap(last.reads, changed) &&
        last.questions.giveSameAnswers(context);
      const made = isCurrent ? last : planAndRecord(name, service, context);
      plans.set(name, made);
      return (shown?.(name, made) ?? true) ? made.steps : [];
    });
    [this.plans, this.constants] = [plans, constants];
    return steps;
  }
}

interface Filters {
  /** The service needs no plan. */
  known?(service: string): boolean;
  /** The service's steps belong in the result. */
  shown?(service: string, plan: ServicePlan): boolean;
}

function planAndRecord(name: string, service: RenderedService | undefined, context: ServiceContext): ServicePlan {
  const questions = new Questions(context);
  let asksAboutTree = false;
  const askTree = <T>(question: (tree: TreeIndex) => T): T => {
    asksAboutTree = true;
    return questions.ask(({ tree }) => question(tree));
  };
  const { target, snapshot, options, selection, allRendered, now } = context;
  const recording: ServiceContext = {
    ...{ target, snapshot, options, selection, allRendered, now },
    tree: {
      wantedBy: (ref) => askTree((tree) => tree.wantedBy(ref)),
      isKnown: (other) => askTree((tree) => tree.isKnown(other)),
      service: (other) => askTree((tree) => tree.service(other)),
      routesFor: (address) => askTree((tree) => tree.routesFor(address)),
      namespace: (other) => askTree((tree) => tree.namespace(other)),
      definition: (kind) => askTree((tree) => tree.definition(kind)),
    },
    evidence: new Evidence((question) => questions.ask(({ evidence }) => evidence.lookUp(question))),
    collisionOf: (id) => questions.ask((from) => from.collisionOf(id)),
    isHeld: (id) => questions.ask((from) => from.isHeld(id)),
    scaleOf: (id) => questions.ask((from) => from.scaleOf(id)),
    signatureOf: (secret) => questions.ask((from) => from.signatureOf(secret)),
  };
  const { value: steps, reads } = snapshot.record(() => planService(name, service, recording));
  const lookAgainAt = Math.min(...steps.map(({ progress }) => progress?.lookAgainAt ?? Infinity));
  return { service, steps, reads, questions, asksAboutTree, lookAgainAt, isIdle: steps.every(needsNothing) };
}

function needsNothing({ type, warnings, drift, questions, progress }: Step): boolean {
  return type === 'unchanged' && !warnings?.length && !drift?.length && !questions?.length && !progress;
}

export function overlap(left: ReadonlySet<string>, right: ReadonlySet<string>): boolean {
  if (left.size > right.size) return overlap(right, left);
  for (const key of left) if (right.has(key)) return true;
  return false;
}
