import { MANIFESTS } from '../../config/instance.js';
import { UserError } from '../../errors.js';
import { hasClaimTemplates, templateIn } from '../../format/bundle.js';
import { objectKey } from '../../format/collisions.js';
import { groupKind } from '../../kube/resources.js';
import { at, listAt } from '../../values.js';
import { referenceKey, referencesOf } from '../../wrappers/references.js';
import type { Content } from './content.js';
import { type History, headOf, lastHealthyBefore, type Revision } from './history.js';
import type { ServiceRecord } from './record.js';

// Where a rollback by hand goes, and what it leaves.

export interface RollbackRequest {
  readonly to: number | undefined;
  includes(id: string): boolean;
  /** The selector is this instance's own id. */
  names(id: string): boolean;
}

export interface Route {
  readonly target: Revision;
  /** The instances that go back. */
  readonly instances: readonly string[];
  /** A sentence for each thing that stays as it is. */
  readonly left: readonly string[];
}

export function routeBack(record: ServiceRecord, request: RollbackRequest): Route {
  const { history } = record;
  const { service } = history;
  const head = headOf(history);
  if (!head)
    throw new UserError(record.warning ?? `No revision of ${service} is on record`, 'Revert the change in the tree.');
  const idOf = (name: string): string => `${service}.${name}`;
  const selected = Object.keys(head.instances).filter((name) => request.includes(idOf(name)));
  if (selected.length === 0)
    throw new UserError(
      `Revision ${head.revision} of ${service} has no such instance`,
      `It has ${Object.keys(head.instances).map(idOf).join(', ') || 'none'}.`,
    );
  const mayGo = selected.filter(
    (name) => request.names(idOf(name)) || !hasClaims(record.content(head.instances[name])),
  );
  const target = withManifestsOfItsPods(
    request.to === undefined ? defaultTarget(history, head, mayGo, selected) : numbered(history, request.to),
    record,
  );

  const left: string[] = [];
  const instances = selected.filter((name) => {
    const [id, now, then] = [idOf(name), head.instances[name], target.instances[name]];
    const content = record.content(then);
    if (!then) left.push(`${id} is newer than revision ${target.revision}, and stays as it is.`);
    else if (!content)
      left.push(
        `${id} stays as it is: its objects of revision ${target.revision} were too large to keep, or are damaged.`,
      );
    else if (!mayGo.includes(name) && now?.content !== then.content)
      left.push(`${id} has volume claims, so it goes back only when it is named.`);
    else if (!content.primary) left.push(...addedSince(content, record.content(now)));
    return content !== undefined && mayGo.includes(name);
  });
  for (const name of Object.keys(target.instances).filter(
    (each) => !(each in head.instances) && request.includes(idOf(each)),
  ))
    left.push(`${idOf(name)} has been deleted since, and is not made again.`);
  if (!instances.some((name) => head.instances[name]?.content !== target.instances[name]?.content))
    throw new UserError(
      [`Nothing of ${service} would go back to revision ${target.revision}.`, ...left].join(' '),
      describeKept(history),
    );
  return {
    target,
    instances,
    left: [...left, "Replicas, secrets' values and whatever a migration has changed stay as they are."],
  };
}

function hasClaims(content: Content | undefined): boolean {
  const volumes = listAt(templateIn(content?.primary), 'spec', 'volumes');
  return hasClaimTemplates(content?.primary) || volumes.some((volume) => at(volume, 'persistentVolumeClaim'));
}

function defaultTarget(
  history: History,
  head: Revision,
  mayGo: readonly string[],
  selected: readonly string[],
): Revision {
  const hasOtherManifests = ({ outcome, instances }: Revision): boolean =>
    outcome === 'healthy' &&
    selected.some((name) => instances[name] && instances[name].sha !== head.instances[name]?.sha);
  const hasPods = selected.some((name) => head.instances[name]?.image !== undefined);
  const target = hasPods
    ? (lastHealthyBefore(history, mayGo) ?? lastHealthyBefore(history, selected))
    : history.revisions.findLast(hasOtherManifests);
  if (target) return target;
  throw new UserError(
    `${history.service} has no earlier healthy revision with other pods`,
    `Choose one with --to, or revert the tree if an instance was added or renamed. ${describeKept(history)}`,
  );
}

export function numbered(history: History, number: number): Revision {
  const found = history.revisions.find(({ revision }) => revision === number);
  if (found) return found;
  throw new UserError(`Revision ${number} of ${history.service} is not kept`, describeKept(history));
}

function describeKept({ revisions }: History): string {
  return `These are kept: ${revisions.map(({ revision, outcome }) => `${revision} (${outcome})`).join(', ') || 'none'}.`;
}

function addedSince(then: Content, now: Content | undefined): string[] {
  const had = new Set(then.members.map(objectKey));
  const added = now?.members.filter((member) => !had.has(objectKey(member))) ?? [];
  return added.map(({ kind, metadata }) => `The manifest ${kind} ${metadata.name} is newer, and stays.`);
}

/** Manifests can go out a revision before the pods do. Those pods go back with the manifests that have what they name. */
function withManifestsOfItsPods(target: Revision, record: ServiceRecord): Revision {
  const named = Object.values(target.instances).flatMap((version) => {
    const content = record.content(version);
    if (!content?.primary) return [];
    return referencesOf(templateIn(content.primary)).map((reference) => referenceKey(reference, content.namespace));
  });
  const provided = ({ instances }: Revision): number =>
    record
      .content(instances[MANIFESTS])
      ?.members.filter((member) =>
        named.includes(`${groupKind(member)}/${member.metadata.namespace}/${member.metadata.name}`),
      ).length ?? 0;
  const best = record.history.revisions
    .filter(({ revision }) => revision < target.revision)
    .reduceRight((found, earlier) => (provided(earlier) > provided(found) ? earlier : found), target);
  const manifests = best.instances[MANIFESTS];
  return manifests ? { ...target, instances: { ...target.instances, [MANIFESTS]: manifests } } : target;
}
