// Arranges a report for reading: whatever several instances have in common is said once.

import { MANIFESTS } from '../../config/instance.js';
import { instanceOf } from '../../config/selector.js';
import { ALDENTE_LABEL, APP_LABEL, isReservedKey } from '../../format/label-keys.js';
import { describeChange } from '../../reconcile/report/changes.js';
import { doesRestart } from '../../reconcile/report/report.js';
import type { ClusterReport, StepReport } from '../../results.js';
import { ACTIONS, type Action, type FieldChange, type InstanceReport, type Report } from '../../results.js';
import { count, groupBy } from '../../values.js';
import { shortKind } from '../../wrappers/kinds.js';
import { changedLines } from './lines.js';

/** A line that this many instances share is lifted out, even where they differ in other lines. */
const COMMON = 4;
/** Of other kinds we can't say what restarts. */
const WORKLOADS = /^(Deployment|StatefulSet)$/;
const LONGEST_VALUE = 300;
const OBJECTS_SHOWN = 8;

export interface Block {
  readonly action: Action;
  readonly title: string;
  readonly ids: readonly string[];
  /** What the ids stand for, if they are not instances. */
  readonly noun?: string;
  readonly effect: string | undefined;
  readonly reason: string | undefined;
  readonly lines: readonly string[];
}

/** JSON has one word, `related`, for every change that leaves pods alone. A reader gets what it does. */
export function actionName(action: Action, instance?: InstanceReport): string {
  if (action !== 'related') return action.replace('-', ' ');
  return instance && isRotation(instance) ? 'rotate' : 'update';
}

function isRotation({ object, changes }: InstanceReport): boolean {
  return object?.kind === 'Secret' && changes.some(({ field, before }) => field === 'signature' && before !== null);
}

function shorten(value: string | null, other: string | null): string | null {
  if (value === null || value.length <= LONGEST_VALUE) return value;
  // What differs must stay in view.
  let same = 0;
  while (same < value.length && value[same] === other?.[same]) same++;
  const start = Math.max(0, same - LONGEST_VALUE / 3);
  const end = start + LONGEST_VALUE;
  return `${start > 0 ? '…' : ''}${value.slice(start, end)}${end < value.length ? '…' : ''}`;
}

const WAITS: Readonly<Record<string, string>> = {
  'new-pods': 'once the new pods are ready',
  successor: 'once the new pods are ready',
  'old-pods': 'once the old pods have gone',
  'job-running': 'once the run has ended',
  canary: 'once the canary has passed',
  budget: 'once the bounce budget has room',
};

function stepLines(steps: readonly StepReport[]): string {
  const lines = steps.map(({ step, objects, waitsFor }, index) => {
    const what = objects.map(({ kind, name }) => `${shortKind(kind)} ${name}`).join(', ');
    return `step ${index + 1}: ${step} ${what}${waitsFor ? `, ${WAITS[waitsFor] ?? 'later'}` : ''}`;
  });
  return lines.join('\n');
}

function isAdoptionMark({ field, before }: FieldChange): boolean {
  return before === null && field.endsWith(`label ${ALDENTE_LABEL.service}`);
}

function isOwnMetadata({ field, before, after }: FieldChange): boolean {
  const [, key = ''] = /(?:^| )(?:label|annotation) (\S+)$/.exec(field) ?? [];
  return key === APP_LABEL.managedBy ? after === 'aldente' : before === null && isReservedKey(key);
}

