import type { Edition2Config } from '../../config/edition2/service.js';
import { isError } from '../../config/problem.js';
import type { Problem } from '../../results.js';
import type { SecretUse } from '../../secrets/file.js';
import { secretId } from '../../secrets/file.js';
import { byCodePoint, extend, listAt, recordAt, stringsAt, unlessEmpty } from '../../values.js';
import type { KubeObject, Labels, PrimaryBundle } from '../bundle.js';
import { templateIn, withMainFirst } from '../bundle.js';
import type { ClusterFacts } from '../facts.js';
import { EMPTY_CLUSTER } from '../facts.js';
import { ownConfigOf } from '../own-config.js';
import { checkWorkload } from './checks/check-workload.js';
import type { Draft } from './draft.js';
import { recordOf, withIdentity } from './draft.js';
import { renderBounce } from './features/bounce.js';
import { adviseOnCanary, canaryOf } from './features/canary.js';
import { checksOf } from './features/checks.js';
import { renderContainers } from './features/containers.js';
import { dependenciesOf, restartTriggersOf } from './features/dependencies.js';
import { renderDisruptionBudget } from './features/disruption-budget.js';
import { adviseOnReadiness, headlessServiceOf, renderExposures } from './features/expose.js';
import { kindOf, labelsFor, namespaceFor, renderIdentity, selectorOf, workloadName } from './features/identity.js';
import { afterDeployJob, beforeDeployJob, unselected } from './features/jobs.js';
import { patchPod, patchWorkload } from './features/kubernetes-fields.js';
import { renderPodLifecycle } from './features/lifecycle.js';
import { withScratchVolumes } from './features/mounts.js';
import { renderPlacement } from './features/placement.js';
import { adviseOnRollout, judgingOf } from './features/rollout.js';
import { renderScaling } from './features/scaling.js';
import { renderSchedule } from './features/schedule.js';
import { renderPullSecrets, restartDigest } from './features/secrets.js';
import { adviseOnRestricted, renderPodSecurity } from './features/security.js';
import { renderServiceAccount } from './features/service-account.js';
import { claimName } from './features/storage.js';
import { ineffectiveEverywhere } from './ineffective-keys.js';
import { KeyScope } from './key-scope.js';
import type { Edition2Keys } from './keys.js';
import { keysOf } from './keys.js';
import { rivalBudget } from './rival-budgets.js';
import { checkSharedSelector, maySelectPods, selectorOfSibling, selectorsIn } from './selectors.js';
import { templateSha } from './template-sha.js';

// Turns an instance's keys into its bundle. What this makes is hashed, so a change to it restarts users' pods.

export interface Edition2Rendering {
  readonly bundle: PrimaryBundle;
  /** The tree's secrets that the pods use, and where the config names them. */
  readonly secrets: readonly SecretUse[];
}

/** `undefined` if the keys can't be parsed. With `advise`, it adds the warnings that only `validate` gives. */
export function renderEdition2(
  config: Edition2Config,
  facts: ClusterFacts,
  problems: Problem[],
  advise = false,
): Edition2Rendering | undefined {
  const scope = new KeyScope(config, problems);
  const rendering = render(config, facts, scope, advise);
  problems.push(...ineffectiveEverywhere(scope.ineffectiveKeys, config, ineffectiveKeysOf));
  return rendering;
}

function ineffectiveKeysOf(config: Edition2Config): Problem[] {
  const scope = new KeyScope(config, []);
  render(config, EMPTY_CLUSTER, scope, false);
  return scope.ineffectiveKeys;
}

const POD_FEATURES = [
  renderIdentity,
  renderPodSecurity,
  renderServiceAccount,
  renderPlacement,
  renderSchedule,
  renderPodLifecycle,
];

