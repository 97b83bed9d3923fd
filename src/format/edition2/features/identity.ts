// What the workload is called, where it is, and which pods are its own.

import type { V1LabelSelector } from '@kubernetes/client-node';
import * as z from 'zod';
import type { Edition2Config } from '../../../config/edition2/service.js';
import type { Node } from '../../../config/node.js';
import { child, textOf } from '../../../config/node.js';
import { problemAt } from '../../../config/problem.js';
import type { Kit } from '../../../config/schema/kit.js';
import type { Pairs } from '../../../config/schema/types.js';
import * as t from '../../../config/schema/types.js';
import type { Run } from '../../../config/target.js';
import { DNS_LABEL, DNS_SUBDOMAIN } from '../../../values.js';
import type { Labels } from '../../bundle.js';
import { parseImage } from '../../image.js';
import { APP_LABEL } from '../../label-keys.js';
import { labelValue } from '../../names.js';
import type { Draft, KeysOf, WorkloadKindName } from '../draft.js';
import { recordOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { checkMetadata, checkName, checkObjectLabels } from '../types.js';

const selector = (kit: Kit) =>
  z.union(
    [
      t.pairs(t.string),
      kit.struct({
        matchLabels: t.pairs(t.string).optional(),
        matchExpressions: t
          .list(
            kit.struct({
              key: t.string,
              operator: t.oneOf('In', 'NotIn', 'Exists', 'DoesNotExist'),
              values: t.strings.optional(),
            }),
          )
          .optional(),
      }),
    ],
    'a mapping of labels',
  );

export const identityKeys = (kit: Kit) => ({
  image: t.string
    .optional()
    .describe(
      "The image to run, with a tag or a digest. Without it, the image comes from the service's `deployments.json`.",
    ),
  deploy_group: t.string
    .optional()
    .describe('The entry of `deployments.json` that gives the image. Default: `{cluster}.{instance}`.'),
  desired_state: t
    .oneOf('start', 'stop')
    .optional()
    .describe('`stop` keeps the objects and runs no pods. It suspends a CronJob.'),
  force_bounce: t.scalarText.optional().describe('Any text. Changing it restarts the pods.'),
  name: t.string.optional().describe("The workload's name. Default: `<service>-<instance>`."),
  namespace: t.string
    .optional()
    .describe('The namespace. It may use `{service}` and `{cluster}`. Default: the setting `namespace`.'),
  kind: t
    .oneOf('Deployment', 'StatefulSet', 'CronJob')
    .optional()
    .describe('Write `StatefulSet` for one that has no `persistent_volumes`.'),
  selector: selector(kit)
    .optional()
    .describe("The workload's selector, for one that exists already. Its pods get these labels."),
  labels: t
    .pairs(t.string)
    .optional()
    .describe(
      "Labels for the pods. A value may have `{tag}` for the image's tag, or `{version}` for the numbers that it starts with.",
    ),
  annotations: t.pairs(t.string).optional().describe('Annotations for the pods.'),
  object_labels: t
    .pairs(t.string)
    .optional()
    .describe(
      'Labels for the workload itself, and for its Services and other objects. Pods do not get them. Values are as in `labels`.',
    ),
  workload_labels: t.pairs(t.string).optional().describe('Labels for the workload alone. Values are as in `labels`.'),
  workload_annotations: t.pairs(t.string).optional().describe('Annotations for the workload alone.'),
});

type Keys = KeysOf<typeof identityKeys>;
type Named = Pick<Edition2Config, 'service' | 'instance'>;

/** A CronJob adds 11 characters to its name for a Job, and a StatefulSet adds 11 for a label. */
const LONGEST_NAME = { Deployment: 253, StatefulSet: 52, CronJob: 52 };

export function kindOf(
  keys: Keys & { readonly schedule?: unknown; readonly persistent_volumes?: readonly unknown[] },
): WorkloadKindName {
  if (keys.schedule !== undefined) return 'CronJob';
  return keys.kind ?? (keys.persistent_volumes?.length ? 'StatefulSet' : 'Deployment');
}

export function workloadName({ name }: Pick<Keys, 'name'>, { service, instance }: Named): string {
  return name ?? `${service}-${instance}`.toLowerCase().replaceAll('_', '-');
}

export function namespaceFor(config: Run & Pick<Edition2Config, 'service' | 'source'>, scope: KeyScope): string {
  const { settings, cluster, service } = config;
  const ofInstance = child(config.source, 'namespace');
  const written =
    ofInstance ??
    ['clusters', cluster, 'namespace'].reduce<Node | undefined>(child, settings.source) ??
    child(settings.source, 'namespace');
  const template = written ? textOf(written) : '{service}';
  const namespace = template.replace(/\{(service|cluster)\}/g, (_, word) =>
    (word === 'service' ? service : cluster).toLowerCase().replaceAll('_', '-'),
  );
  if (DNS_LABEL.test(namespace)) return namespace;
  const fix = 'Use at most 63 lower-case letters, digits and -, with {service} or {cluster} if you like.';
  scope.problems.push(
    problemAt('error', written ?? config.source, `${JSON.stringify(namespace)} cannot name a namespace`, fix),
  );
  return namespace;
}

export function defaultSelector({ service, instance }: Named): { matchLabels: Labels } {
  return { matchLabels: { [APP_LABEL.name]: service, [APP_LABEL.instance]: labelValue(`${service}-${instance}`) } };
}

export function selectorOf({ selector: written }: Keys, config: Named): V1LabelSelector {
  if (written === undefined) return defaultSelector(config);
  if ('get' in written) return { matchLabels: Object.fromEntries(written) };
  return { matchLabels: recordOf(written.matchLabels), matchExpressions: written.matchExpressions };
}

/** What the placeholders in a label's value stand for. `v1.2.3-alpine` has the version `1.2.3`. */
export function imagePlaceholders(image: string): { tag: string; version: string } {
  const { tag, digest } = parseImage(image);
  const text = tag ?? digest?.replace(/^.*:/, '').slice(0, 12) ?? 'latest';
  return { tag: text, version: /^v?(\d+(\.\d+)+)(?![^-_])/.exec(text)?.[1] ?? text };
}

/** The labels follow the image, so whatever changes that keeps them true. */
export function labelsFor(labels: Pairs<string> | undefined, image: string): Pairs<string> | undefined {
  if (!labels) return undefined;
  const filled = (value: string): string => {
    if (!/\{(tag|version)\}/.test(value)) return value;
    const { tag, version } = imagePlaceholders(image);
    const text = value.replaceAll('{tag}', tag).replaceAll('{version}', version);
    // Any other placeholder is left for the check of the value to find.
    return /[{}]/.test(text) ? text : labelValue(text);
  };
  return new Map(Array.from(labels, ([key, value]) => [key, filled(value)]));
}

export function renderIdentity(keys: Keys, draft: Draft): void {
  const [labels, objectLabels, workloadLabels] = [keys.labels, keys.object_labels, keys.workload_labels].map((each) =>
    labelsFor(each, draft.config.release.image),
  );
  const {
    scope,
    kind,
    name,
    selector: { matchLabels = {}, matchExpressions = [] },
  } = draft;
  checkName(scope, ['name'], name, `a ${kind}`, kind === 'StatefulSet' ? DNS_LABEL : DNS_SUBDOMAIN);
  if (name.length > LONGEST_NAME[kind]) {
    scope.error(
      ['name'],
      `the name of a ${kind} may have ${LONGEST_NAME[kind]} characters, and ${name} has ${name.length}`,
      'Give it a shorter name.',
    );
  }
  if (keys.kind !== undefined && keys.kind !== kind)
    scope.error(['kind'], 'an instance with a schedule is a CronJob', 'Remove one of the two keys.');
  if (keys.image !== undefined) scope.noEffect(['deploy_group'], 'the instance has an image');
  if (kind !== 'CronJob' && Object.keys(matchLabels).length + matchExpressions.length === 0) {
    scope.error(['selector'], 'an empty selector would match every pod', 'Give it a label, or remove the key.');
  }
  checkMetadata(scope, ['selector'], keys.selector && new Map(Object.entries(matchLabels)), true);
  checkMetadata(scope, ['labels'], labels, true);
  checkMetadata(scope, ['annotations'], keys.annotations, false);
  checkObjectLabels(scope, ['object_labels'], objectLabels);
  checkObjectLabels(scope, ['workload_labels'], workloadLabels);
  checkMetadata(scope, ['workload_annotations'], keys.workload_annotations, false);
  for (const [key, value] of labels ?? []) {
    if (kind === 'CronJob' || (matchLabels[key] ?? value) === value) continue;
    scope.error(
      ['labels', key],
      `the selector needs this label to be ${matchLabels[key]}`,
      'Remove it here, or set the selector.',
    );
  }
  Object.assign(draft.podLabels, matchLabels, recordOf(labels));
  Object.assign(draft.workloadLabels, recordOf(workloadLabels));
  Object.assign(draft.annotations, recordOf(keys.workload_annotations));
  Object.assign(draft.podAnnotations, recordOf(keys.annotations));
}
