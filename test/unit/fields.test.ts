import { describe, expect, it } from 'vitest';
import { checkFields } from '../../src/config/fields/check.js';
import { parseYaml } from '../../src/config/parse/yaml.js';
import { driftOf } from '../../src/diff/drift.js';
import { render, validate } from '../../src/index.js';
import { fleetNames, recordedFleet } from '../support/recorded.js';
import { TestTree } from '../support/tree.js';

const check = (type, text) =>
  checkFields(parseYaml({ path: 'a.yaml', text, dialect: 'as-typed' }, []), type, ['x']).map(
    ({ severity, line, column, message, fix }) => `${line}:${column} ${severity}: ${message}. ${fix}`,
  );

describe('checkFields', () => {
  it.each([
    ['V1PodSecurityContext', 'runAsNonRot: true', '1:1 error: unknown field x.runAsNonRot. Did you mean runAsNonRoot?'],
    ['V1PodSpec', 'host_ipc: true', 'Did you mean hostIPC?'],
    ['V1PodSpec', 'containers:\n- name: a\n  imagee: b', '3:3 error: unknown field x.containers[0].imagee.'],
    ['V1PodSpec', 'constructor: 1', 'Kubernetes 1.34 has no such field there'],
    ['V1Probe', '_exec: {}', 'Did you mean exec?'],
    ['V1CronJob', 'spec: {jobTemplate: {spec: {backofLimit: 1}}}', 'Did you mean backoffLimit?'],
    ['V1StatefulSet', 'spec: {volumeClaimTemplates: [{spec: {acessModes: []}}]}', 'Did you mean accessModes?'],
    [
      'V1Deployment',
      'spec: {replicas: "2"}',
      'error: x.spec.replicas: found "2", wanted a whole number of 32 bits. Remove the quotes.',
    ],
    ['V1Deployment', 'spec: {replicas: 2147483648}', 'wanted a whole number of 32 bits'],
    ['V1Deployment', 'metadata: {labels: {a: 1}}', 'x.metadata.labels.a: found 1, wanted text. Put it in quotes.'],
    ['V1PodSpec', 'terminationGracePeriodSeconds: 2m', 'Write 120,'],
    ['V1PodSpec', 'hostPID: "true"', 'wanted true or false. Remove the quotes.'],
    ['V1PodSpec', 'tolerations: {key: a}', 'found a mapping, wanted a list'],
    ['V1PodSpec', 'nodeSelector: [a]', 'found a list, wanted a mapping'],
    ['V1Container[]', '- a', 'x[0]: found "a", wanted a mapping'],
    ['V1Container', 'image: [a]', 'found a list, wanted text'],
    ['V1Container', 'resources: {limits: {memory: 1GB}}', 'wanted a quantity'],
    ['V1TCPSocketAction', 'port: 1.5', 'wanted text or a whole number'],
  ])('refuses the %s %j', (type, text, words) => {
    expect(check(type, text)).toEqual([expect.stringContaining(words)]);
  });

  it.each([
    ['V1Container', 'resources: {limits: {cpu: 0.5, memory: 1Gi, a/gpu: 1}, claims: [{name: a, request: b}]}'],
    ['V1Container', 'livenessProbe: {exec: {command: [a]}}\nreadinessProbe: {httpGet: {port: web}}\nimage: null'],
    ['V1Container', 'env: [{name: DAY, value: 2024-01-01}, {name: A, valueFrom: {resourceFieldRef: {divisor: 1}}}]'],
    ['V1Volume', 'emptyDir: {sizeLimit: 1000000}'],
    ['V1PodSecurityContext', 'runAsUser: 4294967294'],
    ['V1DeploymentStrategy', 'rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}'],
    ['V2HPAScalingRules', 'tolerance: 0.05'],
  ])('accepts the %s %j', (type, text) => {
    expect(check(type, text)).toEqual([]);
  });

  it('accepts every workload that was recorded from PaaSTA', () => {
    const recorded = fleetNames.flatMap((name) => recordedFleet(name).lines('expected.jsonl'));
    const workloads = recorded.flatMap(({ objects, apiRejects }) => (objects && !apiRejects ? objects[0] : []));
    expect(workloads).not.toEqual([]);
    expect(workloads.flatMap((workload) => check(`V1${workload.kind}`, JSON.stringify(workload)))).toEqual([]);
  });
});

