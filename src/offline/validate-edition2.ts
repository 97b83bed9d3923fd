import { unusedGroup } from '../config/edition2/group-files.js';
import { mergeLayers } from '../config/edition2/layers.js';
import { presetsOf } from '../config/edition2/presets.js';
import { unusedSharedFiles } from '../config/edition2/shared-folder.js';
import type { Folder } from '../config/folder.js';
import { nearest } from '../config/node.js';
import { problemAt } from '../config/problem.js';
import { isUnknownKey } from '../config/schema/explain.js';
import type { Selection } from '../config/selector.js';
import type { Tree } from '../config/tree.js';
import { serviceNames } from '../config/tree.js';
import type { Bundle } from '../format/bundle.js';
import { objectKey } from '../format/collisions.js';
import { keysOf } from '../format/edition2/keys.js';
import type { KindResources } from '../format/resources.js';
import { describeRef } from '../kube/resources.js';
import { readServiceSecrets } from '../reconcile/read/secret-uses.js';
import type { Problem } from '../results.js';
import { hasEnvironment } from '../secrets/environments.js';
import { SHARED_SERVICE } from '../secrets/file.js';
import { hasKnownFormat, mergeSecrets } from '../secrets/wanted.js';
import { groupBy } from '../values.js';
import { refsOf } from '../wrappers/secret.js';
import { resourceBundles } from './deployed.js';
import { hasSecretOfGroup } from './secrets/advice.js';

// What `validate` finds in a tree of edition 2 as a whole. Its secrets and custom resources are part of every pass.

export function checkWholeTree(
  tree: Tree,
  bundles: readonly Bundle[],
  kinds: readonly KindResources[],
  selection: Selection,
): Problem[] {
  return [
    ...misplacedFiles(tree.root),
    ...unusedGroup(tree.root, tree.run).filter(() => !hasSecretOfGroup(tree)),
    ...(selection.mayInclude(SHARED_SERVICE) ? unusedSharedFiles(tree.root, serviceNames(tree.root), tree.run) : []),
    ...unknownKeysInPresets(tree),
    ...undeployableSecrets(tree, selection),
    ...resourceClashes(tree, bundles, kinds, selection),
  ];
}

/** A preset that nothing uses yet is checked too. It may lack keys that its users will bring. */
function unknownKeysInPresets({ run }: Tree): Problem[] {
  return [...presetsOf(run).values()].flatMap((preset) =>
    keysOf({ source: mergeLayers([preset]) }).problems.filter(isUnknownKey),
  );
}

function misplacedFiles(root: Folder): Problem[] {
  return root.names
    .filter((name) => /^(service|kubernetes(-.+)?)\.ya?ml$/.test(name))
    .map((name) =>
      problemAt('warning', root.pathOf(name), 'this file is not read', "Move it into a service's folder."),
    );
}

function undeployableSecrets({ root, run, services }: Tree, selection: Selection): Problem[] {
  if (!hasEnvironment(run)) {
    const place = nearest(run.settings.source, ['vault_cluster_map']);
    return [
      problemAt('error', place, `vault_cluster_map has no cluster ${run.cluster}`, 'Add it, with its environment.'),
    ];
  }
  const { secrets } = mergeSecrets(services.map((service) => readServiceSecrets(root, service.name, run, {}, service)));
  const namesakes = groupBy(secrets, (secret) => describeRef(refsOf(secret).secret));
  return [...namesakes].flatMap(([name, same]) =>
    same
      .filter(({ owner }) => owner === SHARED_SERVICE || selection.mayInclude(owner))
      .flatMap((secret) => {
        const { path } = secret;
        const rival = same.find((other) => other.path !== path);
        if (rival)
          return problemAt('error', path, `this and ${rival.path} would both be ${name}`, 'Rename one of them.');
        if (hasKnownFormat(secret)) return [];
        return problemAt(
          'error',
          path,
          "the ciphertext is neither age's nor Vault transit's",
          'Set it again with "aldente secrets set".',
        );
      }),
  );
}

function resourceClashes(
  { root }: Tree,
  bundles: readonly Bundle[],
  kinds: readonly KindResources[],
  selection: Selection,
): Problem[] {
  const resources = new Map(resourceBundles(kinds).map(({ bundle }) => [objectKey(bundle.primary), bundle]));
  return bundles.flatMap((bundle) =>
    bundle.members.flatMap((member, index): Problem[] => {
      const rival = resources.get(objectKey(member));
      if (!rival || !(selection.includes(bundle) || selection.includes(rival))) return [];
      const message = `${bundle.id} and the custom resource ${rival.id} both want ${member.kind} ${rival.namespace}/${member.metadata.name}`;
      return [
        {
          ...problemAt('error', root.pathOf(bundle.service), message, 'Rename or remove one of them.'),
          ...bundle.origins?.[index],
        },
      ];
    }),
  );
}
