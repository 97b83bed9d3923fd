import * as z from 'zod';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { edition2Sha } from '../../../hash/edition2-sha.js';
import { DNS_SUBDOMAIN, unlessEmpty } from '../../../values.js';
import { ANNOTATION, MOUNTS_TOKEN } from '../../label-keys.js';
import type { Draft, KeysOf } from '../draft.js';
import { recordOf, withIdentity } from '../draft.js';
import { checkMetadata, checkName, checkObjectLabels, textButNoFlag } from '../types.js';
import { labelsFor } from './identity.js';

export const serviceAccountKeys = (kit: Kit) => ({
  service_account: z
    .union(
      [
        t.boolean,
        t.string,
        kit.struct({
          name: t.string.optional().describe("Its name. Default: the workload's."),
          annotations: t.pairs(t.string).optional().describe("Its annotations, such as a cloud's workload identity."),
          labels: t.pairs(t.string).optional().describe("Its labels. Values are as in the instance's `labels`."),
          object_labels: t.boolean.optional().describe("With `true`, it gets the instance's `object_labels` too."),
          mount_token: t.boolean.optional().describe('Whether pods that run as it get its token, unless they say.'),
        }),
      ],
      'a name, true, or a mapping with name and annotations',
    )
    .optional()
    .describe(
      'A ServiceAccount that aldente makes, and that the pods run as. With `true` it is named like the workload. Instances may share one, so it is never deleted.',
    ),
  service_account_name: textButNoFlag.optional().describe('An existing ServiceAccount that the pods run as.'),
  mount_token: t.boolean.optional().describe("With `false`, the pods get no token for Kubernetes' API."),
  iam_role: textButNoFlag
    .refine((role) => role !== '', 'the ARN of a role')
    .optional()
    .describe('An AWS IAM role. It goes on the `service_account`, which is made if the instance has none.'),
});

export function renderServiceAccount(keys: KeysOf<typeof serviceAccountKeys>, draft: Draft): void {
  const { service_account: written, service_account_name: existing, iam_role: role } = keys;
  const { scope, pod, namespace, config } = draft;
  if (existing !== undefined) pod.serviceAccountName = existing;
  if (keys.mount_token !== undefined) pod.automountServiceAccountToken = keys.mount_token;
  if (!written && written !== '' && role === undefined) return;
  if (existing !== undefined) {
    scope.error(
      ['service_account_name'],
      `this is for an existing account, and ${written ? 'service_account' : 'iam_role'} makes one`,
      `Write "service_account: ${existing}".`,
    );
  }
  const own = typeof written === 'object' ? written : { name: typeof written === 'string' ? written : undefined };
  const { name = draft.name, mount_token: mountsToken } = own;
  checkName(scope, ['service_account'], name, 'a ServiceAccount', DNS_SUBDOMAIN);
  checkMetadata(scope, ['service_account', 'annotations'], own.annotations, false);
  const ownLabels = labelsFor(own.labels, config.release.image);
  checkObjectLabels(scope, ['service_account', 'labels'], ownLabels);
  const labels = unlessEmpty({ ...(own.object_labels && draft.objectLabels), ...recordOf(ownLabels) });
  const annotations = unlessEmpty({
    ...recordOf(own.annotations),
    ...(role !== undefined && { [ANNOTATION.roleArn]: role }),
    ...(mountsToken !== undefined && { [MOUNTS_TOKEN]: String(mountsToken) }),
  });
  const account = {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name, namespace, annotations, ...(labels && { labels }) },
    ...(mountsToken !== undefined && { automountServiceAccountToken: mountsToken }),
  };
  draft.serviceAccount = withIdentity(account, config, edition2Sha(account));
  pod.serviceAccountName = name;
}
