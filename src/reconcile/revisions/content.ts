import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import stableStringify from 'fast-json-stable-stringify';
import * as z from 'zod';
import { instanceOf, serviceOf } from '../../config/selector.js';
import type { Bundle, KubeObject } from '../../format/bundle.js';
import { templateIn } from '../../format/bundle.js';
import { parseImage } from '../../format/image.js';
import { RESTART_DIGEST, STOPPED } from '../../format/label-keys.js';
import { keyOf } from '../../kube/resources.js';
import { recordAt, unlessEmpty, without } from '../../values.js';
import { refOf, rowOf } from '../../wrappers/kinds.js';
import { mainImageOf, withPodAnnotation } from '../../wrappers/pod-template.js';
import { specOf } from '../../wrappers/update.js';
import type { Version } from './history.js';

// The objects of one instance as a revision keeps them: enough to deploy it again with no tree. A bundle only names
// secrets, so there is no value here.

const labels = z.record(z.string(), z.string()).optional();
const StoredObject = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string(), namespace: z.string().optional(), labels, annotations: labels }),
});

const StoredContent = z.object({
  namespace: z.string(),
  primary: StoredObject.refine((object) => rowOf(object)?.wrap !== undefined).optional(),
  members: z.array(StoredObject),
  needs: z.object({ serviceAccount: StoredObject.optional(), secrets: z.array(z.string()) }),
  configSha: z.string(),
  ownConfig: z.string(),
  stopsFirst: z.boolean(),
});

export interface Content extends Pick<Bundle, 'namespace' | 'members' | 'needs' | 'configSha'> {
  readonly ownConfig: string;
  readonly primary?: KubeObject | undefined;
  readonly stopsFirst: boolean;
}

export function parseContent(stored: unknown): Content | undefined {
  return StoredContent.safeParse(stored).data;
}

/** A deploy asks for the same content and version several times, and the digest is the costly part. */
const contents = new WeakMap<Bundle, Content>();
const versions = new WeakMap<Content, Version>();

export function contentOf(bundle: Bundle): Content {
  const { namespace, primary, members, needs, configSha, rollout } = bundle;
  const content = contents.get(bundle) ?? {
    namespace,
    primary,
    members,
    needs,
    configSha,
    ownConfig: bundle.ownConfig(),
    stopsFirst: rollout.stopsFirst,
  };
  contents.set(bundle, content);
  return content;
}

export function bundleFrom(id: string, { stopsFirst, ...content }: Content, rollout: Bundle['rollout']): Bundle {
  return {
    ...content,
    id,
    service: serviceOf(id),
    instance: instanceOf(id),
    primary: content.primary,
    ownConfig: () => content.ownConfig,
    rollout: { ...rollout, stopsFirst },
  };
}

export function shortDigest(value: unknown): string {
  return hash('sha256', stableStringify(value)).slice(0, 16);
}

export function versionOf(content: Content): Version {
  const version = versions.get(content) ?? digestOf(content);
  versions.set(content, version);
  return version;
}

function digestOf({ primary, members, needs, configSha }: Content): Version {
  // The config sha stands for the template, which under PaaSTA's rules differs with every commit to the tree.
  const workload = primary && { ...primary, spec: without(specOf(primary), 'template') };
  const image = primary && mainImageOf(primary);
  return { content: shortDigest([workload, members, needs, configSha]), sha: configSha, image };
}

/** The registry is left out, since webhooks point images at mirrors. */
export function isSameImage(left: string | undefined, right: string | undefined): boolean {
  return isDeepStrictEqual(parseImage(left ?? ''), parseImage(right ?? ''));
}

/** How messages name a version: by its tag, or by the start of its digest. */
export function tagIn({ image = '' }: Pick<Version, 'image'>): string {
  const { tag, digest } = parseImage(image);
  return tag ?? digest?.slice(0, 19) ?? 'latest';
}

const isScaling = (member: KubeObject): boolean => rowOf(member)?.patcher?.isAboutScaling === true;

/** Earlier content with today's replicas, HPA and PDB. */
export function withScalingOf(today: Content, earlier: Content): Content {
  const [now, then] = [today.primary, earlier.primary];
  if (!now || !then) return earlier;
  const annotations = {
    ...without(then.metadata.annotations ?? {}, STOPPED),
    ...(STOPPED in (now.metadata.annotations ?? {}) && { [STOPPED]: now.metadata.annotations?.[STOPPED] ?? '' }),
  };
  const { replicas, suspend } = specOf(now);
  const primary = {
    ...then,
    metadata: { ...then.metadata, annotations: unlessEmpty(annotations) },
    spec: now.kind === then.kind ? { ...specOf(then), replicas, suspend } : specOf(then),
  };
  // Today's HPA and PDB would be for another workload.
  if (keyOf(refOf(now)) !== keyOf(refOf(then))) return { ...earlier, primary };
  const members = [...today.members.filter(isScaling), ...earlier.members.filter((member) => !isScaling(member))];
  return { ...earlier, primary, members };
}

/** The same content with a template that restarts the pods. Its sha keeps its length, which tells who made it. */
export function restartedFor(content: Content, cause: unknown, annotation = RESTART_DIGEST): Content {
  const { primary, configSha: before } = content;
  if (!primary) return content;
  const digest = shortDigest([before, cause]);
  const configSha = `config${digest}`.slice(0, before.length);
  const stamped = withPodAnnotation(primary, annotation, digest);
  const template = recordAt(templateIn(stamped));
  for (const found of [recordAt(stamped, 'metadata', 'labels'), recordAt(template, 'metadata', 'labels')])
    for (const key in found) if (found[key] === before) found[key] = configSha;
  return { ...content, primary: stamped, configSha };
}
