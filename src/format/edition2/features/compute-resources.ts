import * as z from 'zod';
import type { Node } from '../../../config/node.js';
import { textOf } from '../../../config/node.js';
import * as t from '../../../config/schema/types.js';
import type { Labels } from '../../bundle.js';
import { parseQuantity } from '../../quantity.js';
import type { ContainerDraft, KeysOf } from '../draft.js';
import { decimalInteger } from '../types.js';

/** A bare number is in `unit`. Anything else is a Kubernetes quantity. */
function amount(unit: string, wanted: string, suffixes: RegExp): t.Type<string> {
  const text = z
    .custom<string>((value) => typeof value === 'string' && suffixes.test(value), wanted)
    .meta({ type: ['number', 'string'] });
  const read = (node: Node): unknown =>
    node.kind !== 'scalar'
      ? node
      : typeof node.value === 'number' && !/^0\d/.test(node.source)
        ? String(node.value)
        : node.source;
  return t.from(read, text).transform((value) => (/^[\d.]+$/.test(value) ? `${Number(value)}${unit}` : value));
}

const cores = amount('', 'a number of cores, or an amount such as 250m', /^(\d+\.?\d*|\.\d+)m?$/);

export function bytes(unit: 'Mi' | 'Gi'): t.Type<string> {
  return amount(
    unit,
    `a number of ${unit}B, or an amount such as 2Gi`,
    /^(\d+\.?\d*|\.\d+)([KMGTPE]i|[kMGTPE]|e\d+)?$/,
  );
}

export const computeResourceKeys = () => ({
  cpus: cores.optional().describe('The CPU request, in cores or as `250m`.'),
  cpu_limit: cores.optional().describe('The CPU limit. There is none without this key.'),
  mem: bytes('Mi')
    .optional()
    .describe('The memory request, in MiB or as `2Gi`. It is also the limit, unless `mem_limit` says otherwise.'),
  mem_limit: t.nullable(bytes('Mi')).optional().describe('The memory limit, or `null` for none.'),
  disk: bytes('Mi').optional().describe('The request and the limit of ephemeral storage, in MiB or as `2Gi`.'),
  disk_limit: bytes('Mi').optional().describe('The limit of ephemeral storage, if it differs from `disk`.'),
  gpus: decimalInteger(0).optional().describe('The number of NVIDIA GPUs.'),
});

type Keys = KeysOf<typeof computeResourceKeys>;

export function renderComputeResources(keys: Keys, { container, scope }: ContainerDraft): void {
  const { cpus, cpu_limit, mem, mem_limit = mem, disk, disk_limit = disk, gpus } = keys;
  const both = { 'ephemeral-storage': disk, 'nvidia.com/gpu': gpus ? String(gpus) : undefined };
  const requests = definedIn({ cpu: cpus, memory: mem, ...both });
  const limits = definedIn({
    cpu: cpu_limit,
    memory: mem_limit ?? undefined,
    ...both,
    'ephemeral-storage': disk_limit,
  });
  if (requests || limits) container.resources = { requests, limits };
  for (const [key, request, limit] of [
    ['cpu_limit', cpus, cpu_limit],
    ['mem_limit', mem, mem_limit],
    ['disk_limit', disk, disk_limit],
  ] as const) {
    if (request && limit && request !== limit && sizeOf(limit) < sizeOf(request)) {
      scope.error([key], `${limit} is below the request of ${request}`, 'Raise the limit, or lower the request.');
    }
  }
}

function definedIn(amounts: Readonly<Record<string, string | undefined>>): Labels | undefined {
  const defined = Object.entries(amounts).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return defined.length > 0 ? Object.fromEntries(defined) : undefined;
}

function sizeOf(quantity: string): number {
  return Number(parseQuantity(quantity, 3) ?? 0n) / 1000;
}

export function adviseOnComputeResources(keys: Keys, { scope }: ContainerDraft): void {
  const isBare = (key: string): boolean => /^[\d._]+$/.test(textOf(scope.node(key) ?? scope.config.source));
  for (const key of ['cpus', 'cpu_limit'] as const) {
    const written = keys[key];
    if (written && isBare(key) && sizeOf(written) >= 50)
      scope.warn([key], `${written} means ${written} whole cores`, `Did you mean ${written}m?`);
    if (written && /^0?\.\d+m$/.test(written))
      scope.warn([key], `${written} is less than a thousandth of a core`, `Did you mean ${written.slice(0, -1)}?`);
  }
  for (const key of ['mem', 'mem_limit', 'disk', 'disk_limit'] as const) {
    const mebibytes = sizeOf(keys[key] ?? '0') / 2 ** 20;
    if (!mebibytes || !isBare(key)) continue;
    if (mebibytes < 16)
      scope.warn(
        [key],
        `${mebibytes} means ${mebibytes} MiB`,
        `Did you mean ${mebibytes}Gi? If not, write ${mebibytes}Mi.`,
      );
    if (mebibytes >= 2 ** 21)
      scope.warn([key], `${mebibytes} means ${mebibytes} MiB, and not bytes`, 'Write it with a unit, such as 512Mi.');
  }
}
