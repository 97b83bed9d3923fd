import { setImmediate } from 'node:timers/promises';
import type { Folder } from '../config/folder.js';
import { textOf } from '../config/node.js';
import { describeProblem, isError } from '../config/problem.js';
import type { ReadLog } from '../config/read-log.js';
import type { Run } from '../config/target.js';
import { openRoot, readRun, serviceNames, wasSwapped } from '../config/tree.js';
import { UserError } from '../errors.js';
import { GRACE_MS } from '../reconcile/engine/backoff.js';
import type { ServiceSources, SourceOptions, Sources } from '../reconcile/read/sources.js';
import { joinSources, readServiceSources } from '../reconcile/read/sources.js';
import { SHARED_SERVICE } from '../secrets/file.js';

/** Yielding after each service would make every saved file wait for too many turns of the event loop. */
const SERVICES_PER_TURN = 20;

/** Stands for the tree's settings where a service's name is expected. */
const SETTINGS = '/';

interface Known {
  readonly log: ReadLog;
  readonly sources: ServiceSources | undefined;
  /** What was read before a file was lost, for as long as the grace lasts. */
  readonly earlier?: ServiceSources | undefined;
}

export interface TreeCacheHooks {
  /** Called before a service is read, so that no later change to it is missed. */
  beforeReading(root: Folder, name: string): void;
  /** The service, or with no name the whole tree, should be read again after this long. */
  readAgainIn(ms: number, name: string | undefined): void;
}

/** The tree as it was last read, and the means to read only a part of it again. */
export class TreeCache {
  private known = new Map<string, Known>();
  private latest: Sources | undefined;
  private readonly graceEnds = new WeakMap<ReadLog, number>();

  constructor(
    private readonly options: SourceOptions,
    private readonly hooks: TreeCacheHooks,
  ) {}

  /** Reads these services again, or all, and says which differ. If it throws, nothing has changed. */
  async refresh(staleServices: ReadonlySet<string> | 'all'): Promise<{ sources: Sources; changed: string[] }> {
    const { latest } = this;
    if (latest && this.isInGrace(SETTINGS, latest.logs.settings)) return { sources: latest, changed: [] };
    const root = openRoot(this.options);
    const { run, problems, log } = readRun(root, this.options);
    if (latest && run.cluster !== latest.run.cluster) {
      throw new UserError(`The settings now name cluster ${run.cluster}`, 'Restart the daemon if that is meant.');
    }
    const scopeOf = ({ edition, tree, context, namespaces }: Run): string =>
      JSON.stringify([edition === 2 && tree, context, namespaces]);
    if (latest && scopeOf(run) !== scopeOf(latest.run)) {
      throw new UserError(
        'The settings now have another edition or tree, or another context or namespaces for this cluster',
        'Restart the daemon if that is meant.',
      );
    }
    const sameSettings = latest !== undefined && settingsKeyOf(run) === settingsKeyOf(latest.run);
    const names = new Set(serviceNames(root));
    const isAll = staleServices === 'all' || !sameSettings || staleServices.has(SHARED_SERVICE);

    const known = new Map(this.known);
    const changed: string[] = [];
    for (const [index, name] of [...(isAll ? new Set([...names, ...known.keys()]) : staleServices)].entries()) {
      if (index % SERVICES_PER_TURN === SERVICES_PER_TURN - 1) await setImmediate();
      const before = known.get(name);
      if (!names.has(name) && !before) continue;
      this.hooks.beforeReading(root, name);
      const current = sameSettings && names.has(name) && before?.log.isCurrent() ? before.sources : undefined;
      // A log lacks why a file was refused, such as its size, so what was refused is looked at again.
      const isSettled = current && refusalsIn(current) === '';
      const sources = isSettled
        ? current
        : names.has(name)
          ? readServiceSources(root, name, run, this.options)
          : undefined;
      if (before && current && (isSettled || refusalsIn(sources) === refusalsIn(current))) {
        this.graceEnds.delete(before.log);
        continue;
      }
      if (before && this.isInGrace(name, before.log)) {
        // A delete has a grace of its own, so a service with no instances left counts as gone at once.
        const earlier = before.sources ?? before.earlier;
        const standing = sources?.service?.instances.length ? earlier : undefined;
        if (standing === before.sources) continue;
        known.set(name, { log: before.log, sources: standing, earlier });
      } else if (sources) known.set(name, { log: sources.log, sources });
      else known.delete(name);
      changed.push(name);
    }
    if (wasSwapped(root)) throw new UserError(`${root.path} was replaced while it was being read`);

    const folders = [...names].flatMap((name) => known.get(name)?.sources ?? []);
    this.latest = joinSources({ root, run, problems, whole: true }, log, folders, this.options);
    this.known = known;
    return { sources: this.latest, changed };
  }

  /** A file that vanishes or is emptied may be in the middle of being written, so what was read stands for a while. */
  private isInGrace(name: string, log: ReadLog): boolean {
    const now = performance.now();
    // A file that is back as it was gets a new grace the next time that it goes.
    if (this.graceEnds.has(log) && log.isCurrent()) this.graceEnds.delete(log);
    const end = this.graceEnds.get(log) ?? (log.hasLostFile() ? now + GRACE_MS : undefined);
    if (end === undefined || end <= now) return false;
    this.graceEnds.set(log, end);
    this.hooks.readAgainIn(end - now + 1, name === SETTINGS ? undefined : name);
    return true;
  }
}

/** The errors in a service's files, as text. A plain file in the place of its folder counts as one. */
function refusalsIn(sources: ServiceSources | undefined): string {
  const { service, secrets } = sources ?? {};
  const parts = [...(service ? [service, ...service.instances] : []), ...(secrets?.failures ?? [])];
  const errors = parts.flatMap(({ problems }) => problems.filter(isError));
  return service?.isFile ? 'a file' : errors.map(describeProblem).join('\n');
}

/** The tree's commit is left out, since it changes with every swap and changes nothing else. */
function settingsKeyOf({ settings, authenticating }: Run): string {
  // Edition 2 takes text as it is typed, so `1.1` and `1.10` differ.
  const content = settings.edition2 ? settings.source.file.text : textOf(settings.source);
  return [settings.profile.name, content, ...authenticating].join('\0');
}
