import type { V1SecurityContext } from '@kubernetes/client-node';
import * as z from 'zod';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { at, listAt, recordAt, stringsAt } from '../../../values.js';
import type { ContainerDraft, Draft, KeysOf } from '../draft.js';
import { decimalInteger } from '../types.js';
import { kubernetesFields } from './kubernetes-fields.js';

const runAs = t.from(
  (node) => (node.kind === 'scalar' ? node.source : node),
  z
    .custom<string>(
      (text) => typeof text === 'string' && /^\d{1,9}(:\d{1,9})?$/.test(text),
      'a user id, or USER:GROUP in numbers',
    )
    .meta({ type: ['integer', 'string'] })
    .transform((text) => {
      const [runAsUser, runAsGroup] = text.split(':').map(Number);
      return { runAsUser, runAsGroup };
    }),
);

const identityKeys = () => ({
  run_as: runAs.optional().describe("The user id, or `USER:GROUP`. The instance's is for the whole pod."),
  non_root: t.boolean
    .optional()
    .describe("With `true`, a container that would run as root doesn't start. The instance's is for the whole pod."),
  seccomp: t
    .oneOf('RuntimeDefault', 'Unconfined')
    .optional()
    .describe("The seccomp profile. The instance's is for the whole pod."),
});

export const securityKeys = (kit: Kit) => ({
  security: t
    .oneOf('restricted')
    .optional()
    .describe('`restricted` makes the pod pass that Pod Security level. The image must not run as root.'),
  ...identityKeys(),
  read_only_root: t.boolean.optional().describe('With `true`, the container can write only to its mounts.'),
  cap_drop: t.strings.optional().describe('Capabilities to take away, such as `[ALL]`.'),
  cap_add: t.strings.optional().describe('Capabilities to add, such as `[NET_BIND_SERVICE]`.'),
  privileged: t.boolean.optional().describe('With `true`, the container may do all that root may on its node.'),
  privilege_escalation: t.boolean
    .optional()
    .describe('With `false`, no process gains more privileges than its parent has.'),
  container_security: kit
    .struct({
      run_as: runAs.optional().describe('The user id, or `USER:GROUP`.'),
      non_root: t.boolean.optional().describe("With `true`, it doesn't start as root."),
      seccomp: t.oneOf('RuntimeDefault', 'Unconfined').optional().describe('Its seccomp profile.'),
      read_only_root: t.boolean.optional().describe('Here `false` is written out too, which some policies ask for.'),
      selinux: t.pairs(t.string).optional().describe('Its SELinux `user`, `role`, `type` and `level`.'),
    })
    .optional()
    .describe('Settings for this container alone, and not for the whole pod.'),
});

export const podSecurityKeys = () => ({
  fs_group: decimalInteger(0)
    .optional()
    .describe("The group that owns the pod's volumes, and that its processes join."),
  fs_group_change_policy: t
    .oneOf('Always', 'OnRootMismatch')
    .optional()
    .describe("With `OnRootMismatch`, a volume's files are given to that group only if its top folder has another."),
  supplemental_groups: t.list(decimalInteger(0)).optional().describe("More groups for the pod's processes."),
});

type Keys = KeysOf<typeof securityKeys>;

const RESTRICTED_POD = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
const RESTRICTED_CONTAINER = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };

function identityOf({ run_as, non_root, seccomp }: KeysOf<typeof identityKeys>): V1SecurityContext {
  return {
    ...run_as,
    ...(non_root !== undefined && { runAsNonRoot: non_root }),
    ...(seccomp && { seccompProfile: { type: seccomp } }),
  };
}

export function renderPodSecurity(keys: Keys & KeysOf<typeof podSecurityKeys>, { pod }: Draft): void {
  const { fs_group: fsGroup, fs_group_change_policy: fsGroupChangePolicy, supplemental_groups: groups } = keys;
  const context = {
    ...(keys.security && RESTRICTED_POD),
    ...identityOf(keys),
    ...(fsGroup !== undefined && { fsGroup }),
    ...(fsGroupChangePolicy && { fsGroupChangePolicy }),
    ...(groups?.length && { supplementalGroups: groups }),
  };
  if (Object.keys(context).length > 0) pod.securityContext = context;
}

