import type { Target } from '../config/target.js';
import { openRoot, readRun } from '../config/tree.js';
import { UserError } from '../errors.js';
import type { TreeOptions } from '../options.js';

// The settings may limit a cluster to a few namespaces. Nothing else is then read or written, nor is a Namespace or a Node.

export class OutOfReach extends UserError {}

/** The error for `what`, which is in that namespace, if the settings rule the namespace out. */
export function outOfReach(
  target: Target | undefined,
  namespace: string | undefined,
  what?: string,
): UserError | undefined {
  if (!target?.namespaces || namespace === undefined || target.namespaces.includes(namespace)) return undefined;
  const subject = what ? `${what} is in the namespace ${namespace}, which` : `The namespace ${namespace}`;
  return new OutOfReach(
    `${subject} is not one of the namespaces of cluster ${target.cluster} (${target.namespaces.join(', ')})`,
    `Add it to clusters.${target.cluster}.namespaces in aldente.yaml.`,
  );
}

export function assertInReach(target: Target | undefined, namespace: string | undefined, what?: string): void {
  const error = outOfReach(target, namespace, what);
  if (error) throw error;
}

export function assertMayReadNodes(target: Target | undefined, what: string): void {
  if (!target?.namespaces) return;
  throw new UserError(
    `${what} needs to read Nodes, and cluster ${target.cluster} is limited to a few namespaces`,
    `Use settings without clusters.${target.cluster}.namespaces.`,
  );
}

/** For the commands that also work with no tree, or with a broken one. */
export function targetIfAny(options: TreeOptions): Target | undefined {
  try {
    return readRun(openRoot(options), { ...options, isLenient: true }).run;
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}
