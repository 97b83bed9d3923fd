import type { InstanceConfig } from '../../config/paasta/instance.js';
import type { Problem } from '../../results.js';
import type { ClusterFacts } from '../facts.js';
import { ANNOTATION } from '../label-keys.js';
import { appName, serviceAccountName } from '../names.js';
import { autoscaler } from './autoscaler.js';
import { disruptionBudget } from './bounce.js';
import { copiedValueProblems } from './checks/copied-values.js';
import { refusals } from './checks/refusals.js';
import { legacyWarnings } from './legacy-autoscaling.js';
import { namespaceOf } from './names.js';
import type { InstanceObjects, ServiceAccount } from './objects.js';
import { unsyncedCredentials } from './pod/credential-volumes.js';
import { service } from './service.js';
import { workload } from './workload.js';

// The renderer of the `paasta` profile and of `standalone` edition 1. What it makes is hashed, so it must never change.

/** Throws a `ConfigError`, or adds to `problems`, if something is wrong. */
export function renderObjects(config: InstanceConfig, facts: ClusterFacts, problems: Problem[]): InstanceObjects {
  const namespace = namespaceOf(config);
  const signatureOf = (name: string): string | undefined => facts.signature(namespace, name);
  const hpa = autoscaler(config, facts.override(config.id));
  const paused = hpa !== undefined && facts.isAutoscalingPaused();
  const objects = {
    config,
    namespace,
    name: appName(config),
    ...workload(config, signatureOf),
    pdb: disruptionBudget(config),
    hpa: paused ? undefined : hpa,
    paused,
    serviceAccount: serviceAccount(config),
    service: service(config),
  };
  for (const problem of [
    ...refusals(objects),
    ...copiedValueProblems(objects),
    ...legacyWarnings(config),
    ...unsyncedCredentials(config, signatureOf),
  ])
    problems.push(problem);
  return objects;
}

export function serviceAccount(config: InstanceConfig): ServiceAccount | undefined {
  const role = config.keys.iam_role;
  if (!role) return undefined;
  const metadata = {
    name: serviceAccountName(role),
    namespace: namespaceOf(config),
    annotations: { [ANNOTATION.roleArn]: role },
  };
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata };
}
