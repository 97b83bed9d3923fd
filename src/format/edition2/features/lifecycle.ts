// How containers are started and stopped.

import type { V1LifecycleHandler } from '@kubernetes/client-node';
import * as z from 'zod';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import type { ContainerDraft, Draft, KeysOf } from '../draft.js';
import { commandOf, seconds, textButNoFlag } from '../types.js';

export const lifecycleKeys = (kit: Kit) => ({
  image_pull_policy: t
    .oneOf('Always', 'IfNotPresent', 'Never')
    .optional()
    .describe('When a node pulls the image. Default: `Always` for `latest` or no tag, and otherwise `IfNotPresent`.'),
  working_dir: t.string.optional().describe("The folder that the command runs in. Default: the image's."),
  pre_stop: z
    .union(
      [
        textButNoFlag,
        t.strings,
        kit.struct({ sleep: seconds(1).describe('Only wait this long, with no shell, in Kubernetes 1.30 or later.') }),
      ],
      'a command, or a mapping such as {sleep: 5}',
    )
    .optional()
    .describe('A command that runs in the container before it is told to stop. Text runs in `sh -c`.'),
});

export const podLifecycleKeys = () => ({
  grace_period: seconds(0).optional().describe('Seconds that a pod has to stop, before it is killed. Default: 30.'),
  share_processes: t.boolean.optional().describe("With `true`, the pod's containers see each other's processes."),
  service_links: t.boolean.optional().describe("With `false`, pods get no variables for their namespace's Services."),
});

type Keys = KeysOf<typeof lifecycleKeys>;

export function renderLifecycle(keys: Keys, { container, scope }: ContainerDraft): void {
  const { image_pull_policy: policy, working_dir: folder, pre_stop: preStop } = keys;
  if (policy) container.imagePullPolicy = policy;
  if (folder) container.workingDir = folder;
  if (preStop === undefined) return;
  const handler = handlerOf(preStop);
  if (preStop === '' || handler.exec?.command?.length === 0)
    scope.error(['pre_stop'], 'the command is empty', 'Write one, or remove the key.');
  container.lifecycle = { preStop: handler };
}

function handlerOf(written: NonNullable<Keys['pre_stop']>): V1LifecycleHandler {
  return typeof written === 'string' || Array.isArray(written)
    ? { exec: { command: commandOf(written) } }
    : { sleep: { seconds: written.sleep } };
}

export function renderPodLifecycle(keys: KeysOf<typeof podLifecycleKeys>, { pod }: Draft): void {
  if (keys.grace_period !== undefined) pod.terminationGracePeriodSeconds = keys.grace_period;
  if (keys.share_processes !== undefined) pod.shareProcessNamespace = keys.share_processes;
  if (keys.service_links !== undefined) pod.enableServiceLinks = keys.service_links;
}
