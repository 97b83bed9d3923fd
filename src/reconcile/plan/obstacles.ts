import type { Target } from '../../config/target.js';
import { differences } from '../../diff/compare.js';
import { LABEL_SELECTOR } from '../../diff/shape.js';
import type { PrimaryBundle } from '../../format/bundle.js';
import { conventionFor, whyOtherSettings } from '../../format/convention.js';
import { otherTreeOf } from '../../format/identity.js';
import type { ObjectRef } from '../../kube/resources.js';
import { describeRef } from '../../kube/resources.js';
import { describeOutside, isInScope } from '../../kube/scope.js';
import { at, listAt, stringsAt } from '../../values.js';
import type { Application } from '../../wrappers/application.js';
import { refOf } from '../../wrappers/kinds.js';
import { specOf } from '../../wrappers/update.js';
import { WorkloadWrapper } from '../../wrappers/workload.js';
import type { PlanContext } from './context.js';
import { itemOf } from './evidence.js';
import { ownershipOf } from './ownership.js';
import { rivalRole, roleOf, updateServiceAccount } from './prerequisites.js';
import type { Wait } from './waits.js';

// Reasons to leave an instance alone. Each says what ends it.

export function workloadObstacle(
  bundle: PrimaryBundle,
  copies: readonly WorkloadWrapper[],
  context: PlanContext,
): Wait | undefined {
  const existing = context.snapshot.workload(refOf(bundle.primary));
  const { hasFreeNames } = conventionFor(context.target);
  const taken = existing && hasFreeNames ? whyNotAdoptable(existing, bundle, context) : undefined;
  if (taken) return taken;
  const stranger = hasFreeNames ? undefined : existing?.whyNotOf(bundle.id, context.target);
  if (stranger) {
    const fix = 'Rename the instance, give it another namespace, or delete that object.';
    return { cause: 'stranger', reason: `${existing} ${stranger}. ${fix}` };
  }

  const otherProfile = whyOtherProfile(copies, context);
  if (otherProfile) return { cause: 'other-profile', reason: otherProfile };

  const account = bundle.needs.serviceAccount && context.snapshot.get(refOf(bundle.needs.serviceAccount));
  const otherTree = account && otherTreeOf(account, context.target);
  if (otherTree && updateServiceAccount(bundle, context).writes.length > 0) {
    return {
      cause: 'stranger',
      reason: `${describeRef(account)} belongs to the tree ${otherTree}, and has other annotations. Use another name.`,
    };
  }

  const role = rivalRole(bundle, context);
  if (role === undefined) return undefined;
  const both = `IAM roles ${role} and ${roleOf(bundle)} want one ServiceAccount, and the first has it`;
  const fix = 'Rename a role. If the first is no longer used, a full pass with no failures replaces it.';
  return { cause: 'stranger', reason: `${both}. ${fix}` };
}

export function whyOtherProfile(copies: readonly Application[], { target, options }: PlanContext): string | undefined {
  return (
    copies
      .filter(({ isManaged }) => isManaged)
      // The sha of a custom resource is the same under both profiles.
      .map((copy) =>
        whyOtherSettings(
          String(copy),
          copy.live.labels,
          target,
          options.switchProfile || !(copy instanceof WorkloadWrapper),
        ),
      )
      .find(Boolean)
  );
}

function whyNotAdoptable(
  existing: WorkloadWrapper,
  { id, primary }: PrimaryBundle,
  context: PlanContext,
): Wait | undefined {
  const ownership = ownershipOf(existing.live, id, context);
  if (ownership.type === 'stranger' && !ownership.isAdoptable) return { cause: 'stranger', reason: ownership.reason };
  // With a stranger's selector, the message can say all that it takes to adopt it.
  const selector = at(
    existing.live.isMetadataOnly ? itemOf(existing.live, context) : existing.live,
    'spec',
    'selector',
  );
  const isSame =
    existing.isTerminating ||
    (existing.live.isMetadataOnly && selector === undefined) ||
    differences(LABEL_SELECTOR, selector, specOf(primary).selector).length === 0;
  const advice = isSame
    ? []
    : [
        `${existing} has another selector, and a selector can't be changed. Add this line to ${id}:`,
        `  selector: ${selectorLine(selector)}`,
      ];
  const lines = [...(ownership.type === 'stranger' ? [ownership.reason] : []), ...advice];
  return lines.length > 0
    ? { cause: ownership.type === 'stranger' ? 'stranger' : 'immutable', reason: lines.join('\n') }
    : undefined;
}

export function selectorLine(selector: unknown): string {
  if (listAt(selector, 'matchExpressions').length > 0) return JSON.stringify(selector);
  const quoted = (text: string): string =>
    /^[A-Za-z][\w./-]*$/.test(text) && !/^null$/i.test(text) ? text : JSON.stringify(text);
  return `{${Object.entries(stringsAt(selector, 'matchLabels'))
    .map(([key, value]) => `${quoted(key)}: ${quoted(value)}`)
    .join(', ')}}`;
}

/** Blocks a step that wants an object outside the namespaces that the settings give for the cluster. */
export function outsideNamespaces(refs: readonly ObjectRef[], target: Target): Wait | undefined {
  const outside = refs.find((ref) => !isInScope(target, ref));
  return outside && { cause: 'outside-namespaces', reason: describeOutside(target, outside) };
}
