import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import * as z from 'zod';
import { UserError } from '../errors.js';
import type { SessionOptions } from '../kube/session.js';
import type { ReconcileOptions, TreeOptions } from '../options.js';
import { clusterScopeOf } from '../reconcile/read/scope.js';
import type { EncryptOptions } from '../secrets/set.js';
import { describeSpan } from '../values.js';
import type { Invocation } from './define.js';
import { log } from './log.js';

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d|)/g;

export const text = z.string().optional();
export const toggle = z.boolean().optional();

/** A duration is parsed to milliseconds. A bare number counts as seconds. */
export const duration = z
  .string()
  .regex(/^\d{1,9}(\.\d+)?$|^(\d{1,6}(\.\d+)?(ms|s|m|h|d))+$/, 'a duration such as 30s, 5m or 1h30m')
  .transform((typed) => {
    const units = new Map(Object.entries(UNIT_MS));
    const parts = Array.from(
      typed.matchAll(DURATION_PART),
      ([, size, unit = '']) => Number(size) * (units.get(unit) ?? 1000),
    );
    return Math.round(parts.reduce((sum, part) => sum + part, 0));
  });

export const lifetime = duration.refine((ms) => ms > 0, 'a duration above zero');

/** Someone who types `--for 2` means hours, and not seconds. */
export const lifetimeWithUnit = z.string().regex(/\D$/, 'a duration with its unit, such as 30m or 2h').pipe(lifetime);

export function wholeNumber(least: number): z.ZodType<number> {
  const wanted = `a whole number of ${least} or more`;
  return z
    .string()
    .regex(/^\d{1,9}$/, wanted)
    .transform(Number)
    .pipe(z.number().min(least, wanted));
}

const share = z
  .string()
  .regex(/^(0?\.\d+|0|1(\.0*)?)$/, 'a number from 0 to 1')
  .transform(Number);

const shard = z
  .string()
  .regex(/^\d{1,4}\/\d{1,4}$/, 'I/N, such as 0/4')
  .transform((typed) => ({ index: Number.parseInt(typed, 10), count: Number(typed.split('/')[1]) }))
  .refine(({ index, count }) => index < count, 'I/N, with I from 0 to N-1');

const budget = z
  .string()
  .regex(/^(\d{1,9}|(100|\d\d?(\.\d+)?)%)$/, 'a whole number, or a share such as 10%')
  .transform((typed): number | `${number}%` => (typed.endsWith('%') ? `${Number.parseFloat(typed)}%` : Number(typed)));

export function parseFlags<Shape extends z.ZodRawShape>(
  { flags }: Invocation,
  shape: Shape,
): z.output<z.ZodObject<Shape>> {
  const parsed = z.object(shape).safeParse(flags);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const key = String(issue?.path[0]);
  const name = `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  throw new UserError(`${name}: found ${JSON.stringify(flags[key])}, wanted ${issue?.message}`, 'See --help.');
}

export function outputOf(invocation: Invocation): { output: string; verbose: number } {
  return parseFlags(invocation, { output: z.string().default('text'), verbose: z.number().default(0) });
}

export function treeOptions(invocation: Invocation): TreeOptions {
  const profile = z.enum(['paasta', 'standalone']).optional();
  return parseFlags(invocation, { cluster: text, soaDir: text, systemConfig: text, eks: toggle, profile });
}

export function sessionOptions(invocation: Invocation): SessionOptions {
  const { requestTimeout, timeout, ...target } = parseFlags(invocation, {
    kubeconfig: text,
    context: text,
    requestTimeout: duration.optional(),
    timeout: duration.optional(),
  });
  return {
    ...target,
    scope: clusterScopeOf(treeOptions(invocation)),
    requestTimeoutMs: requestTimeout,
    timeoutMs: timeout,
    onWarning: (message) => log.warn({}, message),
    onRequest: ({ method, resource, status, ms, retry }) =>
      log.trace(
        { method, resource, status, retry },
        `${method} ${resource}: ${status ?? 'no answer'} in ${describeSpan(ms)}`,
      ),
  };
}

export function encryptOptions(invocation: Invocation): EncryptOptions {
  const { recipient, ...flags } = parseFlags(invocation, {
    provider: z.enum(['age', 'vault']).optional(),
    recipient: z.array(z.string()).optional(),
    ageIdentityFile: text,
    vaultTokenFile: text,
  });
  const { requestTimeoutMs } = sessionOptions(invocation);
  return { ...flags, ageRecipients: recipient, requestTimeoutMs, env: process.env };
}

export function passOptions(invocation: Invocation): ReconcileOptions & SessionOptions {
  const { recreateStatefulsets, cache, cacheDir, ...plan } = parseFlags(invocation, {
    cache: toggle,
    cacheDir: text,
    prune: toggle,
    force: toggle,
    killThreshold: share.optional(),
    rateLimit: wholeNumber(0).optional(),
    concurrency: wholeNumber(1).optional(),
    maxBouncing: budget.optional(),
    shard: shard.optional(),
    wait: toggle,
    rollback: toggle,
    repairDrift: toggle,
    adopt: toggle,
    recreateStatefulsets: toggle,
    switchProfile: toggle,
    sharedCluster: toggle,
    allowOlderCommit: toggle,
    ignoreFreeze: toggle,
    reason: text,
    by: text,
    syncSecrets: toggle,
    syncResources: toggle,
    ageIdentityFile: text,
    vaultTokenFile: text,
  });
  return {
    ...treeOptions(invocation),
    ...sessionOptions(invocation),
    checkVersion: true,
    ...plan,
    recreateStatefulSets: recreateStatefulsets,
    cacheDir: cache === false ? undefined : (cacheDir ?? defaultCacheDir()),
    selectors: invocation.args,
  };
}

/** `--all-clusters` goes over `$ALDENTE_CLUSTER`, which a pipeline may set for all of its commands. */
export function wantsAllClusters(invocation: Invocation): boolean {
  const { allClusters = false, cluster } = parseFlags(invocation, { allClusters: toggle, cluster: text });
  if (allClusters && cluster !== undefined && cluster !== process.env.ALDENTE_CLUSTER)
    throw new UserError('--all-clusters and --cluster contradict each other', 'Give one of the two.');
  return allClusters;
}

function defaultCacheDir(): string | undefined {
  const { XDG_CACHE_HOME: caches = '', HOME: home } = process.env;
  // The XDG specification says to ignore a relative path.
  if (isAbsolute(caches)) return join(caches, 'aldente', 'passes');
  return home && existsSync(home) ? join(home, '.cache', 'aldente', 'passes') : undefined;
}
