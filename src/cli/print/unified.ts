import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { dump } from 'js-yaml';
import { differences } from '../../diff/compare.js';
import { normalForm } from '../../diff/normal-form.js';
import type { Shape } from '../../diff/shape.js';
import {
  ALDENTE_LABEL,
  APPLIED_HASH,
  APPLIED_TO,
  PAASTA_LABEL,
  SOA_CONFIGS_SHA,
  YELP_LABEL,
} from '../../format/label-keys.js';
import type { ClusterDiff } from '../../offline/compare-clusters.js';
import type { Diff } from '../../reconcile/diff.js';
import type { Step } from '../../reconcile/plan/step.js';
import { changeIn } from '../../reconcile/plan/step.js';
import { at } from '../../values.js';
import { CREATED_IN } from '../../wrappers/annotations.js';
import { shapeOf } from '../../wrappers/kinds.js';
import { FIELDS } from '../../wrappers/owned-fields.js';
import type { Edit } from '../../wrappers/update.js';
import { allBlocksOf, clusterTitle, removalNote, restartTotal, someIds, tallies } from './blocks.js';
import { printable, printableLines } from './terminal.js';

function withoutNoise(key: string, value: unknown): unknown {
  if (
    key === PAASTA_LABEL.configSha ||
    key === YELP_LABEL.configSha ||
    [APPLIED_HASH, APPLIED_TO, FIELDS, CREATED_IN, ALDENTE_LABEL.configSha].includes(key)
  )
    return undefined;
  return key === 'env' && Array.isArray(value) ? value.filter((entry) => at(entry, 'name') !== SOA_CONFIGS_SHA) : value;
}

function asYaml(shape: Shape, object: unknown): string {
  const normal = normalForm(shape, object, true);
  if (normal === undefined) return '';
  return dump(JSON.parse(JSON.stringify(normal, withoutNoise)), { sortKeys: true, lineWidth: -1 });
}

function patchOf({ ref, before, after }: Edit, folder: string | undefined): string[] {
  const shape = shapeOf(ref.type);
  if (before !== undefined && after !== undefined && differences(shape, before, after).length === 0) return [];
  const [left, right] = [asYaml(shape, before), asYaml(shape, after)];
  if (left === right) return [];
  const path = [folder, ref.namespace, ref.type.kind, ref.name].filter(Boolean).join('/');
  const [from, to] = [left ? `a/${path}` : '/dev/null', right ? `b/${path}` : '/dev/null'];
  const patch = createTwoFilesPatch(from, to, left, right, undefined, undefined, {
    context: 3,
    headerOptions: FILE_HEADERS_ONLY,
  });
  return printableLines(patch.trimEnd());
}

function editsOf(step: Step): readonly Edit[] {
  return changeIn(step)?.edits ?? [];
}

/** The parts of each object that are ours, as a patch. What a patch can't say goes in comments. */
export function diffAsUnified({ steps, report }: Diff, folder?: string): string[] {
  const notes = allBlocksOf(report, false).flatMap(({ title, ids, effect, reason, lines }) => [
    `${title}: ${someIds(ids, Infinity, printable)}${effect ? ` (${effect})` : ''}`,
    ...[...(reason ? printableLines(reason) : []), ...lines.map(printable)].map((line) => `    ${line}`),
  ]);
  const comment = (line: string): string => `# ${line}`;
  return [
    ...notes.map(comment),
    ...steps.flatMap(editsOf).flatMap((edit) => patchOf(edit, folder)),
    ...[...tallies(report), restartTotal(report)].map(comment),
  ];
}

/** Each cluster's objects are in a folder of its name. */
export function clustersAsUnified(diffs: readonly ClusterDiff[]): string[] {
  return diffs.flatMap((diff) => {
    const { cluster, steps, report } = diff;
    return [
      `# == ${printable(clusterTitle(diff))} ==`,
      ...(report ? diffAsUnified({ steps, report }, cluster) : [`# ${removalNote(diff)}.`]),
    ];
  });
}
