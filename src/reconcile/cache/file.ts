import { hash } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { replaceFiles } from '../../files.js';

// The cache on disk. Whatever goes wrong with it costs only time, so nothing here throws.

/** A digest of the program's source, which the build fills in. */
declare const BUILD_ID: string | undefined;

const problems = z.array(
  z.object({
    severity: z.enum(['error', 'unknown-key', 'warning']),
    file: z.string(),
    line: z.number().optional(),
    column: z.number().optional(),
    message: z.string(),
    fix: z.string(),
    key: z.string().optional(),
  }),
);

const IdleStep = z.object({
  subject: z.enum(['instance', 'secret']),
  id: z.string(),
  target: z.tuple([z.enum(['Deployment', 'StatefulSet', 'CronJob', 'Secret']), z.string(), z.string()]).optional(),
  /** An instance that is skipped has a cause and a reason. Any other step is unchanged. */
  skipped: z.tuple([z.enum(['not-deployed', 'alias']), z.string()]).optional(),
  problems: problems.optional(),
});

/** A service for which a pass found nothing to do, and all that this depended on. */
const CacheEntry = z.object({
  name: z.string(),
  /** The service's own warnings. `undefined` if the folder has nothing for this cluster. */
  problems: problems.optional(),
  steps: z.array(IdleStep),
  files: z.array(z.string()),
  /** The keys of what was looked up in the snapshot. */
  objects: z.array(z.string()),
  /** Together these cover the fields above too, so an entry that has been damaged never matches. */
  filesDigest: z.string(),
  objectsDigest: z.string(),
});

export type IdleStep = z.infer<typeof IdleStep>;
export type CacheEntry = z.infer<typeof CacheEntry>;

export function parseIdleStep(step: unknown): IdleStep | undefined {
  return IdleStep.safeParse(step).data;
}

export class CacheFile {
  readonly entries: ReadonlyMap<string, CacheEntry>;
  private readonly path: string;
  private readonly build = `${typeof BUILD_ID === 'string' ? BUILD_ID : 'source'} ${process.version}`;

  /** Runs that differ in `run` keep separate files, so they can share a folder. */
  constructor(folder: string, run: unknown) {
    this.path = join(folder, `pass-${hash('sha256', JSON.stringify(run)).slice(0, 16)}.json`);
    this.entries = new Map(this.read().map((entry) => [entry.name, entry]));
  }

  save(services: readonly CacheEntry[]): void {
    if (services.length === this.entries.size && services.every((entry) => this.entries.get(entry.name) === entry))
      return;
    try {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      replaceFiles(new Map([[this.path, JSON.stringify({ build: this.build, services })]]));
    } catch {
      // The next pass then plans these services again.
    }
  }

  private read(): CacheEntry[] {
    try {
      return z
        .object({ build: z.literal(this.build), services: z.array(CacheEntry) })
        .parse(JSON.parse(readFileSync(this.path, 'utf8'))).services;
    } catch {
      return [];
    }
  }
}
