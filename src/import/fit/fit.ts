import { plainDataOf } from '../../config/node.js';
import type { KubeObject } from '../../format/bundle.js';
import { templateIn } from '../../format/bundle.js';
import type { Fields } from '../../values.js';
import { at, listAt, recordAt, unlessEmpty, without } from '../../values.js';
import { countValues, defined, joined, nested } from '../objects.js';
import { bareContainers, proposeContainerKeys, slotsOf } from './containers.js';
import { longVolumes } from './keys/mounts.js';
import { proposePlacement } from './keys/placement.js';
import type { Proposal } from './keys/proposal.js';
import { proposeClaims } from './keys/storage.js';
import { identityOfWorkload, proposeLastKeys, proposeWorkloadKeys } from './keys/workload.js';
import { mainContainerName } from './main-container.js';
import { firstDifference, isSame, meaningOf } from './meaning.js';
import { withMembers } from './members/members.js';
import type { Related } from './members/related.js';
import { remainderOf } from './remainder.js';
import type { Instance, InstanceContext } from './trial.js';
import { inheritedIn, isExact, namespaceIn, tryInstance } from './trial.js';
import { followingVersion } from './version-label.js';

// Finds the keys of one instance. Short keys are only proposed: each is rendered, and kept if it says nothing that the
// workload doesn't. Whatever they leave unsaid goes into `container`, `pod` and `workload`.

/** `related` has the objects that may become its members. A workload that no keys can say gives the reason. */
export function fitInstance(
  name: string,
  given: KubeObject,
  related: Related,
  context: InstanceContext,
): Instance | { readonly reason: string } {
  const workload = meaningOf(given);
  const bare = bareInstance(name, workload, mainContainerName(workload, related.services), context);
  const steps = [withShortKeys, withContainerRemainders, withPodRemainder];
  const pods = steps.reduce((instance, step) => step(instance, context), bare);
  const whole = withMembers(pods, related, context);
  const instance = withWorkloadRemainder(acceptEach(whole, proposeLastKeys(workload, whole.keys), context), context);
  if (isExact(instance, context)) return followingVersion(instance, related, context);
  const { workload: rendered, errors } = tryInstance(instance, context);
  return {
    reason: errors[0]?.message ?? `no key can say its ${firstDifference(rendered, instance.workload)?.join('.')}`,
  };
}

function adding(instance: Instance, keys: Fields): Instance {
  return { ...instance, keys: joined(instance.keys, keys) };
}

function bareInstance(
  name: string,
  workload: KubeObject,
  main: string | undefined,
  context: InstanceContext,
): Instance {
  const { namespace } = workload.metadata;
  const volumes = unlessEmpty(longVolumes(at(templateIn(workload), 'spec')));
  const keys = defined({
    ...identityOfWorkload(workload, { service: context.service, instance: name }),
    ...bareContainers(workload, slotsOf(workload, main), name),
    // An inherited namespace, which may have placeholders, is kept if it is the right one.
    namespace: namespace === namespaceIn(context) ? at(plainDataOf(inheritedIn(context)), 'namespace') : namespace,
    pod: volumes && { volumes },
  });
  return { name, keys, workload, main, members: [] };
}

function withShortKeys(bare: Instance, context: InstanceContext): Instance {
  const { workload, name } = bare;
  const pod = at(templateIn(workload), 'spec');
  const slots = slotsOf(workload, bare.main);
  const stored = withClaims(bare, slots[0]?.container, context);
  const claimed = listAt(stored.keys, 'persistent_volumes').map((claim) => at(claim, 'container_path'));
  const proposals = [
    ...proposeWorkloadKeys(workload),
    ...slots.flatMap((slot) => proposeContainerKeys(slot, pod, claimed)),
    ...proposePlacement(pod, name, at(workload, 'spec', 'selector')),
  ];
  return acceptEach(stored, proposals, context);
}

/** The claim templates are settled before any mount, since a mount of an unknown name would get a scratch folder. */
function withClaims(bare: Instance, main: unknown, context: InstanceContext): Instance {
  const volumeClaimTemplates = at(bare.workload, 'spec', 'volumeClaimTemplates');
  if (!volumeClaimTemplates) return bare;
  const short = acceptEach(bare, [proposeClaims(bare.workload, main)], context);
  if (short === bare) return adding(bare, { workload: { volumeClaimTemplates } });
  return { ...short, keys: without(short.keys, 'kind') };
}

/** Takes the first way of each proposal that adds no error, nothing to take back, and leaves less to say. */
function acceptEach(start: Instance, proposals: readonly Proposal[], context: InstanceContext): Instance {
  const measure = (instance: Instance): { instance: Instance; workload: unknown; faults: number[] } => {
    const { workload, errors } = tryInstance(instance, context);
    const { patch, undone } = remainderOf(workload, instance.workload);
    return { instance, workload, faults: [workload ? errors.length : Infinity, undone, countValues(patch)] };
  };
  let best = measure(start);
  for (const ways of proposals) {
    for (const keys of ways) {
      const tried = measure(adding(best.instance, keys));
      if (tried.faults.some((amount, index) => amount > (best.faults[index] ?? 0))) continue;
      const isIdle = tried.faults.every((amount, index) => amount === best.faults[index]);
      if (isIdle && isSame(tried.workload, best.workload)) continue;
      best = tried;
      break;
    }
  }
  return best.instance;
}

function withContainerRemainders(instance: Instance, context: InstanceContext): Instance {
  const pod = at(templateIn(tryInstance(instance, context).workload), 'spec');
  const rendered = [...listAt(pod, 'containers'), ...listAt(pod, 'initContainers')];
  return slotsOf(instance.workload, instance.main).reduce((soFar, { path, container }) => {
    const { patch } = remainderOf(
      rendered.find((other) => at(other, 'name') === container.name),
      container,
    );
    return adding(soFar, nested(path, { container: patch }));
  }, instance);
}

function withPodRemainder(instance: Instance, context: InstanceContext): Instance {
  const { patch } = remainderOf(templateIn(tryInstance(instance, context).workload), templateIn(instance.workload));
  return adding(instance, { pod: flattened(patch) });
}

function withWorkloadRemainder(instance: Instance, context: InstanceContext): Instance {
  const { patch } = remainderOf(tryInstance(instance, context).workload, instance.workload);
  return adding(instance, { workload: flattened(patch) });
}

/** The fields of `spec` may stand alone in `pod` and `workload`. */
function flattened(patch: unknown): Fields | undefined {
  return unlessEmpty(defined({ metadata: at(patch, 'metadata'), ...recordAt(patch, 'spec') }));
}
