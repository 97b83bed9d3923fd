// Differences between objects, in the words that a reviewer would use.

import { type Difference, differences, type Segment } from '../../diff/compare.js';
import { mainContainerIn } from '../../format/bundle.js';
import { ALDENTE_LABEL, DOCKER_IMAGE, PAASTA_LABEL } from '../../format/label-keys.js';
import { sanitizeName } from '../../format/names.js';
import type { FieldChange } from '../../results.js';
import { at, isRecord, listAt, textAt } from '../../values.js';
import { shapeOf, shortKind } from '../../wrappers/kinds.js';
import type { Edit } from '../../wrappers/update.js';

const NOUNS = new Map([
  ['annotations', 'annotation'],
  ['containers', 'container'],
  ['env', 'env'],
  ['files', 'file'],
  ['initContainers', 'init container'],
  ['labels', 'label'],
  ['nodeSelector', 'node selector'],
  ['ports', 'port'],
  ['volumeClaimTemplates', 'volume claim'],
  ['volumeMounts', 'mount'],
  ['volumes', 'volume'],
]);
const UNSPOKEN = new Set(['spec', 'metadata', 'template', 'resources']);
/** Fields that only repeat another one, and the field that they repeat. */
const ECHOES: readonly (readonly [RegExp, RegExp])[] = [
  [new RegExp(`^env (${DOCKER_IMAGE}|PAASTA_GIT_SHA)$|label ${PAASTA_LABEL.gitSha}$`), /^image$/],
  [/^env PAASTA_RESOURCE_/, /^requests\./],
  [/^env PAASTA_PORT$/, /^port /],
  [/^env PAASTA_(IMAGE_VERSION|DEPLOY_GROUP)$/, /label paasta.yelp.com\/(image_version|deploy_group)$/],
];
const NOISE = new RegExp(
  `label (${PAASTA_LABEL.configSha}|yelp\\.com/paasta_\\w+)$|(label|annotation) aldente\\.dev/(config-sha|applied-\\w+|fields|restart-digest|stopped|main-container|mounts-token)$`,
);

export function changesIn({ ref, before, after }: Edit, instance: string, isPrimary: boolean): FieldChange[] {
  const { kind } = ref.type;
  if (before !== undefined && after !== undefined)
    return fieldChanges(kind, differences(shapeOf(ref.type), before, after), instance, isPrimary);
  const whole = {
    kind,
    field: '',
    before: before === undefined ? null : ref.name,
    after: after === undefined ? null : ref.name,
  };
  const container = isPrimary ? mainContainerIn(after) : undefined;
  const essentials = Object.entries({
    image: at(container, 'image'),
    replicas: container && at(after, 'spec', 'replicas'),
    ...(at(after, 'metadata', 'labels', ALDENTE_LABEL.service) !== undefined &&
      essentialsOf(after, container, isPrimary)),
  })
    .filter(([, value]) => value !== undefined)
    .map(([field, value]) => ({ kind, field, before: null, after: String(value) }));
  return [whole, ...essentials];
}

export function fieldChanges(
  kind: string,
  found: readonly Difference[],
  instance: string,
  isPrimary: boolean,
): FieldChange[] {
  // A primary's fields need no prefix. The diff names the object only for its members.
  const object = isPrimary || found[0]?.path[0] === 'files' ? undefined : shortKind(kind);
  const all = found.map(({ path, before, after }): FieldChange => {
    const inPod = path[1] === 'jobTemplate' && path[3] === 'template' ? path.slice(2) : path;
    const field = fieldName(inPod, [sanitizeName(instance), instance.toLowerCase().replaceAll('_', '-')]);
    return { kind, field: object ? `${object} ${field}` : field, before: show(before, path), after: show(after, path) };
  });
  const has = (test: (change: FieldChange) => boolean): boolean => all.some(test);
  return all.filter(
    ({ field, before, after }) =>
      !NOISE.test(field) &&
      !ECHOES.some(([echo, source]) => echo.test(field) && has((other) => source.test(other.field))) &&
      !has((other) => `pod ${other.field}` === field && other.before === before && other.after === after),
  );
}

export function describeChange({ field, before, after }: FieldChange): string {
  if (before?.includes('\n') || after?.includes('\n'))
    return `${field}: ${before === null ? 'added' : after === null ? 'removed' : 'changed'}`;
  if (before === null) return `${field}: added ${after}`;
  return after === null ? `${field}: removed (was ${before})` : `${field}: ${before} → ${after}`;
}

