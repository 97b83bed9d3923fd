// The main container, the init containers and the sidecars, which all take the same keys.

import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { recordAt, textAt } from '../../../values.js';
import { MAIN_CONTAINER } from '../../label-keys.js';
import type { ContainerDraft, Draft, KeysOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { checkName, slug } from '../types.js';
import { adviseOnImage, commandKeys, renderCommand } from './command.js';
import { adviseOnComputeResources, computeResourceKeys, renderComputeResources } from './compute-resources.js';
import { adviseOnEnv, envKeys, renderEnv } from './env.js';
import { containerPatchKeys, patchContainer } from './kubernetes-fields.js';
import { lifecycleKeys, renderLifecycle } from './lifecycle.js';
import { mountKeys, renderMounts } from './mounts.js';
import { portKeys, renderPorts } from './ports.js';
import { probeKeys, renderProbes } from './probes.js';
import { renderSecretVolumes, secretVolumeKeys } from './secrets.js';
import { renderSecurity, securityKeys } from './security.js';
import type { claimKeys } from './storage.js';
import { renderClaims } from './storage.js';

export const eachContainerKeys = (kit: Kit) => ({
  ...commandKeys(),
  ...computeResourceKeys(),
  ...portKeys(),
  ...probeKeys(kit),
  ...envKeys(kit),
  ...mountKeys(kit),
  ...secretVolumeKeys(kit),
  ...securityKeys(kit),
  ...lifecycleKeys(kit),
  ...containerPatchKeys(),
});

export const extraContainerKeys = (kit: Kit) => {
  const byName = t
    .pairs(
      kit.struct({
        image: t.string.optional().describe("The container's image. Default: the instance's."),
        ...eachContainerKeys(kit),
      }),
    )
    .optional();
  return {
    container_name: t.string.optional().describe("The main container's name. Default: the instance's."),
    container_after: t.string
      .optional()
      .describe('The sidecar that the main container comes after in the pod. Default: it comes first.'),
    init: byName.describe(
      'Containers, by name, that each run to their end before the main one starts. Each takes the container keys.',
    ),
    sidecars: byName.describe('Containers, by name, that run beside the main one. Each takes the container keys.'),
  };
};

type ContainerKeys = KeysOf<typeof eachContainerKeys>;
type Keys = ContainerKeys & KeysOf<typeof extraContainerKeys> & KeysOf<typeof claimKeys>;

export interface Containers {
  readonly containers: unknown[];
  readonly initContainers: unknown[] | undefined;
}

export function renderContainers(keys: Keys, draft: Draft, advise: boolean): Containers {
  const { config, scope } = draft;
  const render = (
    name: string,
    own: ContainerKeys & { readonly image?: string | undefined },
    within: KeyScope,
  ): unknown => {
    const isMain = own === keys;
    const parts = {
      container: { name, image: isMain ? config.release.image : (own.image ?? config.release.image) },
      scope: within,
      draft,
    };
    checkName(within, isMain ? ['container_name'] : [], name, 'a container');
    for (const feature of [
      renderCommand,
      renderLifecycle,
      renderComputeResources,
      renderPorts,
      renderProbes,
      renderEnv,
      renderMounts,
      renderSecretVolumes,
    ])
      feature(own, parts);
    if (isMain) renderClaims(keys, parts);
    renderSecurity(own, keys, parts);
    if (advise) adviseOn(own, parts);
    const patched = patchContainer(parts);
    draft.containerScopes.set(textAt(patched, 'name') ?? name, within);
    return patched;
  };
  const group = (key: 'init' | 'sidecars'): unknown[] =>
    Array.from(keys[key] ?? [], ([name, own]) => render(name, own, scope.within(key, name)));

  const main = render(keys.container_name ?? slug(config.instance), keys, scope);
  const [init, sidecars] = [group('init'), group('sidecars')];
  checkNames(keys, [main, ...init, ...sidecars], scope);
  // An ordinary sidecar would keep a CronJob's run from ever ending.
  const native =
    draft.kind === 'CronJob'
      ? sidecars.splice(0).map((sidecar) => ({ ...recordAt(sidecar), restartPolicy: 'Always' }))
      : [];
  return {
    containers: inPodOrder(main, sidecars, keys, draft),
    initContainers: init.length + native.length > 0 ? [...init, ...native] : undefined,
  };
}

function inPodOrder(main: unknown, sidecars: readonly unknown[], keys: Keys, draft: Draft): unknown[] {
  const { container_after: earlier } = keys;
  const place = sidecars.findIndex((sidecar) => textAt(sidecar, 'name') === earlier) + 1;
  if (place > 0) draft.annotations[MAIN_CONTAINER] = textAt(main, 'name') ?? '';
  else if (draft.kind === 'CronJob') draft.scope.noEffect(['container_after'], "a CronJob's sidecars start first");
  else if (earlier !== undefined)
    draft.scope.error(
      ['container_after'],
      `there is no sidecar ${earlier}`,
      'Name one of sidecars, or remove the key.',
    );
  return sidecars.toSpliced(place, 0, main);
}

function adviseOn(keys: ContainerKeys, parts: ContainerDraft): void {
  adviseOnImage(parts);
  adviseOnComputeResources(keys, parts);
  adviseOnEnv(parts);
}

function checkNames(keys: Keys, all: readonly unknown[], scope: KeyScope): void {
  const names = all.map((container) => textAt(container, 'name'));
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated !== undefined) {
    scope.error(
      [keys.sidecars?.has(repeated) ? 'sidecars' : 'init', repeated],
      `two containers would be named ${repeated}`,
      'Rename one. The main container is named after the instance, or by container_name.',
    );
  }
}
