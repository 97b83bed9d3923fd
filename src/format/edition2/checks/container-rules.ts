import { at, recordAt } from '../../../values.js';
import { parseQuantity } from '../../quantity.js';
import { PORT_NAME, parsePort } from '../features/ports.js';
import type { Rule, Rules, Violation } from './rule.js';
import {
  between,
  choice,
  exactlyOne,
  isGiven,
  matches,
  notEmpty,
  objectName,
  refuse,
  required,
  shortName,
  unique,
} from './rule.js';

const POD_FIELD =
  /^(metadata\.(name|namespace|uid|(labels|annotations)\['.+'\])|spec\.(nodeName|serviceAccountName|host)|status\.(hostIP|podIP)s?)$/;
const RESOURCE_FIELD = /^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.+)$/;
const STANDARD_RESOURCE = /^(cpu|memory|ephemeral-storage|hugepages-.+)$/;
const DATA_KEY = /^(?!\.$|\.\.)[\w.-]{1,253}$/;

const keySelector = [
  required('name', 'key'),
  objectName('name'),
  matches('key', DATA_KEY, 'a key of letters, digits, -, _ and dots'),
];
const variableName = (field: string): Rule => matches(field, /^[ -<>-~]+$/, 'printable ASCII without =');
const probedPort = [required('port'), portOrName('port')];

/** Text is always a name, so `"8080"` in quotes is wrong. */
export function portOrName(field: string): Rule {
  const isWrong = (port: unknown): boolean =>
    typeof port === 'string' ? !PORT_NAME.test(port) : !parsePort(String(port));
  return refuse(
    field,
    isWrong,
    "this takes a number from 1 to 65535, or a port's name",
    'Write a number without quotes.',
  );
}

export function relativePath(field: string): Rule {
  return matches(
    field,
    /^(?!\/|(.*\/)?\.\.(\/|$))/,
    'a path within the volume',
    'Leave out any leading / and any "..".',
  );
}

const amounts: Rule = (resources) =>
  ['requests', 'limits'].flatMap((side) =>
    Object.entries(recordAt(resources, side)).flatMap(([name, amount]): Violation[] => {
      const violation = (message: string, fix: string): Violation[] => [{ path: [side, name], message, fix }];
      const size = parseQuantity(amount, 3) ?? 0n;
      if (size < 0n) return violation('an amount cannot be negative', 'Remove the sign.');
      if (STANDARD_RESOURCE.test(name)) return [];
      if (!name.includes('/'))
        return violation(
          `there is no resource ${name}`,
          'Write cpu, memory, ephemeral-storage, or a name such as nvidia.com/gpu.',
        );
      const isLimited = size === parseQuantity(at(resources, 'limits', name), 3);
      return isLimited || name.includes('kubernetes.io/')
        ? []
        : violation(`${name} needs a limit that equals its request`, 'Set both alike.');
    }),
  );

/** The server goes by the shortest spelling in the same base, so `1024Ki` is `1Mi`, and `1024` is not `1Ki`. */
function isOneOf(units: string): Pick<RegExp, 'test'> {
  const isSame = (text: string, unit: string): boolean =>
    parseQuantity(text, 9) === parseQuantity(unit, 9) && (text.endsWith('i') || !unit.endsWith('i'));
  return { test: (text) => units.split(' ').some((unit) => isSame(text, unit)) };
}

const divisor: Rule = (selector) =>
  String(selector.resource).endsWith('.cpu')
    ? matches('divisor', isOneOf('0 1 1m'), '1 or 1m')(selector)
    : matches('divisor', isOneOf('0 1 1k 1M 1G 1T 1P 1E 1Ki 1Mi 1Gi 1Ti 1Pi 1Ei'), 'a unit such as 1Mi')(selector);

const onlyOneSuccess = (field: string): Rule =>
  refuse(
    field,
    (probe) => Number(at(probe, 'successThreshold')) > 1,
    'successThreshold can only be 1 in this probe',
    'Remove it.',
  );