/** `instance` has the keys of the whole instance. For the main container, `keys` is the same object. */
export function renderSecurity(keys: Keys, instance: Keys, { container, scope }: ContainerDraft): void {
  const isMain = keys === instance;
  const { container_security: own = {}, privileged, privilege_escalation: escalation } = keys;
  const isRestricted = (keys.security ?? instance.security) !== undefined;
  if (isRestricted && keys.run_as?.runAsUser === 0)
    scope.error(['run_as'], 'a restricted pod cannot run as root', 'Use another user, or remove security.');
  const { cap_add: add = [], cap_drop: drop = isRestricted ? RESTRICTED_CONTAINER.capabilities.drop : [] } = keys;
  const selinux = kubernetesFields(scope, ['container_security', 'selinux'], 'V1SELinuxOptions');
  const context = {
    ...(isRestricted && RESTRICTED_CONTAINER),
    ...(isRestricted && !instance.security && RESTRICTED_POD),
    ...(!isMain && identityOf(keys)),
    ...(keys.read_only_root && { readOnlyRootFilesystem: true }),
    ...(add.length + drop.length > 0 && {
      capabilities: { ...(drop.length > 0 && { drop }), ...(add.length > 0 && { add }) },
    }),
    ...(privileged !== undefined && { privileged }),
    ...(escalation !== undefined && { allowPrivilegeEscalation: escalation }),
    ...identityOf(own),
    ...(own.read_only_root !== undefined && { readOnlyRootFilesystem: own.read_only_root }),
    ...(own.selinux && { seLinuxOptions: stringsAt(selinux) }),
  };
  if (keys.container_security || Object.keys(context).length > 0) container.securityContext = context;
}

/** Kubernetes' own fields are merged last, so they can undo `security: restricted`. */
export function adviseOnRestricted({ security }: Keys, { scope }: Draft, template: unknown): void {
  const breach = security && breachesOf(at(template, 'spec'))[0];
  if (breach)
    scope.warn(
      ['security'],
      `the pod won't pass this level, because of ${breach}`,
      'Remove that, or write "security: null".',
    );
}

const RESTRICTED_VOLUMES =
  /^(name|configMap|csi|downwardAPI|emptyDir|ephemeral|image|persistentVolumeClaim|projected|secret)$/;

function breachesOf(pod: unknown): string[] {
  const hostAccess = ['hostNetwork', 'hostPID', 'hostIPC'].filter((field) => at(pod, field));
  const volumes = listAt(pod, 'volumes').flatMap((volume) =>
    Object.keys(recordAt(volume)).filter((field) => !RESTRICTED_VOLUMES.test(field)),
  );
  const containers = [...listAt(pod, 'containers'), ...listAt(pod, 'initContainers')].flatMap((container) => {
    const context = { ...recordAt(pod, 'securityContext'), ...recordAt(container, 'securityContext') };
    const isBreached = {
      privileged: context.privileged,
      allowPrivilegeEscalation: context.allowPrivilegeEscalation !== false,
      capabilities:
        !listAt(context, 'capabilities', 'drop').includes('ALL') ||
        listAt(context, 'capabilities', 'add').some((name) => name !== 'NET_BIND_SERVICE'),
      runAsNonRoot: !context.runAsNonRoot,
      runAsUser: context.runAsUser === 0,
      seccompProfile: (at(context, 'seccompProfile', 'type') ?? 'Unconfined') === 'Unconfined',
      hostPort: listAt(container, 'ports').some((port) => at(port, 'hostPort')),
    };
    return Object.entries(isBreached).flatMap(([field, breached]) =>
      breached ? `${field} in the container ${at(container, 'name')}` : [],
    );
  });
  return [...hostAccess, ...volumes.map((type) => `its ${type} volume`), ...containers];
}
