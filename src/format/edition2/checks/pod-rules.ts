import { isIP } from 'node:net';
import { at, listAt, numberAt, recordAt } from '../../../values.js';
import { checkPodSpec } from '../../pod-checks.js';
import type { Rule, Rules } from './rule.js';
import {
  between,
  choice,
  eachItem,
  isGiven,
  labelKey,
  labels,
  matches,
  notEmpty,
  objectName,
  onlyWarn,
  refuse,
  required,
  shortName,
  unique,
} from './rule.js';

const sharedChecks: Rule = (pod) => checkPodSpec(pod).map(({ path, cause, fix }) => ({ path, message: cause, fix }));

/** Makes a rule for a pod out of one for each container of a list. */
export function eachContainer(list: 'containers' | 'initContainers', rule: Rule): Rule {
  return (pod) =>
    listAt(pod, list).flatMap((container, index) =>
      rule(recordAt(container)).map((found) => ({ ...found, path: [list, index, ...found.path] })),
    );
}

const onlyWhileRunning = ['readinessProbe', 'livenessProbe', 'startupProbe', 'lifecycle'].map((field) =>
  refuse(
    field,
    (_, { restartPolicy }) => restartPolicy !== 'Always',
    'an init container cannot have a probe or a hook',
    'Remove it, or move the container to sidecars.',
  ),
);

/** The API server reads a missing grace period as 30 seconds. */
const sleepsTooLong: Rule = (pod) => {
  const grace = numberAt(pod, 'terminationGracePeriodSeconds') ?? 30;
  const isTooLong = (hooks: unknown): boolean => (numberAt(hooks, 'preStop', 'sleep', 'seconds') ?? 0) > grace;
  const message = `the sleep is longer than the grace period of ${grace} seconds`;
  return eachContainer(
    'containers',
    refuse('lifecycle', isTooLong, message, "Raise the pod's terminationGracePeriodSeconds."),
  )(pod);
};

const noValues = refuse(
  'values',
  (_, { operator }) => String(operator).endsWith('Exist') || operator === 'Exists',
  'this operator takes no values',
  'Remove them.',
);
/** Kubernetes takes leading zeros, and Node doesn't. */
const ipAddress = (field: string): Rule =>
  matches(field, { test: (text) => isIP(text.replace(/\b0+(?=\d)/g, '')) > 0 }, 'an IP address');

const newRestartPolicy = (isNew: (policy: unknown) => boolean): Rule =>
  onlyWarn(refuse('restartPolicy', isNew, 'this needs Kubernetes 1.35 or later', 'Remove it for an older cluster.'));