export const CONTAINER_RULES: Rules = {
  V1Container: [
    required('name', 'image'),
    shortName('name'),
    choice('imagePullPolicy', 'Always IfNotPresent Never'),
    choice('terminationMessagePolicy', 'File FallbackToLogsOnError'),
    choice('restartPolicy', 'Always OnFailure Never'),
    unique('ports', 'name'),
    unique('volumeMounts', 'mountPath'),
    onlyOneSuccess('livenessProbe'),
    onlyOneSuccess('startupProbe'),
  ],
  V1ContainerPort: [
    required('containerPort'),
    between('containerPort', 1, 65535),
    between('hostPort', 0, 65535),
    matches('name', PORT_NAME, 'at most 15 lower-case letters, digits and -'),
    choice('protocol', 'TCP UDP SCTP'),
  ],
  V1EnvVar: [
    required('name'),
    variableName('name'),
    refuse(
      'valueFrom',
      (_, { value }) => isGiven(value),
      'a variable has either value or valueFrom',
      'Remove one of the two.',
    ),
  ],
  V1EnvVarSource: [
    exactlyOne('secretKeyRef', 'configMapKeyRef', 'fieldRef', 'resourceFieldRef', 'fileKeyRef'),
    refuse(
      'fieldRef',
      (field) => !POD_FIELD.test(String(at(field, 'fieldPath'))),
      'a variable cannot take this field of the pod',
      "Write one such as metadata.name, metadata.labels['app'], spec.nodeName or status.podIP.",
    ),
  ],
  V1ResourceFieldSelector: [
    required('resource'),
    matches('resource', RESOURCE_FIELD, 'an amount such as limits.memory or requests.cpu'),
    notEmpty('divisor'),
    divisor,
  ],
  V1SecretKeySelector: keySelector,
  V1ConfigMapKeySelector: keySelector,
  V1EnvFromSource: [exactlyOne('secretRef', 'configMapRef'), variableName('prefix')],
  V1SecretEnvSource: [required('name'), objectName('name')],
  V1ConfigMapEnvSource: [required('name'), objectName('name')],
  V1VolumeMount: [
    required('name', 'mountPath'),
    relativePath('subPath'),
    notEmpty('mountPropagation'),
    choice('mountPropagation', 'None HostToContainer Bidirectional'),
    refuse(
      'subPathExpr',
      (_, { subPath }) => isGiven(subPath),
      'a mount has either subPath or subPathExpr',
      'Remove one of the two.',
    ),
  ],
  V1ResourceRequirements: [amounts],
  V1Probe: [
    exactlyOne('httpGet', 'tcpSocket', 'grpc', 'exec'),
    ...['initialDelaySeconds', 'periodSeconds', 'timeoutSeconds', 'failureThreshold', 'successThreshold'].map((field) =>
      between(field, 0),
    ),
  ],
  V1LifecycleHandler: [exactlyOne('exec', 'httpGet', 'sleep', 'tcpSocket')],
  V1ExecAction: [required('command')],
  V1HTTPGetAction: [...probedPort, choice('scheme', 'HTTP HTTPS')],
  V1HTTPHeader: [required('name'), matches('name', /^[A-Za-z0-9-]+$/, 'a header name of letters, digits and -')],
  V1TCPSocketAction: probedPort,
  V1GRPCAction: [required('port'), between('port', 1, 65535)],
  V1SecurityContext: [
    between('runAsUser', 0),
    between('runAsGroup', 0),
    notEmpty('procMount'),
    choice('procMount', 'Default Unmasked'),
    refuse(
      'privileged',
      (isOn, context) => isOn && context.allowPrivilegeEscalation === false,
      'a privileged container cannot be restricted, or forbid privilege escalation',
      'Remove one of the two.',
    ),
  ],
  V1SeccompProfile: [required('type'), choice('type', 'RuntimeDefault Localhost Unconfined')],
};
