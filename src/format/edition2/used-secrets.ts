import type { Edition2Config } from '../../config/edition2/service.js';
import type { Node } from '../../config/node.js';
import { isError } from '../../config/problem.js';
import type { Problem } from '../../results.js';
import type { SecretUse } from '../../secrets/file.js';
import { EMPTY_CLUSTER } from '../facts.js';
import { renderEdition2 } from './render.js';

/** The tree's secrets that an instance names. Errors are added to `errors`. */
export function secretsUsedBy(config: Edition2Config, errors: Problem[]): readonly SecretUse[] {
  if (!mentionsSecret(config.source)) return [];
  const problems: Problem[] = [];
  const rendering = renderEdition2(config, EMPTY_CLUSTER, problems);
  errors.push(...problems.filter(isError));
  return problems.some(isError) ? [] : (rendering?.secrets ?? []);
}

/** Most instances name no secret, and then need not be rendered to find that out. */
function mentionsSecret(node: Node): boolean {
  if (node.kind === 'scalar') return node.source.includes('SECRET(');
  if (node.kind === 'list') return node.items.some(mentionsSecret);
  return node.entries.has('secret_volumes') || [...node.entries.values()].some(({ value }) => mentionsSecret(value));
}