describe.each(['standalone', 'paasta'] as const)('values that are copied into objects, in %s', (profile) => {
  const wrong = profile === 'paasta' ? 'warning' : 'error';
  const slip = profile === 'paasta' ? 'unknown-key' : 'error';
  const treeOf = (settings, keys = {}) => {
    const tree = new TestTree(profile).service('app', { a: keys, b: {} });
    const all = { hacheck_sidecar_image_url: 'h:1', ...settings };
    tree.write('app/smartstack.yaml', { mesh: { proxy_port: 1 } });
    return profile === 'paasta' ? tree.system(all) : tree.write('aldente.yaml', all);
  };
  const scaleDown = (scaledown_policies, max_instances = 2) => ({ max_instances, autoscaling: { scaledown_policies } });
  const registrations = ['app.mesh'];

  it('names an unknown field of pod_defaults once, fails validate only in paasta, and renders it as before', async () => {
    const tree = treeOf({ pod_defaults: { security_context: { runAsAnyone: true } } });
    const problems = [
      { severity: profile === 'paasta' ? 'unknown-key' : 'warning', key: 'pod_defaults.security_context.runAsAnyone' },
    ];
    expect(await validate(tree.options)).toMatchObject({ ok: profile !== 'paasta', problems });
    const rendered = await render(tree.options);
    expect(rendered).toMatchObject({ problems, instances: [{ problems: [] }, { problems: [] }] });
    expect(rendered.instances[0].objects[0].spec.template.spec.securityContext).toEqual({ runAsAnyone: true });
  });

  it.each([
    [
      'warning',
      'pod_defaults.dns_config.options[0].value',
      { pod_defaults: { dns_config: { options: [{ value: 2 }] } } },
    ],
    ['warning', 'pod_defaults.host_ipc', { pod_defaults: { host_ipc: 'no' } }],
    [slip, 'pod_defaults.security_context.runAsNonRot', { pod_defaults: { security_context: { runAsNonRot: true } } }],
    [slip, 'pod_defaults.init_containers[0].cmd', { pod_defaults: { init_containers: [{ cmd: 'a' }] } }],
    [slip, 'autoscaling.scaledown_policies.select_policy', {}, scaleDown({ select_policy: 'Min' })],
    [wrong, 'autoscaling.scaledown_policies.policies[0].value', {}, scaleDown({ policies: [{ value: '10%' }] })],
    [
      'warning',
      'autoscaling.scaledown_policies.policies',
      {},
      { ...scaleDown({ policies: 1 }), horizontal_autoscaling: { max_replicas: 2 } },
    ],
    [
      wrong,
      'sidecar_resource_requirements.hacheck.limits.memory',
      {},
      { registrations, sidecar_resource_requirements: { hacheck: { limits: { memory: '1GB' } } } },
    ],
    [
      wrong,
      'sidecar_requirements_config.hacheck.memory',
      { sidecar_requirements_config: { hacheck: { cpu: 1, memory: '1GB', 'ephemeral-storage': '1Gi' } } },
      { registrations },
    ],
  ])('gives the severity %s to %s', async (severity, key, settings, keys = {}) => {
    const { problems } = await validate(treeOf(settings, keys).options);
    expect(problems.filter((problem) => problem.key === key)).toMatchObject([{ severity, line: expect.any(Number) }]);
  });
});

describe('a field that the live pod template lacks', () => {
  const selector = (matchLabels) => ({ topologySpreadConstraints: [{ labelSelector: { matchLabels } }] });

  it.each([
    [false, { securityContext: {} }, { securityContext: { runAsNonRot: true } }],
    [false, { securityContext: {} }, { securityContext: { seccomp: { type: 'RuntimeDefault' } } }],
    [false, { tolerations: [{ key: 'a' }] }, { tolerations: [{ key: 'a', efect: 'NoSchedule' }] }],
    [false, { initContainers: [{ name: 'a' }] }, { initContainers: [{ name: 'a', comand: ['a'] }] }],
    [true, { securityContext: {} }, { securityContext: { runAsNonRoot: true } }],
    [true, { nodeSelector: {} }, { nodeSelector: { any_label: 'a' } }],
    [true, selector({}), selector({ any_label: 'a' })],
    [true, { initContainers: [{ name: 'a' }] }, { initContainers: [{ name: 'a' }, { name: 'b', comand: ['a'] }] }],
  ])('is drift: %s, for %j and %j', (isDrift, live, rendered) => {
    expect(driftOf({ spec: live }, { spec: rendered }, [])).toHaveLength(isDrift ? 1 : 0);
  });
});
