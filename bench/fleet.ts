import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { TreeOptions } from '../src/options.js';

/** A synthetic config tree, with five instances in each service. */
export interface Fleet {
  readonly size: number;
  readonly services: readonly string[];
  readonly options: TreeOptions;
  readonly flags: readonly string[];
  /** The paths of the kinds that a pass over this tree lists. */
  readonly lists: readonly string[];
  configure(service: string, logLevel: string): void;
  /** Ships new code to a service. */
  release(service: string, version: string): void;
}

export const COMMON_LISTS = [
  '/apis/apps/v1/deployments',
  '/apis/apps/v1/statefulsets',
  '/apis/autoscaling/v2/horizontalpodautoscalers',
  '/apis/policy/v1/poddisruptionbudgets',
  '/api/v1/configmaps',
  '/api/v1/serviceaccounts',
  '/api/v1/namespaces',
];

export function serviceNames(instances: number): string[] {
  return Array.from({ length: instances / 5 }, (_, index) => `svc${String(index).padStart(4, '0')}`);
}

export function hasDisk(service: string): boolean {
  return Number(service.slice(3)) % 4 === 0;
}

export function write(path: string, content: string | object): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
}
