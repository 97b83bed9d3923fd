import * as z from 'zod';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { digest, edition2Sha } from '../../../hash/edition2-sha.js';
import { at, listAt, recordAt, stringsAt, textAt } from '../../../values.js';
import type { KubeObject, Labels, Metadata } from '../../bundle.js';
import { ALDENTE_LABEL, APP_LABEL } from '../../label-keys.js';
import type { Draft, KeysOf } from '../draft.js';
import { recordOf, withIdentity } from '../draft.js';
import { checkMetadata, command, commandOf, seconds, selects, slug, textButNoFlag } from '../types.js';

// Jobs that run with an instance's image and config: `before_deploy`, `after_deploy`, and the one-off Jobs of `job run`.

const hook = (kit: Kit, defaultLimit: string) =>
  z.union(
    [
      textButNoFlag,
      t.strings,
      kit.struct({
        cmd: command.describe('The command. Text runs in `sh -c`.'),
        timeout: seconds(1)
          .optional()
          .describe(`The Job fails if it takes longer than this, such as \`30m\`. Default: ${defaultLimit}.`),
        annotations: t
          .pairs(t.string)
          .optional()
          .describe("Annotations for the Job's pod, over the instance's own. One may turn off sidecar injection."),
      }),
    ],
    'a command, or a mapping with cmd, timeout and annotations',
  );

export const hookKeys = (kit: Kit) => ({
  before_deploy: hook(kit, 'no limit')
    .optional()
    .describe(
      'A command, such as a migration, that runs as a Job with the new image and config. New code goes out only after it has succeeded.',
    ),
  after_deploy: hook(kit, '`rollout_timeout`')
    .optional()
    .describe(
      'A command, such as a smoke test, that runs as a Job once the new pods are ready. If it fails, so has the rollout.',
    ),
});

type Keys = KeysOf<typeof hookKeys>;

/** A Job's name becomes a label value, and the version takes 11 of its 63 characters. */
const LONGEST_STEM = 52;

/** A Job of `after_deploy` that has ended stays this long, for its log. */
const KEPT_SECONDS = 86_400;

/** The Job is named by the image and the command, so that it can exist only once for each version. */
export function beforeDeployJob(
  keys: Keys,
  draft: Draft,
  template: unknown,
  selectors: () => readonly Labels[],
): KubeObject | undefined {
  const found = hookOf('before_deploy', keys, draft, template, selectors);
  if (!found) return undefined;
  const version = digest([imageIn(template), found.cmd]).slice(0, 10);
  const name = `${slug(`${draft.name}-before`, LONGEST_STEM)}-${version}`;
  return jobOf({ name, labels: { [ALDENTE_LABEL.version]: version } }, found.spec, draft);
}

/** The planner adds to its name what tells one rollout from another. */
export function afterDeployJob(
  keys: Keys,
  draft: Draft,
  template: unknown,
  selectors: () => readonly Labels[],
): KubeObject | undefined {
  const found = draft.kind === 'CronJob' ? undefined : hookOf('after_deploy', keys, draft, template, selectors);
  const name = found && slug(`${draft.name}-after`, LONGEST_STEM);
  return name ? jobOf({ name }, { ...found?.spec, ttlSecondsAfterFinished: KEPT_SECONDS }, draft) : undefined;
}

function hookOf(
  key: keyof Keys,
  keys: Keys,
  { scope }: Draft,
  template: unknown,
  selectors: () => readonly Labels[],
): { cmd: string[]; spec: object } | undefined {
  const written = keys[key];
  if (written === undefined) return undefined;
  const { cmd, timeout, annotations } =
    typeof written === 'string' || Array.isArray(written)
      ? { cmd: written, timeout: undefined, annotations: undefined }
      : written;
  checkMetadata(scope, [key, 'annotations'], annotations, false);
  if (cmd.length === 0) return scope.error([key], 'the command is empty', 'Write one, or remove the key.');
  const pod = jobTemplate(template, commandOf(cmd), selectors(), recordOf(annotations));
  return { cmd: commandOf(cmd), spec: { backoffLimit: 0, activeDeadlineSeconds: timeout, template: pod } };
}

function jobOf({ name, labels }: Metadata, spec: object, { namespace, config }: Draft): KubeObject {
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name, namespace, labels }, spec };
  return withIdentity(job, config, edition2Sha(job));
}

function imageIn(template: unknown): string | undefined {
  return textAt(listAt(template, 'spec', 'containers')[0], 'image');
}

/**
 * An instance's pod as a Job runs it: once, with no probes, ports or volume claims of its own, and with labels that no
 * selector matches. Its sidecars become Kubernetes' own kind of sidecar, which stops when the command ends.
 */
export function jobTemplate(
  template: unknown,
  cmd: readonly string[] | undefined,
  selectors: readonly Labels[],
  annotations?: Labels,
): object {
  const pod = recordAt(template, 'spec');
  const volumes = new Set(listAt(pod, 'volumes').map((volume) => at(volume, 'name')));
  const withoutClaims = (container: unknown): Record<string, unknown> => {
    const mounts = listAt(container, 'volumeMounts').filter((each) => volumes.has(at(each, 'name')));
    return { ...recordAt(container), volumeMounts: mounts.length > 0 ? mounts : undefined };
  };
  const [main, ...sidecars] = listAt(pod, 'containers').map(withoutClaims);
  const unused = {
    ports: undefined,
    readinessProbe: undefined,
    livenessProbe: undefined,
    startupProbe: undefined,
    lifecycle: undefined,
  };
  const initContainers = [
    ...listAt(pod, 'initContainers').map(withoutClaims),
    ...sidecars.map((sidecar) => ({ ...sidecar, restartPolicy: 'Always' })),
  ];
  return {
    metadata: {
      labels: unselected(stringsAt(template, 'metadata', 'labels'), selectors),
      annotations: annotations
        ? { ...stringsAt(template, 'metadata', 'annotations'), ...annotations }
        : at(template, 'metadata', 'annotations'),
    },
    spec: {
      ...pod,
      restartPolicy: 'Never',
      initContainers: initContainers.length > 0 ? initContainers : undefined,
      containers: [{ ...main, ...unused, ...(cmd && { command: cmd, args: undefined }) }],
    },
  };
}

/** Leaves out as few of the labels as it takes for none of the selectors to match. */
export function unselected(labels: Readonly<Labels>, selectors: readonly Labels[]): Labels {
  const kept = { ...labels };
  for (const selector of selectors.toSorted((left, right) => Object.keys(left).length - Object.keys(right).length)) {
    const keys = Object.keys(selector).sort();
    const dropped = keys.includes(APP_LABEL.instance) ? APP_LABEL.instance : keys.at(-1);
    if (dropped !== undefined && selects(selector, kept)) delete kept[dropped];
  }
  return kept;
}
