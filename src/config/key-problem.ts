import type { Problem } from '../results.js';
import { describePath, type MappingNode, nearest, type Path } from './node.js';
import { ConfigError, problemAt } from './problem.js';

/** A problem with the instance's key at `path`, located where that key was written. */
export function keyProblem(
  severity: Problem['severity'],
  { source }: { readonly source: MappingNode },
  path: Path,
  message: string,
  fix: string,
): Problem {
  const key = describePath(path);
  const problem = problemAt(severity, nearest(source, path), key ? `${key}: ${message}` : message, fix);
  return key ? { ...problem, key } : problem;
}

export function keyError(
  owner: { readonly source: MappingNode },
  path: Path,
  message: string,
  fix: string,
): ConfigError {
  return new ConfigError([keyProblem('error', owner, path, message, fix)]);
}
