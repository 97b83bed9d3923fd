import { isFrozenConfig } from '../config/instance.js';
import { instanceOf } from '../config/selector.js';
import type { Difference } from '../diff/compare.js';
import { codeVersion } from '../format/frozen/code-version.js';
import { PAASTA_LABEL } from '../format/label-keys.js';
import { fieldChanges } from '../reconcile/report/changes.js';
import type { FieldChange } from '../results.js';
import { count, textAt } from '../values.js';
import { inTemplate } from '../wrappers/pod-template.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';
import { mainImageIn } from './code.js';
import type { Observation } from './observation.js';
import type { InstanceView } from './view.js';

const FIELDS_SHOWN = 3;

/** The hand edits of the pod template. */
export function driftIn({ id, step, pin }: InstanceView, workload: WorkloadWrapper): FieldChange[] {
  const { kind } = workload.ref.type;
  const { bundle, drift = [] } = step;
  // A plan looks for no edits in a template that it would replace.
  const edits =
    bundle?.primary?.kind === kind && workload.isManaged && bundle.configSha !== workload.configSha && !pin
      ? editedByOthers(workload.drift(bundle.primary)).map(inTemplate)
      : drift.flatMap((each) => (each.kind === kind ? each.differences : []));
  return fieldChanges(kind, edits, instanceOf(id), true).map(withoutSecrets);
}

/**
 * The server says who changed a value, but not who removed one, so a missing field may only be new in the config.
 * If even the sha is credited to someone else, that record is of no use.
 */
function editedByOthers(found: readonly Difference[]): Difference[] {
  if (found.some(({ path }) => path.includes(PAASTA_LABEL.configSha))) return [];
  return found.filter(({ before }) => before !== undefined);
}

/** Someone may have typed a secret into a variable. */
export function withoutSecrets(edit: FieldChange): FieldChange {
  return edit.before !== null && /(^| )env /.test(edit.field) ? { ...edit, before: '(hidden)' } : edit;
}

export function describeDrift(edits: readonly FieldChange[]): string {
  const shown = edits
    .toSorted((left, right) => Number(right.field === 'image') - Number(left.field === 'image'))
    .slice(0, FIELDS_SHOWN)
    .map(({ field, before, after }) => `${field} is ${before ?? 'gone'}, and should be ${after}`);
  const more = edits.length > FIELDS_SHOWN ? [`${count(edits.length - FIELDS_SHOWN, 'more field')} too`] : [];
  const what = edits.some(({ field }) => field === 'suspend') ? 'CronJob' : 'pod template';
  return `Its ${what} was edited: ${[...shown, ...more].join('; ')}. "aldente reconcile --repair-drift" puts it back.`;
}

/** The main image of a pod or a template, unless it is the version that the labels name. Its registry doesn't count. */
export function editedImageIn(
  seen: Observation,
  labels: Readonly<Record<string, string | undefined>>,
  template: unknown,
): string | undefined {
  const {
    drift = [],
    wanted: { config },
  } = seen;
  const image = mainImageIn(seen, template);
  if (image === undefined) return undefined;
  const isOtherVersion =
    isFrozenConfig(config) &&
    codeVersion({ ...config, release: { ...config.release, image } }) !== labels[PAASTA_LABEL.gitSha];
  return isOtherVersion || drift.some(({ field, before }) => field === 'image' && before === image) ? image : undefined;
}

export function editedImageOfWorkload(seen: Observation): string | undefined {
  const { workload } = seen;
  if (!workload) return undefined;
  const gitSha = textAt(workload.template, 'metadata', 'labels', PAASTA_LABEL.gitSha);
  return editedImageIn(seen, { [PAASTA_LABEL.gitSha]: gitSha }, workload.template);
}
