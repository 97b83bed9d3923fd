import type { Bundle } from '../../format/bundle.js';
import { useWithId } from '../../secrets/file.js';
import { without } from '../../values.js';
import { mainImageOf } from '../../wrappers/pod-template.js';
import type { Content } from './content.js';
import { bundleFrom, contentOf, isSameImage, restartedFor, shortDigest, tagIn, withScalingOf } from './content.js';
import type { Pin } from './history.js';
import { begin, DEFAULT_ROLLOUT_TIMEOUT_MS, end, type History, headOf, type Revision } from './history.js';
import type { ServiceRecord } from './record.js';
import type { Situation } from './situation.js';

// Going back: an instance is pinned to an earlier version, and the one planner is given that in place of the tree's.

export interface WayBack {
  /** The revision that each instance goes back to. */
  readonly targets: ReadonlyMap<string, Revision>;
  readonly by: string;
  readonly reason: string;
  /** The instances whose rollout failed. There are none if a person has asked. */
  readonly failed: readonly string[];
}

/** Begins the revision of a rollback. */
export function goBack(
  history: History,
  record: ServiceRecord,
  { targets, by, reason, failed }: WayBack,
  { now, signatureOf, bundles }: Pick<Situation, 'now' | 'signatureOf' | 'bundles'>,
): History {
  const head = headOf(history);
  const target = [...targets.values()].toSorted((left, right) => left.revision - right.revision).at(-1);
  if (!head || !target) return history;
  const isByHand = failed.length === 0;
  const moves = [...targets].flatMap(([name, { revision, instances }]) => {
    const [from, to] = [head.instances[name], instances[name]];
    return from && to ? [{ name, revision, from, to }] : [];
  });
  const withOtherImage = moves.filter(({ from, to }) => !isSameImage(from.image, to.image)).map(({ name }) => name);
  const [pins, rollouts, instances] = [{ ...history.pins }, { ...history.rollouts }, { ...head.instances }];
  const ofService = [history.files ?? '', filesDigest(bundles)];

  for (const { name, revision, from, to } of moves) {
    // A second rollback still rejects what the tree has, unless it goes forward to just that.
    const earlier = history.pins[name]?.rejected;
    const images = [...(earlier?.images ?? []), from.image ?? ''].filter(
      (image) => image && !isSameImage(image, to.image),
    );
    const leaders = isByHand
      ? withOtherImage.includes(name)
        ? []
        : withOtherImage
      : failed.includes(name)
        ? []
        : failed;
    const secrets = record.content(to)?.needs.secrets ?? [];
    pins[name] = {
      version: to,
      revision,
      isByHand,
      by,
      reason,
      rejected: {
        sha: earlier?.sha ?? from.sha,
        images: [...new Set(images)],
        files: isByHand
          ? [...new Set([...(earlier?.files ?? []), ...ofService])]
          : [record.content(from)?.ownConfig ?? ''],
      },
      leaders: [...leaders],
      signatures: Object.fromEntries(
        secrets.flatMap((id) => [signatureOf(id)].flatMap((signature) => (signature ? [[id, signature]] : []))),
      ),
    };
    instances[name] = to;
    if (rollouts[name]?.objects) delete rollouts[name];
    if (from.sha !== to.sha && hasRollout(record.content(to))) {
      const { timeoutMs = DEFAULT_ROLLOUT_TIMEOUT_MS, keepsCanary } = history.rollouts[name] ?? {};
      rollouts[name] = { since: new Date(now).toISOString(), timeoutMs, rollsBack: false, keepsCanary };
    }
  }

  const changes = moves
    .filter(({ from, to }) => from.content !== to.content)
    .map(({ name, from, to }) => ({
      id: `${history.service}.${name}`,
      action: 'rollback',
      fields: withOtherImage.includes(name) ? [`image: ${from.image} → ${to.image}`] : [],
    }));
  const rollback = { from: head.revision, to: target.revision };
  const ended = end(history, 'rolled-back', now, reason);
  return {
    ...begin(ended, { kind: 'rollback', by, reason, commit: target.commit, rollback, changes, instances }, now),
    pins,
    rollouts,
  };
}

/** A CronJob and manifests start no pods when they are written. */
export function hasRollout(content: Content | undefined): boolean {
  return content?.primary !== undefined && content.primary.kind !== 'CronJob';
}

/** Scaling and the values of secrets are left out, since they go out while a rollback holds. */
export function filesDigest(bundles: Situation['bundles']): string {
  return shortDigest(Object.fromEntries(Array.from(bundles, ([name, bundle]) => [name, contentOf(bundle).ownConfig])));
}

/** Whether the tree has moved on from what was rejected. The pin stays until that has gone out. */
export function isOver(name: string, pins: History['pins'], { bundles }: Pick<Situation, 'bundles'>): boolean {
  const [pin, bundle] = [pins[name], bundles.get(name)];
  if (!pin) return true;
  if (!bundle) return false;
  const { sha, images, files } = pin.rejected;
  const hasRejectedImage = images.some((image) => bundle.primary && isSameImage(image, mainImageOf(bundle.primary)));
  if (images.length > 0 && !hasRejectedImage) return true;
  const others = without(pins, name);
  // A leader that has left the tree may stay until these objects have gone forward, so the others decide.
  const leaders = pin.leaders.some((leader) => bundles.has(leader))
    ? pin.leaders.filter((leader) => bundles.has(leader))
    : pin.leaders;
  if (leaders.length > 0) return leaders.every((leader) => isOver(leader, others, { bundles }));
  if (pin.isByHand) return images.length === 0 && !files.includes(filesDigest(bundles));
  // The cause of a failure may be mended in the instance's own config, or in a default if the image was not new.
  return bundle.configSha !== sha && (images.length === 0 || !files.includes(bundle.ownConfig()));
}

/** The bundle of a pinned instance: its earlier content, with today's replicas and secrets. */
export function restored(
  id: string,
  pin: Pin,
  earlier: Content,
  today: Pick<Bundle, 'rollout'> & Content,
  { signatureOf }: Pick<Situation, 'signatureOf'>,
): Bundle {
  const rotated = today.needs.secrets
    .filter((secret) => !useWithId(secret).form)
    .flatMap((secret) => {
      const [then, now] = [pin.signatures[secret], signatureOf(secret)];
      return then && now && then !== now ? now : [];
    });
  const scaled = withScalingOf(today, earlier);
  const content = rotated.length > 0 ? restartedFor(scaled, rotated) : scaled;
  return {
    ...bundleFrom(id, content, { ...today.rollout, onFailure: 'stay' }),
  };
}

/** Such as `from 1.6.0 to 1.5.0 (revision 12)`. */
export function describeWayBack({ version, revision, rejected }: Pin): string {
  const image = rejected.images.at(-1);
  return image ? `from ${tagIn({ image })} to ${tagIn(version)} (revision ${revision})` : `to revision ${revision}`;
}

/** Why the instance went back: its own failure, or those of the siblings that took it along. */
export function causeOf({ reason }: Pin, id: string): string {
  const own = reason.split('\n').find((line) => line.startsWith(`${id}: `));
  return own?.slice(id.length + 2) ?? reason;
}
