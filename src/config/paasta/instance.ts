import type { Problem } from '../../results.js';
import { pointToEdition2 } from '../edition2/new-keys.js';
import type { Loaded } from '../loaded.js';
import { deepMerge } from '../merge.js';
import { child, describeNode, isSet, type MappingNode, type Node, textOf } from '../node.js';
import { ConfigError, collectProblems, isError, problemAt } from '../problem.js';
import { suggestKey } from '../schema/explain.js';
import { expectMapping, parseKeys } from '../schema/parse.js';
import type { Settings } from '../settings.js';
import type { Run } from '../target.js';
import { INERT_KEYS, type InstanceKeys, instanceKeys, STANDALONE_KEYS } from './keys/instance.js';
import { mergeAsPaasta } from './merge.js';
import { findMesh, type Mesh } from './mesh.js';
import { findRelease, type Release, standInRelease } from './release.js';
import type { ServiceFiles } from './service-files.js';

/** All that rendering needs from files. */
export interface InstanceConfig extends Run {
  readonly id: string;
  readonly service: string;
  readonly instance: string;
  readonly keys: InstanceKeys;
  /** The merged keys as they were written, for locating problems. */
  readonly source: MappingNode;
  readonly release: Release;
  readonly mesh: Mesh;
}

/** An instance as its service's files have it. */
export interface WrittenInstance {
  readonly service: string;
  readonly instance: string;
  readonly body: Node;
  readonly files: ServiceFiles;
}

/** `validate` loads leniently: it looks past errors, and at instances that have never been deployed. */
export interface LenientLoad {
  /** Keys to leave out. */
  readonly without: ReadonlySet<string>;
}

export type InstanceLoader = (run: Run, written: WrittenInstance) => Loaded<InstanceConfig>;

export function loadInstance(run: Run, written: WrittenInstance, lenient?: LenientLoad): Loaded<InstanceConfig> {
  const { service, instance, files } = written;
  const problems: Problem[] = [];
  const named = { id: `${service}.${instance}`, service, instance, problems };
  let image: Node | undefined;
  const loaded = collectProblems(problems, (): Loaded<InstanceConfig> => {
    const merged = mergeLayers(written, run.settings, problems);
    image = child(merged, 'image');
    const source = lenient
      ? { ...merged, entries: new Map([...merged.entries].filter(([key]) => !lenient.without.has(key))) }
      : merged;
    const keys = readKeys(source, run.settings, problems);
    // Here and on other hot paths the spread comes last: V8 is ten times slower to add keys after one.
    const subject = { id: named.id, service, instance, keys, source, ...run };
    const found = findRelease(subject, files);
    const release = 'skipped' in found && lenient ? standInRelease(subject) : found;
    if ('skipped' in release) return { ...named, status: 'skipped', reason: release.skipped };
    return { status: 'ok', config: { release, mesh: findMesh(subject, files.smartstack), ...subject }, ...named };
  });
  return loaded && !problems.some(isError) ? loaded : { ...named, status: 'failed', image: image && textOf(image) };
}

function mergeLayers(
  { service, instance, body, files }: WrittenInstance,
  { profile }: Settings,
  warnings: Problem[],
): MappingNode {
  if (service.includes('.') || instance.includes('.')) {
    throw ConfigError.at(
      body,
      `${service}.${instance} has a dot in its service or instance name`,
      'Use - or _ instead.',
    );
  }
  if (body.kind !== 'mapping') {
    const fix = `Indent the instance's keys under "${instance}:", or write "${instance}: {}" for the defaults.`;
    throw ConfigError.at(body, `${instance}: found ${describeNode(body)}, wanted an instance's keys`, fix);
  }
  const merge = profile.defects ? mergeAsPaasta : deepMerge;
  const recommended = child(files.tuned, instance);
  const own = recommended && isSet(recommended) ? merge(expectMapping(recommended), body, warnings) : body;
  return files.defaults ? merge(files.defaults, own, warnings) : own;
}

function readKeys(source: MappingNode, { profile }: Settings, problems: Problem[]): InstanceKeys {
  const { shape } = instanceKeys('strict');
  const entries = new Map(source.entries);
  for (const [name, { key }] of source.entries) {
    if (Object.hasOwn(shape, name)) {
      if (profile.plainCluster || !STANDALONE_KEYS.includes(name)) continue;
      const fix = 'Remove it, or use --profile standalone.';
      problems.push(problemAt('unknown-key', key, `${name} has no effect in the paasta profile`, fix));
      entries.delete(name);
    } else if (INERT_KEYS.includes(name) || isOthersServiceKey(name, key, Object.keys(shape))) entries.delete(name);
  }
  const { keys, unknown, wrong } = parseKeys(
    instanceKeys,
    { ...source, entries },
    profile.defects ? 'unknown-key' : 'error',
  );
  for (const problem of unknown) problems.push(pointToEdition2(problem));
  for (const problem of wrong) problems.push(profile.defects ? { ...problem, severity: 'warning' } : problem);
  return keys;
}

/** `service.yaml` may hold any key, so only what looks like a slip is reported there. */
function isOthersServiceKey(name: string, key: Node, known: string[]): boolean {
  return /(^|[/\\])service\.yaml$/.test(key.file.path) && suggestKey(name, known) === undefined;
}
