import { clustersInGroup } from '../../config/edition2/groups.js';
import type { Folder } from '../../config/folder.js';
import { locate } from '../../config/problem.js';
import { Selection } from '../../config/selector.js';
import { readSettings } from '../../config/settings.js';
import { openRoot, serviceNames } from '../../config/tree.js';
import { UserError } from '../../errors.js';
import { replaceFiles } from '../../files.js';
import type { SetImageOptions, TreeOptions } from '../../options.js';
import type { ImageReport } from '../../results.js';
import type { ClusterFiles } from '../clusters.js';
import { clustersIn, describeCluster, noClusters } from '../clusters.js';
import type { EditScope } from './cluster-image.js';
import { planEdits } from './edits.js';
import type { ServiceReading } from './survey.js';
import { containerOf, extraContainersOf, readServices } from './survey.js';
import type { ImageTarget } from './targets.js';
import { chooseTargets } from './targets.js';
import type { Verified } from './verify.js';
import { verifyEdits } from './verify.js';
import { repositoryOf, wantedImage } from './wanted-image.js';

// `set-image` edits the tree's files, and nothing else.

export function changeImages(options: SetImageOptions): ImageReport {
  const wanted = wantedImage(options);
  const root = openRoot(options);
  const named = options.allClusters ? undefined : (options.cluster ?? defaultCluster(root, options));
  // The clusters that aren't selected are read too, as they may share values with those that are.
  const clusters = clustersIn(root, { ...options, eks: false });
  const selected = clusters.filter(({ cluster, eks }) =>
    named === undefined ? eks || !options.eks : cluster === named && eks === (options.eks === true),
  );
  if (selected.length === 0) throw noSuchCluster(root, named, clusters, options);

  const readings = readServices(root, serviceNames(root), clusters, options);
  const warnings: string[] = [];
  const targets = chooseTargets(
    readings.filter(({ files }) => selected.includes(files)),
    wanted,
    options,
    warnings,
  );
  const scope = { selection: new Selection([options.selector]), isPerCluster: selected.length < clusters.length };
  const report = writeImages(root, readings, targets, scope, options);
  return { ...report, warnings: [...new Set([...warnings, ...report.warnings])] };
}

/** Gives every target its image, or writes nothing. `readings` are those of all clusters. */
export function writeImages(
  root: Folder,
  readings: readonly ServiceReading[],
  targets: readonly ImageTarget[],
  scope: EditScope,
  options: TreeOptions & Pick<SetImageOptions, 'dryRun'>,
): ImageReport {
  const { dryRun = false } = options;
  const { files } = planEdits(targets, readings, scope);
  const verified = verifyEdits(root, readings, targets, files, options);
  if (!dryRun) {
    for (const file of files.values()) file.assertUnchangedOnDisk();
    replaceFiles(new Map(Array.from(files.values(), ({ path, bytes }) => [path, bytes])));
  }

  return {
    dryRun,
    files: Array.from(files.values(), ({ path }) => path).sort(),
    instances: targets.map((target) => {
      const { config, reading, source } = target;
      const { file, line } = verified.get(target) ?? locate(source.node);
      const container = containerOf(source);
      return { id: config.id, ...reading.files, container, before: source.image, after: target.wanted, file, line };
    }),
    warnings: [...new Set(targets.flatMap((target) => leftBehind(target, verified.get(target))))],
  };
}

function defaultCluster(root: Folder, options: SetImageOptions): string | undefined {
  return readSettings(root, options).keys.cluster || undefined;
}

export function noSuchCluster(
  root: Folder,
  named: string | undefined,
  clusters: readonly ClusterFiles[],
  options: TreeOptions,
): UserError {
  if (named === undefined || clusters.length === 0) return noClusters(root);
  const members = clustersInGroup({ settings: readSettings(root, options) }, named);
  return new UserError(
    `${root.path} has no cluster ${describeCluster({ cluster: named, eks: options.eks === true })}`,
    members.length > 0
      ? `That is a group. Use one of ${members.join(', ')}.`
      : `Use one of ${clusters.map(describeCluster).join(', ')}.`,
  );
}

/** Names what repeats the old version, and doesn't follow the new one. */
function leftBehind(target: ImageTarget, verified: Verified | undefined): string[] {
  const { config, source, wanted } = target;
  if (source.isOfExtraContainer || !verified) return [];
  const containers = extraContainersOf(verified.deployed).flatMap(({ name, image }) =>
    image && repositoryOf(image.source) === repositoryOf(source.image) && image.source !== wanted
      ? `${config.id}: its container ${name} keeps ${image.source}. Give --container ${name}, or remove that image so that it follows the instance's.`
      : [],
  );
  const version = source.key ? undefined : config.release.imageVersion;
  return [...containers, ...(version ? [`${config.id}: image_version in deployments.json is still ${version}.`] : [])];
}
