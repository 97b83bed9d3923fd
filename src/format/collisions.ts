import { isDeepStrictEqual } from 'node:util';
import { isFrozenConfig } from '../config/instance.js';
import { keyProblem } from '../config/key-problem.js';
import { nearest } from '../config/node.js';
import { describePlace, locate } from '../config/problem.js';
import type { Problem } from '../results.js';
import { groupBy, without } from '../values.js';
import type { KubeObject } from './bundle.js';
import { objectsOf } from './bundle.js';
import { ANNOTATION, isReservedKey } from './label-keys.js';
import type { RenderedInstance } from './render.js';

type Rendered = Extract<RenderedInstance, { status: 'ok' }>;

/** A contender is an instance together with one object that it wants. */
interface Contender {
  readonly instance: Rendered;
  readonly object: KubeObject;
  readonly place: Problem;
}

/** Finds the instances that want one name for two things, by id. Neither may have it, as a guess could be wrong. */
export function collisions(instances: readonly Rendered[]): Map<string, Problem> {
  const frozen = instances.filter(({ config }) => isFrozenConfig(config));
  return new Map(frozen.length > 0 ? [...sameNames(frozen), ...sameServiceAccounts(frozen)] : sameObjects(instances));
}

/** In edition 1, a workload and its members all have one name. */
function sameNames(instances: readonly Rendered[]): [string, Problem][] {
  const byName = groupBy(instances, ({ bundle }) => `${bundle.namespace}/${bundle.primary?.metadata.name}`);
  return [...byName].flatMap(([name, rivals]) => {
    if (rivals.length < 2) return [];
    const message = `${rivals.map(({ id }) => id).join(' and ')} would both be named ${name}`;
    return rivals.map(({ id, config }): [string, Problem] => [
      id,
      keyProblem('error', config, [], message, 'Rename one of them.'),
    ]);
  });
}

function sameServiceAccounts(instances: readonly Rendered[]): [string, Problem][] {
  const byAccount = groupBy(
    instances.filter(({ bundle }) => bundle.needs.serviceAccount),
    ({ bundle }) => `${bundle.namespace}/${bundle.needs.serviceAccount?.metadata.name}`,
  );
  return [...byAccount].flatMap(([name, users]) => {
    const roles = new Map(
      users.map(({ id, bundle }) => [bundle.needs.serviceAccount?.metadata.annotations?.[ANNOTATION.roleArn], id]),
    );
    if (roles.size < 2) return [];
    const message = `${Array.from(roles, ([role, id]) => `${role} (${id})`).join(' and ')} would share the ServiceAccount ${name}`;
    const fix = 'Use roles that differ in more than case and punctuation.';
    return users.map(({ id, config }): [string, Problem] => [
      id,
      keyProblem('error', config, ['iam_role'], message, fix),
    ]);
  });
}

export function objectKey({ apiVersion, kind, metadata }: KubeObject): string {
  return `${kind}.${apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0))} ${metadata.namespace ?? ''}/${metadata.name}`;
}

function sameObjects(instances: readonly Rendered[]): [string, Problem][] {
  const wanted = instances.flatMap((instance) => objectsOf(instance.bundle).map((object) => ({ instance, object })));
  return [...groupBy(wanted, ({ object }) => objectKey(object)).values()].flatMap((rivals) => {
    const [first] = rivals;
    if (!first || rivals.length < 2) return [];
    const { kind, metadata } = first.object;
    // Instances may share a ServiceAccount, as long as they agree on it.
    const isShared = ({ instance, object }: Omit<Contender, 'place'>): boolean =>
      object === instance.bundle.needs.serviceAccount &&
      isDeepStrictEqual(object.metadata.annotations, metadata.annotations) &&
      isDeepStrictEqual(writtenLabels(object), writtenLabels(first.object));
    if (rivals.every(isShared)) return [];
    const contenders = rivals.map((rival): Contender => ({ ...rival, place: placeOf(rival.instance, rival.object) }));
    const who = contenders.map(({ instance, place }) => `${instance.id} (${describePlace(place)})`).join(' and ');
    const message = `${who} both want ${kind} ${[metadata.namespace, metadata.name].filter(Boolean).join('/')}`;
    const fix =
      kind === 'ServiceAccount'
        ? 'Give it the same settings everywhere, or use service_account_name for all but one.'
        : 'Rename or remove one of them.';
    return contenders.map(({ instance, place }): [string, Problem] => [instance.id, { ...place, message, fix }]);
  });
}

function writtenLabels({ metadata: { labels = {} } }: KubeObject): object {
  return without(labels, ...Object.keys(labels).filter(isReservedKey));
}

const KEY_OF_KIND: Readonly<Record<string, string>> = {
  Service: 'expose',
  Ingress: 'expose',
  HTTPRoute: 'expose',
  ServiceAccount: 'service_account',
};

function placeOf({ config, bundle }: Rendered, object: KubeObject): Problem {
  const origin =
    bundle.origins?.[bundle.members.indexOf(object)] ??
    locate(nearest(config.source, [KEY_OF_KIND[object.kind] ?? 'name']));
  return { severity: 'error', ...origin, message: '', fix: '' };
}