function linesOf({ id, action, planned, changes, drift, object, steps }: InstanceReport): string[] {
  const hasPrimary = object !== undefined && instanceOf(id) !== MANIFESTS;
  // The reason already tells of a workload's `before_deploy`, whose Jobs come and go with each version.
  const wholes = changes.filter(
    ({ field, kind }) => field === '' && !(hasPrimary && kind === 'Job' && changes.length > 1),
  );
  // When an instance stays and only some of its objects go, the reader needs to know which.
  const losesSome = (planned ?? action) !== 'delete';
  const objects = (verb: string, side: 'before' | 'after'): string[] => {
    const labelOf = ({ kind, [side]: name }: FieldChange): string => {
      if (!hasPrimary) return `${kind} ${name}`;
      return side === 'before' && losesSome && name !== object.name ? `${shortKind(kind)} ${name}` : shortKind(kind);
    };
    const labels = [
      ...groupBy(
        wholes.filter((change) => change[side] !== null),
        labelOf,
      ),
    ].map(([label, same]) => (same.length > 1 ? `${label} ×${same.length}` : label));
    return labels.length > 0 ? [`${verb} ${labels.join(', ')}`] : [];
  };
  const marked = new Set(changes.filter(isAdoptionMark).map(({ kind }) => shortKind(kind)));
  const isSummedUp = (change: FieldChange): boolean => marked.has(shortKind(change.kind)) && isOwnMetadata(change);
  const created = new Set(wholes.map(({ kind }) => kind));
  return [
    ...objects('deletes', 'before'),
    ...objects('creates', 'after'),
    ...(marked.size > 0 ? [`adds aldente's labels to ${[...marked].join(', ')}`] : []),
    ...changes
      .filter((change) => change.field !== '' && !isSummedUp(change))
      .map(({ kind, field, before, after }) =>
        created.has(kind) && before === null && !after?.includes('\n')
          ? `${field}: ${after}`
          : (changedLines({ kind, field, before, after })?.join('\n') ??
            describeChange({ kind, field, before: shorten(before, after), after: shorten(after, before) })),
      ),
    ...(steps ? [stepLines(steps)] : []),
    ...drift.map(
      ({ field, before, after }) =>
        `edited: ${field} is ${shorten(before, after) ?? 'gone'}, and should be ${shorten(after, before)}`,
    ),
  ];
}

/** The id of a service's manifests doesn't tell which of them have changed. */
function briefLinesOf(instance: InstanceReport): string[] {
  const { id, action, writes } = instance;
  const written = action === 'related' && instanceOf(id) === MANIFESTS ? groupBy(writes, ({ verb }) => verb) : [];
  const lines = Array.from(written, ([verb, some]) => {
    const names = new Set(some.map(({ kind, name }) => `${shortKind(kind)} ${name}`));
    return `${verb === 'patch' ? 'update' : verb}s ${someIds([...names], OBJECTS_SHOWN, String)}`;
  });
  return [...lines, ...linesOf({ ...instance, changes: [], steps: undefined })];
}

function effectOf(instances: readonly InstanceReport[]): string | undefined {
  const pods = instances.reduce((sum, instance) => sum + instance.pods, 0);
  if (instances[0]?.rollout)
    return { complete: 'rolled out', failed: 'its rollout failed', 'rolled-back': 'rolled back' }[instances[0].rollout];
  if (pods > 0) return `${instances.some(doesRestart) ? 'restarts' : 'would restart'} ${count(pods, 'pod')}`;
  const changes = instances.some(
    ({ action, planned, writes, object }) =>
      writes.length > 0 &&
      (planned ?? action) !== 'create' &&
      action !== 'delete' &&
      WORKLOADS.test(object?.kind ?? ''),
  );
  return changes ? 'no restart' : undefined;
}

function block(instances: readonly InstanceReport[], lines: readonly string[]): Block[] {
  const [first] = instances;
  if (!first) return [];
  const { action, planned, reason } = first;
  const title = planned ? `${actionName(action, first)} (${actionName(planned, first)})` : actionName(action, first);
  return [
    {
      action,
      title,
      ids: instances.map(({ id }) => id),
      effect: effectOf(instances),
      reason,
      lines: lines.flatMap((line) => line.split('\n')),
    },
  ];
}