export function describeDifferences(found: readonly Difference[]): string {
  return found
    .map(({ path, before, after }) => {
      const field = path.map((segment) => (typeof segment === 'string' ? `.${segment}` : `[${segment.item}]`)).join('');
      return describeChange({
        kind: '',
        field: field.slice(1).replace(/(?<=\])\.spec(\.resources\.requests)?/, ''),
        before: show(before, path),
        after: show(after, path),
      });
    })
    .join('; ');
}

function fieldName(path: readonly Segment[], mainContainer: readonly unknown[]): string {
  const words: string[] = path[1] === 'template' && path[2] === 'metadata' ? ['pod '] : [];
  for (let index = 0; index < path.length; index++) {
    const [segment, next] = [path[index], path[index + 1]];
    if (typeof segment !== 'string') {
      words.push(`${words.pop()?.replace(/\.$/, '') ?? ''}[${segment?.item}].`);
      continue;
    }
    const noun = NOUNS.get(segment);
    if (noun === undefined) {
      const isEnvValue = path[index - 2] === 'env' && segment === 'value';
      if (!isEnvValue && !(UNSPOKEN.has(segment) && next !== undefined)) words.push(`${segment}.`);
    } else if (next === undefined) words.push(`${noun} order`);
    else {
      const name = typeof next === 'string' ? next : next.item;
      const implied = segment === 'containers' && mainContainer.includes(name) && index + 2 < path.length;
      if (!implied) words.push(typeof name === 'number' ? '' : `${noun} ${name} `);
      index++;
    }
  }
  return words.join('').replace(/[. ]$/, '');
}

function show(value: unknown, path: readonly Segment[]): string | null {
  if (value === undefined) return null;
  const secret = at(value, 'valueFrom', 'secretKeyRef', 'key') ?? at(value, 'secretKeyRef', 'key');
  if (secret !== undefined) return `secret ${String(secret)}`;
  if (path.at(-2) === 'env' && at(value, 'valueFrom') === undefined) return show(at(value, 'value') ?? '', []);
  if (typeof value === 'string')
    return value === '' || (value !== value.trim() && !value.includes('\n')) ? JSON.stringify(value) : value;
  const last = path.at(-1);
  if (!isRecord(value) || typeof last !== 'object') return JSON.stringify(value);
  if (path.at(-2) === 'containers') return String(value.image);
  const details = Object.entries(value).filter(([key]) => key !== last.key);
  return details.length > 0 ? JSON.stringify(Object.fromEntries(details)) : String(last.item);
}

/** What a reviewer wants to know of an object that edition 2 creates: where it goes, its size and its ports. */
function essentialsOf(object: unknown, container: unknown, isPrimary: boolean): Record<string, string | undefined> {
  const listed = (items: readonly unknown[]): string | undefined =>
    items.filter((item) => item !== undefined).join(', ') || undefined;
  const amount = (resource: string): string | undefined => textAt(container, 'resources', 'requests', resource);
  const withProtocol = (port: unknown, number: unknown): string =>
    `${number}${at(port, 'protocol') ? `/${textAt(port, 'protocol')?.toLowerCase()}` : ''}`;
  const name = textAt(object, 'metadata', 'name');
  if (isPrimary) {
    return {
      namespace: textAt(object, 'metadata', 'namespace'),
      schedule: textAt(object, 'spec', 'schedule'),
      size: container
        ? (listed([amount('cpu')?.concat(' CPU'), amount('memory')?.concat(' of memory')]) ?? 'no requests')
        : undefined,
      ports: listed(
        listAt(container, 'ports').map((port) =>
          [at(port, 'name'), withProtocol(port, at(port, 'containerPort'))].filter(Boolean).join(' '),
        ),
      ),
    };
  }
  const ports = at(object, 'kind') === 'Service' ? listAt(object, 'spec', 'ports') : [];
  return {
    [`Service ${name}`]: listed(
      ports.map((port) => `${withProtocol(port, at(port, 'port'))} → ${at(port, 'targetPort') ?? at(port, 'port')}`),
    ),
    host: listed([
      ...listAt(object, 'spec', 'rules').map((rule) => at(rule, 'host')),
      ...listAt(object, 'spec', 'hostnames'),
    ]),
  };
}
