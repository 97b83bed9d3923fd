import { SETTINGS_FILE } from '../config/settings.js';
import type { Target } from '../config/target.js';
import type { KubeObject, Labels } from './bundle.js';
import type { Identity } from './identity.js';
import { identityLabels } from './identity.js';
import {
  ALDENTE_LABEL,
  APP_LABEL,
  DESIRED_STATE_ANNOTATIONS,
  PAASTA_LABEL,
  paastaSelectorLabels,
  YELP_LABEL,
} from './label-keys.js';

// How objects in a cluster say whose they are, and which of their fields are ours. The planner and the wrappers ask a
// convention, and know of no edition and no profile.

export interface Convention {
  /** The labels of an object's service, instance, cluster and config sha. */
  readonly keys: Identity['keys'];
  /** Users choose labels and fields freely, so a patched object lists the ones that we set. Otherwise they are fixed. */
  readonly listsFields: boolean;
  /**
   * Users choose names, so members are known by their labels, and an object can be adopted or pass to another instance.
   * Otherwise every object is named after its instance.
   */
  readonly hasFreeNames: boolean;
  /** Pods carry the config sha and the version of the code, so a new sha always means a new template. */
  readonly labelsPods: boolean;
  /** Deployers of several instance types share the labels, so a workload must prove which one made it. */
  readonly hasInstanceTypes: boolean;
  /** A workload that the config has stopped says so in an annotation. */
  readonly marksStops: boolean;
  /** An instance may trade its volume claims for empty ones, as it may under PaaSTA. */
  readonly mayStrandClaims: boolean;
  /** The kinds that it never makes, and that its accounts may have no right to list. */
  readonly unusedKinds: readonly string[];
  /** The annotations in which an operator is asked to start or stop. */
  readonly desiredStateKeys: readonly string[];
  /** The ConfigMap of the autoscaling overrides, given the name of the tree's own state. */
  overridesName(stateName: string): string;
  /** The labels that select one instance's workloads. */
  selectorOf(target: Target, instance: Pick<Identity, 'service' | 'instance'>): Labels;
  secretLabels(cluster: string, service: string): Labels;
}

export const PAASTA_OVERRIDES = 'paasta-autoscaling-overrides';

const PAASTA: Convention = {
  keys: PAASTA_LABEL,
  listsFields: false,
  hasFreeNames: false,
  labelsPods: true,
  hasInstanceTypes: true,
  marksStops: false,
  mayStrandClaims: true,
  unusedKinds: ['CronJob', 'Service'],
  desiredStateKeys: DESIRED_STATE_ANNOTATIONS,
  overridesName: () => PAASTA_OVERRIDES,
  selectorOf: (_, instance) => paastaSelectorLabels(instance),
  secretLabels: (_, service) => ({ [PAASTA_LABEL.service]: service, [YELP_LABEL.service]: service }),
};

const NAMESPACE_POLICIES = ['LimitRange', 'RoleBinding'];

/** Edition 1 has PaaSTA's labels in a cluster that has never seen PaaSTA. */
const PAASTA_IN_PLAIN_CLUSTER: Convention = {
  ...PAASTA,
  mayStrandClaims: false,
  unusedKinds: ['CronJob', ...NAMESPACE_POLICIES],
};

const OURS: Convention = {
  keys: ALDENTE_LABEL,
  listsFields: true,
  hasFreeNames: true,
  labelsPods: false,
  hasInstanceTypes: false,
  marksStops: true,
  mayStrandClaims: false,
  unusedKinds: NAMESPACE_POLICIES,
  desiredStateKeys: ['aldente.dev/desired-state'],
  overridesName: (stateName) => `${stateName}.overrides`,
  selectorOf: identityLabels,
  secretLabels: (cluster, service) => ({
    [ALDENTE_LABEL.cluster]: cluster,
    [ALDENTE_LABEL.service]: service,
    [APP_LABEL.managedBy]: 'aldente',
  }),
};

/** The convention that a run writes by. */
export function conventionFor({
  edition,
  profile,
}: Pick<Target, 'edition'> & Partial<Pick<Target, 'profile'>>): Convention {
  if (edition === 2) return OURS;
  return profile?.plainCluster ? PAASTA_IN_PLAIN_CLUSTER : PAASTA;
}

/** The convention that a rendered or a live object was made by. */
export function conventionOf(object: KubeObject | { readonly labels: Readonly<Labels> }): Convention {
  const labels = 'metadata' in object ? object.metadata.labels : object.labels;
  return labels?.[ALDENTE_LABEL.service] === undefined ? PAASTA : OURS;
}

/** Why this run may not replace a workload that other settings made, since a lost file changes the settings. */
export function whyOtherSettings(
  name: string,
  labels: Readonly<Labels>,
  target: Target,
  maySwitch = false,
): string | undefined {
  const isOurs = conventionOf({ labels }) === OURS;
  if (isOurs && target.edition === 1)
    return `${name} was made by edition 2, and this tree is not of that edition. Put "edition: 2" back in ${SETTINGS_FILE}, or delete that object.`;
  // The two profiles' shas differ in length.
  const made = isOurs || /^config[0-9a-f]{10}$/.test(labels[PAASTA_LABEL.configSha] ?? '') ? 'standalone' : 'paasta';
  if (made === target.profile.name || maySwitch) return undefined;
  const fix = made === 'paasta' ? 'Check that the system config directory is there' : 'Use --profile standalone';
  return `${name} was made under the ${made} profile, and this run uses ${target.profile.name}. ${fix}, or give --switch-profile, which restarts its pods.`;
}
