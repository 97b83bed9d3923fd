import { conventionOf } from '../../format/convention.js';
import { STOPPED } from '../../format/label-keys.js';
import type { RenderedService } from '../../format/render.js';
import { unlessEmpty, without } from '../../values.js';
import { keepsPods } from '../../wrappers/kinds.js';
import { withSpec } from '../../wrappers/update.js';
import type { Content } from '../revisions/content.js';
import type { ServiceContext } from './context.js';

// What `aldente scale` makes of an instance. It comes after rendering, so it is the same in every config format.

export function withScales(service: RenderedService, { scaleOf }: Pick<ServiceContext, 'scaleOf'>): RenderedService {
  const instances = service.instances.map((each) => {
    const replicas = scaleOf(each.id);
    if (replicas === undefined || each.status !== 'ok' || !each.bundle.primary || !keepsPods(each.bundle.primary))
      return each;
    const rollout = { ...each.bundle.rollout, replicas: { min: replicas, max: replicas }, keepsReplicas: false };
    return { ...each, bundle: { ...scaledTo(replicas, each.bundle), rollout } };
  });
  return instances.every((each, index) => each === service.instances[index]) ? service : { ...service, instances };
}

/** An HPA is kept, with both bounds at that number. At 0 it goes, as in a stop. */
export function scaledTo<T extends Pick<Content, 'primary' | 'members'>>(replicas: number, content: T): T {
  const { primary, members } = content;
  if (!primary) return content;
  const { metadata } = primary;
  const annotations = unlessEmpty({
    ...without(metadata.annotations ?? {}, STOPPED),
    ...(replicas === 0 && conventionOf(primary).marksStops && { [STOPPED]: 'true' }),
  });
  return {
    ...content,
    primary: withSpec({ ...primary, metadata: { ...metadata, annotations } }, { replicas }),
    members: members.flatMap((member) => {
      if (member.kind !== 'HorizontalPodAutoscaler') return member;
      return replicas === 0 ? [] : withSpec(member, { minReplicas: replicas, maxReplicas: replicas });
    }),
  };
}
