// What the API server would refuse, before any write and with the line to mend.

import { keyProblem } from '../../../config/key-problem.js';
import type { Path } from '../../../config/node.js';
import type { InstanceConfig } from '../../../config/paasta/instance.js';
import { MAX_PROBLEMS } from '../../../config/parse/limits.js';
import { unitFix } from '../../../config/schema/units.js';
import type { Problem } from '../../../results.js';
import { DNS_LABEL, DNS_SUBDOMAIN } from '../../../values.js';
import { IMAGE_NAME } from '../../image.js';
import { PAASTA_LABEL, REGISTRATION_PREFIX, YELP_LABEL } from '../../label-keys.js';
import { isQuantity } from '../../quantity.js';
import type { InstanceObjects } from '../objects.js';
import { hasSidecar, SIDECAR_NAME } from '../pod/sidecar.js';
import { podRefusals } from './pod-refusals.js';

type Refuse = (path: Path, message: string, fix: string) => void;

const LABEL_VALUE = /^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/;
const DNS_LABEL_RULE = 'at most 63 lower-case letters, digits and -, with no - at either end';
const LABEL_RULE = 'Use at most 63 letters, digits, -, _ and ., beginning and ending with a letter or a digit.';

const KEY_OF_LABEL = new Map<string, string>([
  [PAASTA_LABEL.pool, 'pool'],
  [PAASTA_LABEL.deployGroup, 'deploy_group'],
  [PAASTA_LABEL.weight, 'weight'],
  [PAASTA_LABEL.prometheusShard, 'prometheus_shard'],
  [PAASTA_LABEL.gitSha, 'docker_url'],
  [YELP_LABEL.costOwner, 'cost_owner'],
]);

const KEY_OF_VOLUME = {
  host: 'extra_volumes',
  aws: 'aws_ebs_volumes',
  secret: 'secret_volumes',
  projected: 'projected_sa_volumes',
};

export function refusals(desired: InstanceObjects): Problem[] {
  const problems: Problem[] = [];
  const refuse: Refuse = (path, ...words) => problems.push(keyProblem('error', desired.config, path, ...words));
  for (const check of [checkNames, checkLabels, checkContainers, checkVolumes, checkClaims, checkScaling])
    check(desired, refuse);
  problems.push(...podRefusals(desired).slice(0, MAX_PROBLEMS));
  // PaaSTA still deploys the workload, and only its HPA is refused.
  problems.push(...invertedBounds(desired, desired.config.profile.defects ? 'warning' : 'error'));
  if (hasSidecar(desired.config)) problems.push(...sidecarRefusals(desired.config));
  return problems.slice(0, MAX_PROBLEMS);
}

function checkNames({ name, namespace, workload, serviceAccount, service }: InstanceObjects, refuse: Refuse): void {
  const rename = 'Rename the instance. Each _ counts as two characters.';
  const container = workload.spec.template.spec.containers[0]?.name ?? '';
  if (!DNS_LABEL.test(namespace)) {
    refuse(['namespace'], `found ${JSON.stringify(namespace)}, wanted ${DNS_LABEL_RULE}`, 'Set a valid namespace.');
  }
  if (!DNS_LABEL.test(container)) refuse([], `the container name ${container} must be ${DNS_LABEL_RULE}`, rename);
  else if (workload.kind === 'StatefulSet' && !DNS_LABEL.test(name)) {
    refuse([], `the StatefulSet name ${name} must be ${DNS_LABEL_RULE}`, rename);
  } else if (service && !(DNS_LABEL.test(name) && /^[a-z]/.test(name))) {
    refuse([], `the Service name ${name} must start with a letter and be ${DNS_LABEL_RULE}`, rename);
  }
  if (serviceAccount && !DNS_SUBDOMAIN.test(serviceAccount.metadata.name)) {
    const fix = 'Use a shorter role, or one that ends in a letter or a digit.';
    refuse(['iam_role'], `${serviceAccount.metadata.name} is not a valid ServiceAccount name`, fix);
  }
}

function checkLabels({ workload }: InstanceObjects, refuse: Refuse): void {
  const { metadata, spec } = workload.spec.template;
  for (const [label, value] of Object.entries(metadata.labels)) {
    if (label.startsWith(REGISTRATION_PREFIX) && !LABEL_VALUE.test(label.slice(REGISTRATION_PREFIX.length))) {
      refuse(['registrations'], `${label} is not a valid label`, LABEL_RULE);
    }
    if (LABEL_VALUE.test(value) || label.startsWith('yelp.com/paasta_')) continue;
    const key = KEY_OF_LABEL.get(label);
    refuse(key ? [key] : [], `${JSON.stringify(value)} is not a valid value for the label ${label}`, LABEL_RULE);
  }
  for (const [label, value] of Object.entries(spec.nodeSelector ?? {})) {
    if (LABEL_VALUE.test(value) || label === YELP_LABEL.pool) continue;
    refuse(['node_selectors', label], `${JSON.stringify(value)} is not a valid label value`, LABEL_RULE);
  }
}

