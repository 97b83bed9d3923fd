// A shop whose versions are tried, for tests that go tick by tick.

import type { Json } from './api.js';
import { type Files, HOSTED, settings, tagOf, version, web } from './shop.js';
import { Simulation } from './simulation.js';
import { addPod } from './stories.js';

export const PROMETHEUS = { prometheus: { url: 'http://prometheus.invalid' } };
export const ERRORS = { checks: { errors: { query: 'errors{pod=~"$pods"}[$window]', max: 0.01 } } };
export const GATEWAY = { ...PROMETHEUS, ingress: { gateway: { name: 'edge' } } };

export const EMPTY = { state: 'unclear', why: 'The query gives no series.' };
export const measured = (value: number) => ({ state: 'measured', value });

export class Trials extends Simulation {
  /** What Prometheus says. A number is a value. */
  metric = (_question: Json): Json => 0;
  readonly asked: Json[] = [];
  private keys: object = {};

  override answerTo = (question: Json): Json => {
    if (question.about !== 'metric') return undefined;
    this.asked.push(question);
    const answer = this.metric(question);
    return { about: 'metric', measurement: typeof answer === 'number' ? measured(answer) : answer };
  };

  /** Version 1 is running and healthy, with ten pods unless the keys say otherwise. */
  static async with(keys: object, files: Files = settings(PROMETHEUS)): Promise<Trials> {
    const world = new Trials(files);
    world.keys = { instances: 10, ...HOSTED, ...keys };
    await world.ship(world.at(1));
    addPod('old', true)(world.live);
    return world;
  }

  at(tag: number | string, keys: object = {}): Files {
    return web({ ...this.keys, ...version(tag), ...keys });
  }

  /** Lets time pass, and runs a pass. */
  after(ms: number, flags = {}): Promise<Json> {
    this.wait(ms);
    return this.pass(flags);
  }

  /** Such as `2 × 1`, which is the tag and the replicas. */
  canary(name = 'shop-web'): string | undefined {
    const found = this.workload(`${name}-canary`);
    return found && `${tagOf(found)} × ${found.spec.replicas}`;
  }

  /** Such as `shop-web-aldente-stable 90`. */
  backends(name = 'shop-web'): string[] {
    return this.live
      .find('HTTPRoute', name)
      .spec.rules[0].backendRefs.map(({ name, weight = 1 }) => `${name} ${weight}`);
  }
}

export const ofCanary = ({ query }: Json): boolean => query.includes('shop-web-canary');