export const POD_RULES: Rules = {
  V1PodSpec: [
    required('containers'),
    sharedChecks,
    unique('containers', 'name'),
    unique('initContainers', 'name'),
    unique('volumes', 'name'),
    labels('nodeSelector'),
    ...['serviceAccountName', 'priorityClassName', 'runtimeClassName', 'nodeName'].map(objectName),
    ...['hostname', 'subdomain'].map(shortName),
    choice('restartPolicy', 'Always OnFailure Never'),
    choice('dnsPolicy', 'ClusterFirst ClusterFirstWithHostNet Default None'),
    choice('preemptionPolicy', 'PreemptLowerPriority Never'),
    refuse(
      'dnsPolicy',
      (policy, pod) => policy === 'None' && !isGiven(at(pod, 'dnsConfig', 'nameservers')),
      'None leaves the pod with no name server',
      'Add dnsConfig.nameservers.',
    ),
    refuse(
      'shareProcessNamespace',
      (isOn, { hostPID }) => isOn && hostPID,
      'this cannot go with hostPID',
      'Remove one of the two.',
    ),
    refuse(
      'ephemeralContainers',
      () => true,
      'ephemeral containers can only be added to a running pod',
      'Remove them.',
    ),
    ...onlyWhileRunning.map((rule) => eachContainer('initContainers', rule)),
    sleepsTooLong,
    eachContainer(
      'containers',
      newRestartPolicy(() => true),
    ),
    eachContainer(
      'initContainers',
      newRestartPolicy((policy) => policy !== 'Always'),
    ),
  ],
  V1PodSecurityContext: [
    ...['runAsUser', 'runAsGroup', 'fsGroup'].map((field) => between(field, 0)),
    eachItem('supplementalGroups', (field) => between(field, 0)),
    choice('fsGroupChangePolicy', 'Always OnRootMismatch'),
  ],
  V1Sysctl: [required('name'), matches('name', /^[a-z0-9]+([-_./]+[a-z0-9]+)*$/, 'the name of a kernel parameter')],
  V1HostAlias: [required('ip'), ipAddress('ip'), eachItem('hostnames', objectName)],
  V1PodDNSConfig: [
    eachItem('nameservers', ipAddress),
    eachItem('searches', (field) => matches(field, /^(?!.*\.\.)[a-z0-9_.-]+$/, 'a domain')),
  ],
  V1PodDNSConfigOption: [required('name')],
  V1PodReadinessGate: [required('conditionType'), labelKey('conditionType')],
  V1Toleration: [
    (toleration) => labelKey('key', /^[GL]t$/.test(String(toleration.operator)) ? '' : 'value')(toleration),
    choice('operator', 'Equal Exists Gt Lt'),
    choice('effect', 'NoSchedule PreferNoSchedule NoExecute'),
    (toleration) => (toleration.operator === 'Exists' ? [] : required('key')(toleration)),
    refuse(
      'value',
      (_, { operator }) => operator === 'Exists',
      'the operator Exists takes no value',
      'Remove one of the two.',
    ),
    refuse(
      'tolerationSeconds',
      (_, { effect }) => effect !== 'NoExecute',
      'this needs the effect NoExecute',
      'Set that, or remove this.',
    ),
  ],
  V1TopologySpreadConstraint: [
    required('maxSkew', 'topologyKey', 'whenUnsatisfiable'),
    between('maxSkew', 1),
    between('minDomains', 1),
    notEmpty('nodeAffinityPolicy', 'nodeTaintsPolicy'),
    ...['nodeAffinityPolicy', 'nodeTaintsPolicy'].map((field) => choice(field, 'Honor Ignore')),
    eachItem('matchLabelKeys', labelKey),
    refuse('matchLabelKeys', (_, { labelSelector }) => !labelSelector, 'this needs a labelSelector', 'Add one.'),
    choice('whenUnsatisfiable', 'DoNotSchedule ScheduleAnyway'),
    refuse(
      'minDomains',
      (_, { whenUnsatisfiable }) => whenUnsatisfiable !== 'DoNotSchedule',
      'this needs DoNotSchedule',
      'Set that, or remove this.',
    ),
  ],
  V1NodeSelector: [required('nodeSelectorTerms')],
  V1NodeSelectorRequirement: [
    required('key', 'operator'),
    labelKey('key'),
    onlyWarn(labelKey('key', 'values')),
    choice('operator', 'In NotIn Exists DoesNotExist Gt Lt'),
    noValues,
    onlyWarn(
      refuse(
        'operator',
        (operator, { values }) => /^[GL]t$/.test(String(operator)) && !/^-?\d+$/.test(String(values)),
        'this operator takes one whole number',
        'Give it one.',
      ),
    ),
  ],
  V1PreferredSchedulingTerm: [required('weight'), between('weight', 1, 100)],
  V1WeightedPodAffinityTerm: [required('weight', 'podAffinityTerm'), between('weight', 1, 100)],
  V1PodAffinityTerm: [required('topologyKey'), labelKey('topologyKey')],
  V1LabelSelector: [labels('matchLabels')],
  V1LabelSelectorRequirement: [
    required('key', 'operator'),
    labelKey('key', 'values'),
    choice('operator', 'In NotIn Exists DoesNotExist'),
    noValues,
    (requirement) => (String(requirement.operator).endsWith('In') ? required('values')(requirement) : []),
  ],
};
