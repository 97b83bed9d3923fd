import { MANIFESTS } from '../../config/loaded.js';
import type { Bundle, KubeObject, Labels } from '../../format/bundle.js';
import { templateIn } from '../../format/bundle.js';
import { APPLIED_DATA, APPLIED_FIRST, CONFIG_DIGEST } from '../../format/label-keys.js';
import type { RenderedService } from '../../format/render.js';
import { bundlesIn } from '../../format/render.js';
import { groupKind } from '../../kube/resources.js';
import { jsonOf, stringsAt, unlessEmpty } from '../../values.js';
import { keepsPods } from '../../wrappers/kinds.js';
import { withPodAnnotation } from '../../wrappers/pod-template.js';
import { readAtStart } from '../../wrappers/references.js';
import { refToLive } from '../../wrappers/update.js';
import { contentOf, restartedFor, shortDigest } from '../revisions/content.js';
import type { PlanContext } from './context.js';
import { membersLike } from './family.js';
import { labelledMembers } from './members.js';

/** Gives another pod template to each workload that reads, only at its start, something in a ConfigMap that has changed. */
export function withConfigRestarts(service: RenderedService, context: PlanContext): RenderedService {
  const manifests = bundlesIn([service]).find(({ primary }) => !primary);
  const configMaps = manifests ? membersLike(manifests, (member) => groupKind(member) === 'ConfigMap', context) : [];
  // One that has left the manifests, or is in a file with errors, is still what the pods read.
  const onlyLive = labelledMembers(`${service.name}.${MANIFESTS}`, context).filter(
    (live) => !configMaps.some((each) => each.live === live),
  );
  const changed = [
    ...configMaps.map(({ ref, object }) => ({ ref, annotations: object.metadata.annotations ?? {} })),
    ...onlyLive.map((live) => ({ ref: refToLive(live), annotations: live.annotations })),
  ].filter(({ annotations }) => APPLIED_FIRST in annotations);
  if (changed.length === 0) return service;

  const causeOf = (workload: KubeObject, restartWith: readonly string[] = []): Labels | undefined => {
    const reads = keepsPods(workload)
      ? [...readAtStart(templateIn(workload)), ...restartWith.map((name) => ({ name, key: undefined }))]
      : [];
    const differing = reads.flatMap(({ name, key }) => {
      const { annotations = {} } =
        changed.find(({ ref }) => ref.name === name && ref.namespace === workload.metadata.namespace) ?? {};
      const [first = {}, now = {}] = [APPLIED_FIRST, APPLIED_DATA].map((note) =>
        stringsAt(jsonOf(annotations[note] ?? '')),
      );
      const keys = key === undefined ? Object.keys({ ...first, ...now }) : [key];
      return keys.flatMap((each) => (first[each] === now[each] ? [] : [[`${name}/${each}`, now[each] ?? '']]));
    });
    return unlessEmpty(Object.fromEntries(differing));
  };
  const restarted = (bundle: Bundle): Bundle => {
    if (!bundle.primary) {
      const members = bundle.members.map((member) => {
        const cause = causeOf(member);
        return cause ? withPodAnnotation(member, CONFIG_DIGEST, shortDigest(cause)) : member;
      });
      return { ...bundle, members };
    }
    const cause = causeOf(bundle.primary, bundle.restartWith);
    if (!cause) return bundle;
    const { primary, configSha } = restartedFor(contentOf(bundle), cause, CONFIG_DIGEST);
    return { ...bundle, primary, configSha };
  };
  return {
    ...service,
    instances: service.instances.map((each) =>
      each.status === 'ok' ? { ...each, bundle: restarted(each.bundle) } : each,
    ),
  };
}
