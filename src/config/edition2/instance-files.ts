// A service's instances come from `kubernetes.yaml`, and from the files of the cluster's group and of the cluster.

import type { Problem } from '../../results.js';
import type { Folder } from '../folder.js';
import type { Node } from '../node.js';
import { emptyInstanceFile, readInstanceFile } from '../paasta/service-files.js';
import { asError, ConfigError, problemAt } from '../problem.js';
import { isBlank } from './blank.js';
import { keysAsInstances, misspeltInstances, valuesAsInstances } from './indentation.js';
import { COMMON_FILE } from './service-files.js';

/** What one file says of each instance. */
export type Bodies = ReadonlyMap<string, Node>;

export interface Written {
  readonly instance: string;
  /** Weakest first. */
  readonly bodies: readonly Node[];
}

export function readInstances(folder: Folder, name: string, problems: Problem[]): Bodies | undefined {
  const text = folder.has(name) ? folder.text(name) : undefined;
  if (text !== undefined && isBlank(text)) {
    const place = { file: { path: folder.pathOf(name), text, dialect: folder.dialect }, offset: 0 };
    if (name === COMMON_FILE || !folder.has(COMMON_FILE)) throw emptyInstanceFile(place);
    const fix = 'Restore its content. If this cluster should run kubernetes.yaml with no changes, remove the file.';
    throw ConfigError.at(place, 'the file is empty', fix);
  }
  return refusingRepeats(problems, (repeats) => readInstanceFile(folder, name, repeats));
}

/** Of a key that is written twice only the later value counts, and the earlier may be a whole instance. */
export function refusingRepeats<T>(problems: Problem[], read: (repeats: Problem[]) => T): T {
  const repeats: Problem[] = [];
  const value = read(repeats);
  problems.push(...repeats.map(asError));
  return value;
}

/** `files` are weakest first. */
export function slipsIn(files: readonly Bodies[]): Problem[] {
  return files.flatMap((file, index) => {
    const earlier = new Map(
      files
        .slice(0, index)
        .flatMap((each) => [...each])
        .reverse(),
    );
    return [...keysAsInstances(earlier, file), ...misspeltInstances(earlier, file), ...valuesAsInstances(file)];
  });
}

/**
 * `files` start with `kubernetes.yaml`. The last one that names an instance says whether the cluster has it. A null for
 * one that is `elsewhere` confirms its delete.
 */
export function combineFiles(
  files: readonly Bodies[],
  elsewhere: ReadonlyMap<string, unknown>,
  problems: Problem[],
): Written[] {
  return [...new Set(files.flatMap((file) => [...file.keys()]))].flatMap((instance) => {
    const all = files.flatMap((file) => file.get(instance) ?? []);
    // A name with nothing after it is more likely a file that was cut short than a wish to delete the instance.
    const leavesOut = (body: Node): boolean =>
      body !== files[0]?.get(instance) && body.kind === 'scalar' && body.value === null && body.source !== '';
    const bodies = all.filter((body) => !leavesOut(body));
    const last = all.at(-1);
    if (last && bodies.length === 0 && !elsewhere.has(instance)) {
      const message = `${instance} is not in kubernetes.yaml, so leaving it out has no effect`;
      problems.push(problemAt('warning', last, message, 'Check the name, or remove the line.'));
    }
    return last && leavesOut(last) ? [] : [{ instance, bodies }];
  });
}
