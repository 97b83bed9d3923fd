import { keyError } from '../key-problem.js';
import { child, type MappingNode, type Node, nearest } from '../node.js';
import { ConfigError } from '../problem.js';
import { expectMapping, parseKnownKeys, parseValue } from '../schema/parse.js';
import * as t from '../schema/types.js';
import type { Settings } from '../settings.js';
import type { InstanceKeys } from './keys/instance.js';
import { controlKeys, deploymentKeys } from './keys/service.js';
import { fillTemplate } from './python.js';
import type { ServiceFiles } from './service-files.js';

/** Which code an instance runs, and whether it runs. */
export interface Release {
  readonly deployGroup: string;
  /** The image's name includes its registry. */
  readonly image: string;
  /** As `deployments.json` or the `image` key has it. */
  readonly dockerImage: string;
  /** As `deployments.json` has it. Rendering goes by the image instead. */
  readonly gitSha?: string;
  readonly imageVersion: string | undefined;
  /** `start`, `stop`, or whatever else `deployments.json` says, which also means no replicas. */
  readonly desiredState: string;
  readonly forceBounce: string | undefined;
}

interface Subject {
  readonly service: string;
  readonly instance: string;
  readonly cluster: string;
  readonly keys: Pick<InstanceKeys, 'deploy_group'> &
    Partial<Pick<InstanceKeys, 'image' | 'desired_state' | 'force_bounce' | 'docker_url'>>;
  readonly source: MappingNode;
  readonly settings: Settings;
}

/** The reason instead, for an instance that has never been deployed. */
export function findRelease(
  subject: Subject,
  files: Pick<ServiceFiles, 'deployments' | 'defaults'>,
): Release | { skipped: string } {
  const { service, instance, cluster, keys, settings } = subject;
  if (keys.image !== undefined) {
    return {
      deployGroup: deployGroupOf(subject),
      image: keys.image,
      dockerImage: keys.image,
      imageVersion: undefined,
      desiredState: keys.desired_state ?? 'start',
      forceBounce: keys.force_bounce ?? undefined,
    };
  }

  const lacks = settings.profile.plainCluster ? 'it has no image key, and ' : '';
  if (!files.deployments) return { skipped: `${lacks}${service} has no deployments.json` };
  const deployGroup = deployGroupOf(subject);
  const controlName = `${service}:${cluster}.${instance}`;
  const deploymentNode = lookUp(files.deployments, ['v2', 'deployments', deployGroup]);
  const controlNode = lookUp(files.deployments, ['v2', 'controls', controlName]);
  if (!deploymentNode) return { skipped: `${lacks}deployments.json has no deploy group ${deployGroup}` };
  if (!controlNode) return { skipped: `${lacks}deployments.json has no control ${controlName}` };

  const deployment = parseKnownKeys(deploymentKeys, deploymentNode);
  const control = parseKnownKeys(controlKeys, controlNode);

  return {
    deployGroup,
    image: keys.docker_url ?? inRegistry(deployment.docker_image, deploymentNode, settings, files),
    dockerImage: deployment.docker_image,
    gitSha: deployment.git_sha,
    imageVersion: deployment.image_version ?? undefined,
    desiredState: keys.desired_state ?? control.desired_state,
    forceBounce: [control.force_bounce, keys.force_bounce].filter(Boolean).join(' ') || undefined,
  };
}

export function standInRelease(subject: Subject): Release {
  const image = subject.keys.docker_url ?? 'not-deployed:paasta-0';
  const deployGroup = deployGroupOf(subject);
  return {
    deployGroup,
    image,
    dockerImage: image,
    imageVersion: undefined,
    desiredState: 'start',
    forceBounce: undefined,
  };
}

function lookUp(root: Node, path: string[]): Node | undefined {
  return path.reduce<Node | undefined>((node, key) => node && expectMapping(node).entries.get(key)?.value, root);
}

function deployGroupOf({ keys, source, cluster, service, instance }: Subject): string {
  const group = fillTemplate(keys.deploy_group, { cluster, service, instance });
  if (group !== undefined) return group;
  const message = `${keys.deploy_group} has an unknown placeholder`;
  throw keyError({ source }, ['deploy_group'], message, 'Use only {cluster}, {service} and {instance}.');
}

function inRegistry(
  image: string,
  deployment: Node,
  settings: Settings,
  { defaults }: Pick<ServiceFiles, 'defaults'>,
): string {
  const place = nearest(deployment, ['docker_image']);
  if (image === '') throw ConfigError.at(place, 'docker_image is empty', 'Mark an image for this deploy group.');
  const registry =
    defaults && child(defaults, 'docker_registry')
      ? parseValue(t.string, defaults, 'docker_registry')
      : settings.keys.docker_registry;
  if (registry !== undefined) return `${registry}/${image}`;
  if (settings.profile.plainCluster) return image;
  const fix = `Set docker_registry in ${settings.source.file.path} or in service.yaml.`;
  throw ConfigError.at(place, 'there is no registry for this image', fix);
}
