import type { LoadedInstance } from '../../config/instance.js';
import { MANIFESTS } from '../../config/instance.js';
import { ConfigError, dedupe, isError } from '../../config/problem.js';
import { didYouMean } from '../../config/schema/explain.js';
import { Selection } from '../../config/selector.js';
import { UserError } from '../../errors.js';
import type { SetImageOptions } from '../../options.js';
import { groupBy } from '../../values.js';
import { describeCluster } from '../clusters.js';
import type { Deployed, ImageSource, ServiceReading } from './survey.js';
import { deployedIn, extraContainersOf, imageSourceOf } from './survey.js';
import { repositoryOf } from './wanted-image.js';

export interface ImageTarget extends Deployed {
  readonly source: ImageSource;
  readonly wanted: string;
}

/** `readings` are those of the selected clusters. What is selected and keeps its image is added to `warnings`. */
export function chooseTargets(
  readings: readonly ServiceReading[],
  wanted: (current: string) => string,
  options: SetImageOptions,
  warnings: string[],
): ImageTarget[] {
  const { selector, container } = options;
  const selection = new Selection([selector]);
  const services = readings.filter(({ service }) => selection.mayInclude(service.name));
  const loaded = services.flatMap(({ files, service }) =>
    service.instances
      .filter((each) => selection.includes(each) && !isManifests(each, readings))
      .map((instance) => ({ files, instance })),
  );
  // An instance that can't be read may share a value with one that is selected.
  const errors = services
    .flatMap(({ service }) => [service, ...service.instances])
    .flatMap(({ problems }) => problems.filter(isError));
  if (errors.length > 0) throw new ConfigError(dedupe(errors));
  if (loaded.length === 0) throw noInstance(selector, readings);

  const skipped = loaded.flatMap(({ files, instance }) =>
    instance.status === 'skipped'
      ? `${instance.id} in ${describeCluster(files)} has no image to change, since ${instance.reason}.`
      : [],
  );
  const targets = services.flatMap(deployedIn).flatMap((deployed): ImageTarget[] => {
    const source = selection.includes(deployed.config) ? imageSourceOf(deployed, container) : undefined;
    return source ? [{ ...deployed, source, wanted: wanted(source.image) }] : [];
  });
  if (targets.length === 0 && container !== undefined)
    throw new UserError(
      `Nothing that ${selector} selects has an init container or a sidecar named ${container}`,
      'Check the name. For the main container, leave out --container.',
    );
  if (targets.length === 0) throw new UserError(skipped.join(' '), 'Give it its first image by hand.');
  warnings.push(...skipped);
  const chosen = ofOneApplication(targets, options, warnings);
  if (container !== undefined) return chosen;
  const selected = services.flatMap(deployedIn).filter(({ config }) => selection.includes(config));
  const followers = selected.flatMap((deployed) => followersIn(deployed, chosen));
  return [...chosen, ...followers];
}

/** The init containers and sidecars that name the very image that is replaced, in an instance that runs another. */
function followersIn(deployed: Deployed, chosen: readonly ImageTarget[]): ImageTarget[] {
  if (chosen.some(({ config }) => config === deployed.config)) return [];
  return extraContainersOf(deployed).flatMap(({ name, image }) => {
    const leader =
      image && chosen.find(({ reading, source }) => reading === deployed.reading && source.image === image.source);
    const source = leader && imageSourceOf(deployed, name);
    return leader && source ? { ...deployed, source, wanted: leader.wanted } : [];
  });
}

function isManifests({ instance }: LoadedInstance, [reading]: readonly ServiceReading[]): boolean {
  return instance === MANIFESTS && reading?.run.edition === 2;
}

export function noInstance(selector: string, readings: readonly ServiceReading[]): UserError {
  const clusters = [...new Set(readings.map(({ files }) => describeCluster(files)))];
  const names = readings.flatMap(deployedIn).flatMap(({ config }) => [config.id, config.service]);
  const suggestion = didYouMean(selector, names);
  return new UserError(
    `${JSON.stringify(selector)} matches no instance with an image in ${clusters.join(', ')}`,
    suggestion ? `Did you mean ${suggestion}?` : '"aldente list" shows the instances.',
  );
}

/** A service may hold a database beside its application, and a new build of the one is no image for the other. */
function ofOneApplication(
  targets: ImageTarget[],
  { selector, image }: SetImageOptions,
  warnings: string[],
): ImageTarget[] {
  const ids = new Set(targets.map(({ config }) => config.id));
  const usersByRepository = new Map(
    Array.from(
      groupBy(targets, ({ source }) => repositoryOf(source.image)),
      ([repository, users]) => [repository, new Set(users.map(({ config }) => config.id))],
    ),
  );
  // One instance may come from another registry in each cluster.
  if ([...usersByRepository.values()].some((users) => users.size === ids.size)) return targets;

  const meant = image === undefined ? undefined : usersByRepository.get(repositoryOf(image));
  if (!meant) {
    const running = Array.from(usersByRepository, ([repository, users]) => `${repository} (${[...users].join(', ')})`);
    throw new UserError(
      `${selector} selects instances of different images: ${running.join(', ')}`,
      'Select fewer, or give a whole image from one of those repositories.',
    );
  }
  const others = targets.filter(({ config }) => !meant.has(config.id));
  warnings.push(
    ...new Set(others.map(({ config, source }) => `${config.id} keeps ${source.image}, which is another image.`)),
  );
  return targets.filter(({ config }) => meant.has(config.id));
}
