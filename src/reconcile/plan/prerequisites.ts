import type { Bundle } from '../../format/bundle.js';
import { hasPrimary } from '../../format/bundle.js';
import { conventionFor, conventionOf } from '../../format/convention.js';
import { ANNOTATION } from '../../format/label-keys.js';
import { serviceAccountName } from '../../format/names.js';
import { namespaceObjects } from '../../format/namespace.js';
import { refTo } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { refOf } from '../../wrappers/kinds.js';
import { updateAccount } from '../../wrappers/members/account.js';
import { withAppliedHash } from '../../wrappers/members/applied.js';
import { keyOperations, sameObject } from '../../wrappers/metadata.js';
import { asCreated } from '../../wrappers/owned-fields.js';
import type { Update } from '../../wrappers/update.js';
import { creation, NO_UPDATE, pick } from '../../wrappers/update.js';
import type { PlanContext } from './context.js';
import { inParts } from './parts.js';
import type { Change, Step } from './step.js';
import { isChange } from './step.js';

// Plans the Namespaces and ServiceAccounts that instances need. Instances share them, so they are created and never
// deleted.

/** What pods need around them, whether they are a workload's or a Job's. */
export type PodNeeds = Pick<Bundle, 'namespace' | 'needs'>;

export function missingFromNamespace(
  namespace: string,
  { target, snapshot, tree }: Pick<PlanContext, 'target' | 'snapshot'> & Partial<PlanContext>,
): Write[] {
  if (target.namespaces) return [];
  const ref = refTo('Namespace', undefined, namespace);
  const written = conventionFor(target).hasFreeNames && !snapshot.get(ref) ? tree?.namespace(namespace) : undefined;
  // A secret or the inventory may have had the bare namespace created a moment before.
  if (written) return [{ verb: 'apply', ref, body: withAppliedHash(written, ref, {}), uid: undefined, upsert: true }];
  return namespaceObjects(namespace, target)
    .filter((object) => !snapshot.get(refOf(object)))
    .map((body) => ({ verb: 'create', ref: refOf(body), body }));
}

/** Creates what is missing from the namespaces that these instances already run in. */
export function planNamespaces(steps: readonly Step[], context: PlanContext): Change[] {
  const running = steps.filter((step) => step.type === 'unchanged' || (isChange(step) && step.action !== 'create'));
  return [...new Set(running.flatMap(({ bundle }) => (hasPrimary(bundle) ? bundle.namespace : [])))].flatMap(
    (namespace): Change[] => {
      const prerequisites = missingFromNamespace(namespace, context);
      const about = { subject: 'cluster', id: `namespace/${namespace}` } as const;
      if (prerequisites.length === 0) return [];
      return [{ type: 'change', action: 'related', ...about, prerequisites, ...inParts(), restarts: 0 }];
    },
  );
}

export function updateServiceAccount(
  { needs }: PodNeeds,
  { snapshot, options }: Pick<PlanContext, 'snapshot'> & Partial<PlanContext>,
): Update {
  const wanted = needs.serviceAccount;
  if (!wanted) return NO_UPDATE;
  const ref = refOf(wanted);
  const live = snapshot.get(ref);
  if (!live) return creation(ref, asCreated(wanted));
  if (conventionOf(wanted).listsFields) return updateAccount(wanted, live, options?.adopt === true);
  const { annotations = {} } = wanted.metadata;
  const operations = keyOperations(['metadata', 'annotations'], live.annotations, annotations);
  if (operations.length === 0) return NO_UPDATE;
  return {
    writes: [{ verb: 'patch', ref, operations: [sameObject(live.uid), ...operations] }],
    edits: [
      {
        ref,
        before: { metadata: { annotations: pick(live.annotations, annotations) } },
        after: { metadata: { annotations } },
      },
    ],
  };
}

export function roleOf({ needs }: PodNeeds): string | undefined {
  return needs.serviceAccount?.metadata.annotations?.[ANNOTATION.roleArn];
}

/** Another IAM role that has the wanted ServiceAccount, and that an instance which we haven't seen may still use. */
export function rivalRole(
  pod: PodNeeds,
  { snapshot, allRendered }: Pick<PlanContext, 'snapshot' | 'allRendered'>,
): string | undefined {
  const account = pod.needs.serviceAccount;
  if (!account || allRendered) return undefined;
  const role = snapshot.get(refOf(account))?.annotations[ANNOTATION.roleArn];
  return role !== undefined && role !== roleOf(pod) && serviceAccountName(role) === account.metadata.name
    ? role
    : undefined;
}