function blocksOfAlike(instances: readonly InstanceReport[], withFields: boolean): Block[] {
  const lines = new Map(
    instances.map((instance) => [instance, [...new Set(withFields ? linesOf(instance) : briefLinesOf(instance))]]),
  );
  const users = groupBy(
    instances.flatMap((instance) => lines.get(instance)?.map((line) => ({ line, instance })) ?? []),
    ({ line }) => line,
  );
  const lifts = instances[0]?.action !== 'create';
  const isCommon = (line: string): boolean => lifts && (users.get(line)?.length ?? 0) >= COMMON;
  const usersOf = (line: string): InstanceReport[] => users.get(line)?.map(({ instance }) => instance) ?? [];
  const ownLines = (instance: InstanceReport): string[] => lines.get(instance)?.filter((line) => !isCommon(line)) ?? [];

  const common = groupBy([...users.keys()].filter(isCommon), (line) =>
    usersOf(line)
      .map(({ id }) => id)
      .join(),
  );
  const rest = instances.filter((instance) => ownLines(instance).length > 0 || lines.get(instance)?.length === 0);
  return [
    ...[...common.values()].flatMap((shared) => block(usersOf(shared[0] ?? ''), shared)),
    ...[...groupBy(rest, (instance) => ownLines(instance).join('\n')).values()].flatMap((same) =>
      block(same, same[0] ? ownLines(same[0]) : []),
    ),
  ];
}

export function blocksOf({ instances }: Pick<Report, 'instances'>, withFields: boolean): Block[] {
  const shown = instances
    .filter(({ action, rollout }) => action !== 'unchanged' || rollout)
    .toSorted((left, right) => ACTIONS.indexOf(left.action) - ACTIONS.indexOf(right.action));
  const alike = groupBy(shown, ({ action, planned, reason, restartsPods, rollout }) =>
    [action, planned, reason, restartsPods, rollout].join('\n'),
  );
  return [...alike.values()].flatMap((group) => blocksOfAlike(group, withFields));
}

export function someIds(ids: readonly string[], most: number, show: (id: string) => string): string {
  const hidden = ids.length - most;
  return `${ids.slice(0, most).map(show).join(', ')}${hidden > 0 ? ` and ${count(hidden, 'more', 'more')}` : ''}`;
}

export function tally({ summary, instances }: Pick<Report, 'summary' | 'instances'>): string {
  const rotations = instances.filter((each) => each.action === 'related' && isRotation(each)).length;
  const parts = ACTIONS.flatMap((action): [number, string][] => {
    const amount = summary[action] ?? 0;
    if (action !== 'related') return [[amount, actionName(action)]];
    return [
      [rotations, 'rotate'],
      [amount - rotations, actionName(action)],
    ];
  });
  return parts.flatMap(([amount, name]) => (amount > 0 ? count(amount, name, name) : [])).join(', ') || 'nothing to do';
}

export function restartTotal({ restarts: { instances, pods } }: Pick<Report, 'restarts'>): string {
  if (instances === 0) return 'No pods restart';
  return `${count(instances, 'instance restarts', 'instances restart')}, ${count(pods, 'pod')}`;
}

export function namespaceNote({ namespaceWrites: writes }: Report): string | undefined {
  if (writes.length === 0) return undefined;
  const kinds = [...groupBy(writes, ({ kind }) => kind)].map(([kind, some]) => count(some.length, kind));
  return `Also creates what namespaces lack: ${kinds.join(', ')}.`;
}

/** The blocks of the secrets, the instances and the custom resources, for formats that have one list. */
export function allBlocksOf(report: Report, withFields: boolean): Block[] {
  const ofPart = (part: Report | undefined, noun: string): Block[] =>
    part ? blocksOf(part, withFields).map((block) => ({ ...block, title: `${block.title} ${noun}`, noun })) : [];
  return [
    ...ofPart(report.secrets, 'secret'),
    ...blocksOf(report, withFields),
    ...ofPart(report.resources, 'resource'),
  ];
}

export function tallies(report: Report): string[] {
  const { secrets, resources } = report;
  return [
    ...(secrets?.instances.length ? [`Secrets: ${tally(secrets)}`] : []),
    ...(resources?.instances.length ? [`Resources: ${tally(resources)}`] : []),
    tally(report),
  ];
}

// What every format says of a cluster, in a diff of all of them.

export function clusterTitle({ cluster, eks, presence }: ClusterReport): string {
  return `${cluster}${eks ? ' (eks)' : ''}${presence === 'kept' ? '' : ` (${presence})`}`;
}

export function removalNote({ leftRunning = [] }: ClusterReport): string {
  return `No pass runs for this cluster any more, so nothing deletes its ${count(leftRunning.length, 'instance')}`;
}
