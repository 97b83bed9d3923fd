import { basename } from 'node:path';
import type { Edition2Config, Sibling } from '../../config/edition2/service.js';
import { instanceFileOf, isServiceFile } from '../../config/edition2/service-files.js';
import type { MappingNode } from '../../config/node.js';
import { nearest, textOf } from '../../config/node.js';
import { asError, describePlace } from '../../config/problem.js';
import { SETTINGS_FILE } from '../../config/settings.js';
import type { Problem } from '../../results.js';

// A key may have no effect here and still be needed, by another cluster or by another instance. It is not reported then.

const ineffectiveBySource = new WeakMap<MappingNode, ReadonlySet<string>>();

/** `findIneffective` renders a config, and gives its keys that have no effect. */
export function ineffectiveEverywhere(
  ineffectiveKeys: readonly Problem[],
  config: Edition2Config,
  findIneffective: (config: Edition2Config) => readonly Problem[],
): Problem[] {
  const isIneffectiveIn = (other: Sibling, problem: Problem): boolean => {
    const places =
      ineffectiveBySource.get(other.source) ?? new Set(findIneffective({ ...config, ...other }).map(describePlace));
    ineffectiveBySource.set(other.source, places);
    return places.has(describePlace(problem));
  };
  const shown = ineffectiveKeys.filter((problem) => {
    if (isServiceFile(problem.file)) return config.siblings.every((sibling) => isIneffectiveIn(sibling, problem));
    switch (basename(problem.file)) {
      case SETTINGS_FILE:
        return false;
      case 'kubernetes.yaml':
        return !config.commonSource || isIneffectiveIn({ ...config, source: config.commonSource }, problem);
      case instanceFileOf(config.cluster):
        return true;
      default:
        return !config.groupSource || isIneffectiveIn({ ...config, source: config.groupSource }, problem);
    }
  });
  return shown.map((problem) => (leavesOnePod(problem, config) ? { ...asError(problem), fix: ONE_POD_FIX } : problem));
}

const ONE_POD_FIX = 'Add max_instances, or write instances in its place. As it is, one pod would run.';

function leavesOnePod({ key }: Problem, { source }: Edition2Config): boolean {
  if (key !== 'min_instances' || ['instances', 'schedule'].some((other) => source.entries.has(other))) return false;
  return Number(textOf(nearest(source, [key]))) > 1;
}
