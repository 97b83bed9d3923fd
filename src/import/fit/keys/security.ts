import type { Fields } from '../../../values.js';
import { at, recordAt, unlessEmpty } from '../../../values.js';
import { defined } from '../../objects.js';
import { isSame } from '../meaning.js';
import type { Proposal } from './proposal.js';
import { each, only } from './proposal.js';

/** `pod` is the pod's `spec` for the main container, whose keys say who the whole pod runs as. */
export function proposeSecurity(container: unknown, pod: unknown): Proposal[] {
  const own = recordAt(container, 'securityContext');
  const context = pod ? recordAt(pod, 'securityContext') : own;
  const alone = defined({
    ...(pod ? identityIn(own) : {}),
    read_only_root: own.readOnlyRootFilesystem === false ? false : undefined,
    selinux: own.seLinuxOptions,
  });
  return [
    only({ security: context.runAsNonRoot === true ? 'restricted' : undefined }),
    ...each({
      ...identityIn(context),
      read_only_root: own.readOnlyRootFilesystem || undefined,
      cap_drop: at(own, 'capabilities', 'drop'),
      cap_add: at(own, 'capabilities', 'add'),
      privileged: own.privileged,
      privilege_escalation: own.allowPrivilegeEscalation,
      // Many charts leave an empty context, which is stored too.
      container_security: isSame(at(container, 'securityContext'), {}) ? {} : unlessEmpty(alone),
      fs_group: context.fsGroup,
      fs_group_change_policy: context.fsGroupChangePolicy,
      supplemental_groups: context.supplementalGroups,
    }),
  ];
}

function identityIn({ runAsUser: user, runAsGroup: group, runAsNonRoot, seccompProfile }: Fields): Fields {
  const seccomp = at(seccompProfile, 'type');
  return {
    run_as: user !== undefined && group !== undefined ? `${user}:${group}` : user,
    non_root: runAsNonRoot,
    seccomp: seccomp === 'Localhost' ? undefined : seccomp,
  };
}