function checkContainers({ config, workload }: InstanceObjects, refuse: Refuse): void {
  const { keys, release, settings } = config;
  if (settings.profile.plainCluster && !IMAGE_NAME.test(release.image)) {
    const fix = 'Write it like registry.example.com/team/app:1.2, in lower case but for the tag.';
    refuse(['image'], `found ${JSON.stringify(release.image)}, wanted an image name`, fix);
  }
  const checkAmount = (path: Path, amount: string, suffix: 'Mi' | 'Gi'): void => {
    if (isQuantity(`${amount}${suffix}`)) return;
    refuse(path, `found ${amount}, wanted a number of ${suffix}B`, unitFix(path, amount) ?? 'Write digits alone.');
  };
  for (const key of ['mem', 'disk'] as const) checkAmount([key], keys[key], 'Mi');
  for (const [index, { size }] of keys.persistent_volumes.entries())
    checkAmount(['persistent_volumes', index, 'size'], size, 'Gi');
  for (const { name, valueFrom } of workload.spec.template.spec.containers[0]?.env ?? []) {
    if (!/^[ -<>-~]+$/.test(name))
      refuse(['env', name], 'not a valid variable name', 'Use printable ASCII, without =.');
    const secret = valueFrom?.secretKeyRef?.name;
    if (secret !== undefined && !DNS_SUBDOMAIN.test(secret) && DNS_LABEL.test(workload.metadata.namespace ?? '')) {
      refuse(['env', name], `${secret} is not a valid Secret name`, "End the secret's name in a letter or a digit.");
    }
  }
}

function checkVolumes({ workload }: InstanceObjects, refuse: Refuse): void {
  const { volumes, containers } = workload.spec.template.spec;
  const keyOf = (name: string): Path =>
    Object.entries(KEY_OF_VOLUME).flatMap(([start, key]) => (name.startsWith(start) ? key : []));
  const names = new Set(workload.spec.volumeClaimTemplates?.map(({ metadata }) => metadata.name));
  for (const { name } of volumes) {
    if (names.has(name)) refuse(keyOf(name), `two volumes would be named ${name}`, 'List each only once.');
    else if (!DNS_LABEL.test(name)) {
      refuse(
        keyOf(name),
        `the volume name ${name} must be ${DNS_LABEL_RULE}`,
        'Use another path or name; / alone is not possible.',
      );
    }
    names.add(name);
  }
  for (const { volumeMounts } of containers) {
    const paths = new Set<string>();
    for (const { name, mountPath } of volumeMounts) {
      if (paths.has(mountPath)) refuse(keyOf(name), `two volumes are mounted at ${mountPath}`, 'Move or remove one.');
      if (!names.has(name)) refuse(['crypto_keys'], 'names no key', 'Add a key to encrypt or decrypt, or remove it.');
      paths.add(mountPath);
    }
  }
}

/** A claim's name is cut at 253 characters, but it is also the name of a volume in each pod. */
function checkClaims({ workload }: InstanceObjects, refuse: Refuse): void {
  for (const [index, { metadata }] of (workload.spec.volumeClaimTemplates ?? []).entries()) {
    if (DNS_LABEL.test(metadata.name)) continue;
    const message = `the volume name ${metadata.name} must be ${DNS_LABEL_RULE}, or no pod can be created`;
    refuse(['persistent_volumes', index, 'container_path'], message, 'Use a shorter or plainer path.');
  }
}

/** The API server refuses an HPA whose minimum is above its maximum. */
export function invertedBounds({ config, hpa }: InstanceObjects, severity: Problem['severity']): Problem[] {
  const { minReplicas = 1, maxReplicas = Infinity } = hpa?.spec ?? {};
  if (minReplicas <= maxReplicas) return [];
  const key = config.keys.horizontal_autoscaling ? 'horizontal_autoscaling' : 'min_instances';
  const fix = 'Lower the minimum or raise the maximum, here or in its autoscaling override.';
  return [keyProblem(severity, config, [key], `${minReplicas} is above the maximum of ${maxReplicas}`, fix)];
}

function checkScaling({ config: { keys }, workload }: InstanceObjects, refuse: Refuse): void {
  const rolling = workload.spec.strategy?.rollingUpdate;
  if (rolling?.maxSurge === '0%' && rolling.maxUnavailable === '0%') {
    refuse(['bounce_margin_factor'], 'with no overprovisioning either, no pod could be replaced', 'Lower it.');
  }
  if (/^-|^(?!100%)\d{3}/.test(String(rolling?.maxUnavailable))) {
    refuse(
      ['bounce_margin_factor'],
      `found ${keys.bounce_margin_factor}, wanted a number from 0 to 1`,
      'Write 95% as 0.95.',
    );
  }
}

function sidecarRefusals(config: InstanceConfig): Problem[] {
  const problems: Problem[] = [];
  if (config.instance.toLowerCase() === SIDECAR_NAME) {
    problems.push(
      keyProblem('error', config, [], `the mesh sidecar is also named ${SIDECAR_NAME}`, 'Rename the instance.'),
    );
  }
  if (!config.settings.keys.hacheck_sidecar_image_url) {
    const message = `${config.id} is in the mesh, but the system config has no hacheck_sidecar_image_url`;
    problems.push(keyProblem('error', config, [], message, 'Add that setting.'));
  }
  return problems;
}
