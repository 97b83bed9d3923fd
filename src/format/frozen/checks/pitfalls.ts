import { keyProblem } from '../../../config/key-problem.js';
import { nearest, type Path } from '../../../config/node.js';
import { MAX_PROBLEMS } from '../../../config/parse/limits.js';
import { collectProblems, describePlace } from '../../../config/problem.js';
import type { Problem } from '../../../results.js';
import { groupBy } from '../../../values.js';
import { withoutTrailingSlashes } from '../names.js';
import type { InstanceObjects } from '../objects.js';
import { type HostVolume, hostVolumeIdentity, listedHostVolumes } from '../pod/host-volumes.js';
import { poolExpressions } from '../pod/placement.js';
import { hostVolumeName } from '../pod/volumes.js';
import { isAutoscaled, isBespoke } from '../scaling.js';
import { droppedDefaults } from './dropped-defaults.js';
import { IGNORED_KEY_CHECKS } from './ignored-keys.js';
import { type Check, DEFECT_CHECKS } from './paasta-defects.js';
import { preStopHook } from './pre-stop.js';
import { invertedBounds } from './refusals.js';
import { VARIABLE_CHECKS } from './variables.js';

/** A StatefulSet's pods get a label of its name and a hash of 11 characters. */
const LONGEST_STATEFUL_NAME = 52;
/** The usual modes whose decimal form also looks like an octal one, such as 420 for 0644. */
const DECIMAL_MODES = [0o640, 0o644, 0o660, 0o664, 0o770, 0o775, 0o777];

/** Adds the pitfalls. One says what will happen, so it replaces the warning from reading (`read`) the same value. */
export function withPitfalls(
  problems: readonly Problem[],
  read: readonly Problem[],
  objects: InstanceObjects,
): Problem[] {
  const warnings = collectProblems([], () => pitfalls(objects)) ?? [];
  const explained = new Set(warnings.map(describePlace));
  const isExplained = (problem: Problem): boolean =>
    problem.severity === 'warning' &&
    problem.key !== undefined &&
    read.includes(problem) &&
    explained.has(describePlace(problem));
  return [...problems.filter((problem) => !isExplained(problem)), ...warnings, ...invertedBounds(objects, 'error')];
}

function pitfalls(desired: InstanceObjects): Problem[] {
  const { config } = desired;
  const problems: Problem[] = [];
  const warn: Parameters<Check>[1] = (path, ...words) => problems.push(keyProblem('warning', config, path, ...words));
  const defects = config.settings.profile.defects ? DEFECT_CHECKS : [];
  const checks = [scaling, hostPaths, fileModes, placement, preStopHook, ...VARIABLE_CHECKS, ...IGNORED_KEY_CHECKS];
  for (const check of [...checks, ...defects]) check(desired, warn);
  return [...problems, ...droppedDefaults(desired)].slice(0, MAX_PROBLEMS);
}

const scaling: Check = ({ config, workload, hpa, name, service }, warn) => {
  const { keys, release, mesh } = config;
  if (isAutoscaled(config) && !hpa && !isBespoke(config) && release.desiredState === 'start') {
    const stuck = `gets no HPA: it starts with ${keys.max_instances} replicas and stays there`;
    if (keys.min_instances === 0) warn(['min_instances'], `with 0 the instance ${stuck}`, 'Use 1 or more.');
    else if (workload.kind === 'StatefulSet') warn(['max_instances'], `a StatefulSet ${stuck}`, 'Use instances.');
  }
  if (workload.kind === 'StatefulSet' && name.length > LONGEST_STATEFUL_NAME) {
    warn(
      [],
      `a StatefulSet whose name has over ${LONGEST_STATEFUL_NAME} characters can make no pods`,
      'Shorten the name.',
    );
  }
  if (service?.spec.clusterIP === 'None' && keys.expose && keys.expose.port !== keys.container_port) {
    warn(
      ['expose', 'port'],
      `a StatefulSet's Service is headless, so clients reach port ${keys.container_port}`,
      'Use that port.',
    );
  }
  if (!mesh.registrations[0]?.startsWith(`${config.service}.`)) {
    const message = `names another service, but the smartstack.yaml of ${config.service} decides whether this is in the mesh`;
    warn(['registrations', 0], message, "Put one of this service's own registrations first.");
  }
};

const hostPaths: Check = ({ config }, warn) => {
  const volumes = listedHostVolumes(config);
  const at = (volume: HostVolume | undefined): Path => {
    const index = volume ? config.keys.extra_volumes.indexOf(volume) : -1;
    return index < 0 ? [] : ['extra_volumes', index];
  };
  for (const same of groupBy(volumes, ({ hostPath }) => hostVolumeName(hostPath)).values()) {
    const paths = [...new Set(same.map(({ hostPath }) => withoutTrailingSlashes(hostPath)))];
    if (paths.length > 1)
      warn(
        at(same.at(-1)),
        `${paths.join(' and ')} become one volume, so a mount shows the wrong folder`,
        'Rename one.',
      );
  }
  for (const same of groupBy(volumes, hostVolumeIdentity).values()) {
    const paths = [...new Set(same.map(({ containerPath }) => withoutTrailingSlashes(containerPath)))];
    if (paths.length > 1)
      warn(
        at(same.at(-1)),
        `the mounts at ${paths.join(' and ')} are taken for duplicates, and only the last is made`,
        'Change a path.',
      );
  }
};

const fileModes: Check = ({ config: { keys, source } }, warn) => {
  const paths = keys.secret_volumes.flatMap(({ items = [] }, index): Path[] => [
    ['secret_volumes', index, 'default_mode'],
    ...items.map((_, item) => ['secret_volumes', index, 'items', item, 'mode']),
  ]);
  for (const path of paths) {
    const node = nearest(source, path);
    if (node.kind !== 'scalar' || !/^[4-7][0-7]{2}$/.test(node.source) || DECIMAL_MODES.includes(Number(node.value)))
      continue;
    warn(
      path,
      `${node.source} is decimal, which is the mode 0${Number(node.value).toString(8)}`,
      `Write "0${node.source}".`,
    );
  }
};

const placement: Check = ({ config }, warn) => {
  const { node_selectors: selectors, node_selectors_preferred: preferred } = config.keys;
  for (const [index, { preferences }] of preferred.entries()) {
    for (const [label, value] of preferences) {
      if (typeof value === 'string')
        warn(
          ['node_selectors_preferred', index, 'preferences', label],
          'a single value is dropped here',
          `Write [${value}].`,
        );
    }
  }
  if (selectors?.has('habitat') && poolExpressions(config).length > 0) {
    warn(
      ['node_selectors', 'habitat'],
      "doesn't count as choosing a zone, so the pool's zones are required too",
      'Write yelp.com/habitat.',
    );
  }
};