function render(
  config: Edition2Config,
  facts: ClusterFacts,
  scope: KeyScope,
  advise: boolean,
): Edition2Rendering | undefined {
  const { keys, problems } = keysOf(config);
  scope.problems.push(...problems);
  if (!keys) return undefined;
  const draft = newDraft(keys, config, facts, scope);

  for (const feature of [...POD_FEATURES, renderBounce]) feature(keys, draft);
  renderPullSecrets(keys, draft);
  renderDisruptionBudget(keys, draft, () => rivalBudget(config));
  const containers = renderContainers(keys, draft, advise);
  if (draft.kind === 'StatefulSet')
    draft.spec.serviceName = keys.governing_service ?? headlessServiceOf(keys, draft.name) ?? draft.name;
  const patched = patchWorkload(workloadAround(patchPod(podTemplateOf(draft, containers), draft), draft), draft);
  const template = finishedTemplate(patched, draft);

  // From the finished template, since any of its fields may have been written in Kubernetes' own spelling.
  const mainFirst = withMainFirst({ metadata: { annotations: draft.annotations }, spec: { template } });
  const scaling = renderScaling(keys, draft, mainFirst);
  renderExposures(keys, draft, mainFirst, (selector) => maySelectPods(selector, draft));
  const beforeDeploy = beforeDeployJob(keys, draft, mainFirst, () => selectorsIn(config));
  const afterDeploy = afterDeployJob(keys, draft, mainFirst, () => selectorsIn(config));
  const workload = {
    ...patched,
    metadata: extend(patched.metadata, {
      annotations: unlessEmpty({ ...patched.metadata.annotations, ...draft.annotations }),
    }),
    spec: { replicas: draft.spec.replicas, ...withTemplate(patched, template) },
  };
  checkWorkload(workload, draft);
  checkSharedSelector(draft, advise);
  const tests = { canary: canaryOf(keys, draft, workload), checks: checksOf(keys, draft), afterDeploy };
  if (advise && !scope.problems.some(isError)) {
    adviseOnReadiness(keys, draft, template);
    adviseOnRollout(keys, draft);
    adviseOnCanary(keys, draft);
    adviseOnRestricted(keys, draft, template);
  }

  const configSha = templateSha(template);
  const bundle: PrimaryBundle = {
    id: config.id,
    service: config.service,
    instance: config.instance,
    namespace: draft.namespace,
    primary: withIdentity(workload, config, configSha),
    members: draft.members,
    beforeDeploy,
    afterDeploy,
    needs: { serviceAccount: draft.serviceAccount, secrets: [...new Set(draft.secrets.map(secretId))] },
    dependsOn: dependenciesOf(keys, config, scope),
    restartWith: restartTriggersOf(keys, draft),
    configSha,
    ownConfig(): string {
      return ownConfigOf(
        config,
        draft.members.filter(({ metadata }) => !draft.sharedFiles.has(metadata.name)),
      );
    },
    rollout: { stopsFirst: keys.bounce_method === 'downthenup', ...scaling, ...judgingOf(keys, tests, draft) },
  };
  return { bundle, secrets: draft.secrets };
}

function newDraft(keys: Edition2Keys, config: Edition2Config, facts: ClusterFacts, scope: KeyScope): Draft {
  return {
    config,
    facts,
    scope,
    kind: kindOf(keys),
    name: workloadName(keys, config),
    namespace: namespaceFor(config, scope),
    selector: selectorOf(keys, config),
    selectorOf: (instance) =>
      instance === config.instance ? selectorOf(keys, config) : selectorOfSibling(config, instance),
    podLabels: {},
    podAnnotations: {},
    pod: { containers: [] },
    annotations: {},
    spec: {},
    objectLabels: recordOf(labelsFor(keys.object_labels, config.release.image)),
    workloadLabels: {},
    members: [],
    sharedFiles: new Set(),
    volumes: { claims: (keys.persistent_volumes ?? []).map(claimName), scratchPaths: new Map(), referenced: new Map() },
    containerScopes: new Map(),
    secrets: [],
  };
}

function podTemplateOf({ pod, podLabels, podAnnotations }: Draft, containers: object): object {
  const volumes = pod.volumes?.toSorted((left, right) => byCodePoint(left.name, right.name));
  const metadata = { labels: unlessEmpty(podLabels), annotations: unlessEmpty(podAnnotations) };
  return { metadata, spec: extend(pod, { volumes, ...containers }) };
}

function workloadAround(
  template: unknown,
  { kind, name, namespace, spec, selector, objectLabels, workloadLabels }: Draft,
): KubeObject & { readonly spec: object } {
  const metadata = { name, namespace, labels: { ...objectLabels, ...workloadLabels } };
  if (kind === 'CronJob')
    return {
      apiVersion: 'batch/v1',
      kind,
      metadata,
      spec: { ...spec, jobTemplate: { spec: { ...recordAt(spec, 'jobTemplate', 'spec'), template } } },
    };
  return { apiVersion: 'apps/v1', kind, metadata, spec: extend(spec, { selector, template }) };
}

function finishedTemplate(workload: KubeObject, draft: Draft): object {
  const template = templateIn(workload);
  const metadata = { ...recordAt(template, 'metadata') };
  const restart = restartDigest(draft, template);
  if (restart) metadata.annotations = { ...stringsAt(metadata, 'annotations'), ...restart };
  if (draft.kind === 'CronJob') metadata.labels = cronJobLabels(stringsAt(metadata, 'labels'), draft);
  const claims = listAt(workload, 'spec', 'volumeClaimTemplates');
  return { metadata, spec: withScratchVolumes(recordAt(template, 'spec'), claims, draft) };
}

function cronJobLabels(written: Readonly<Labels>, { config, scope }: Draft): Labels | undefined {
  const labels = unselected(written, selectorsIn(config));
  for (const key of Object.keys(written).filter((label) => !Object.hasOwn(labels, label))) {
    for (const path of [['labels'], ['selector'], ['pod', 'metadata', 'labels']])
      scope.noEffect([...path, key], "a Service or a PDB would then take this CronJob's pods for its own");
  }
  return unlessEmpty(labels);
}

function withTemplate(
  { kind, spec }: KubeObject & { readonly spec: Record<string, unknown> },
  template: object,
): Record<string, unknown> {
  if (kind !== 'CronJob') return { ...spec, template };
  return {
    ...spec,
    jobTemplate: { ...recordAt(spec, 'jobTemplate'), spec: { ...recordAt(spec, 'jobTemplate', 'spec'), template } },
  };
}
