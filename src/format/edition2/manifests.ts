import type { ManifestsConfig } from '../../config/edition2/manifests.js';
import { checkFields } from '../../config/fields/check.js';
import { nearest, plainDataOf } from '../../config/node.js';
import type { Manifest } from '../../config/parse/documents.js';
import { isError, locate } from '../../config/problem.js';
import { isTypoOf, isUnknownKey } from '../../config/schema/explain.js';
import { edition2Sha } from '../../hash/edition2-sha.js';
import type { Problem } from '../../results.js';
import { at, DNS_LABEL, DNS_SUBDOMAIN, listAt, recordAt, stringsAt, textAt, without } from '../../values.js';
import { builtInKind, modelOf, whyUnknown } from '../built-in-kinds.js';
import type { Bundle } from '../bundle.js';
import { NO_NEEDS, NO_ROLLOUT } from '../bundle.js';
import { ALDENTE_LABEL, isReservedKey, READY_WHEN, suggestUserKey } from '../label-keys.js';
import { checkObject } from './checks/check-object.js';
import { mistakeInLabel } from './checks/rule.js';
import { withIdentity } from './draft.js';
import { dependenciesOfManifests } from './features/dependencies.js';
import { namespaceFor } from './features/identity.js';
import { KeyScope } from './key-scope.js';
import { keysOf } from './keys.js';
import { checkName, checkServiceName } from './types.js';

// A service's `manifests/` become one bundle with no primary. Its objects are sent as they are written, with our labels.

export function renderManifests(config: ManifestsConfig, problems: Problem[]): Bundle {
  const scope = new KeyScope(config, problems);
  const namespace = namespaceFor(config, scope);
  // The unknown key may be a misspelt `namespace`, and every object would then move.
  problems.push(...keysOf(config).problems.filter((problem) => isUnknownKey(problem) && !problem.key?.includes('.')));
  const objects = config.manifests.map(({ node }) => plainDataOf(node));
  const clusterKinds = new Set(
    objects
      .filter(
        (object) => at(object, 'kind') === 'CustomResourceDefinition' && at(object, 'spec', 'scope') === 'Cluster',
      )
      .map((crd) => at(crd, 'spec', 'names', 'kind')),
  );
  const members = config.manifests.map((manifest, index) => {
    const { apiVersion, kind, name } = manifest;
    problems.push(...checkManifest(manifest, objects[index]));
    // Left over in what `kubectl get` prints, and the server would take some for preconditions.
    const { status: _, metadata: written, ...body } = recordAt(objects[index]);
    const metadata = Object.fromEntries(
      Object.entries(recordAt(written)).filter(([field]) => !SERVER_FIELDS.includes(field)),
    );
    const isClusterWide = builtInKind(manifest)?.isClusterWide ?? clusterKinds.has(kind);
    const place = {
      name,
      namespace: isClusterWide ? undefined : textAt(written, 'namespace') || namespace,
      labels: Object.fromEntries(
        Object.entries(recordAt(written, 'labels')).map(([key, value]) => [key, String(value ?? '')]),
      ),
    };
    const object = { ...body, apiVersion, kind, metadata: { ...metadata, ...place } };
    return withIdentity(object, config, edition2Sha(object));
  });
  const origins = config.manifests.map(({ node }) => locate(nearest(node, ['kind'])));
  const configSha = edition2Sha(members.map(({ metadata }) => metadata.labels?.[ALDENTE_LABEL.configSha]));
  const { id, service, instance } = config;
  return {
    id,
    service,
    instance,
    namespace,
    primary: undefined,
    members,
    origins,
    needs: NO_NEEDS,
    dependsOn: dependenciesOfManifests(config, scope),
    configSha,
    ownConfig: () => configSha,
    rollout: NO_ROLLOUT,
  };
}

const SERVER_FIELDS = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink'];

function checkManifest(manifest: Manifest, object: unknown): Problem[] {
  const { node, apiVersion, kind, name } = manifest;
  const problems: Problem[] = [];
  const scope = new KeyScope({ source: node }, problems);
  const unknown = whyUnknown(manifest);
  if (unknown) scope.report(unknown.isCertain ? 'error' : 'unknown-key', [unknown.field], unknown.message, unknown.fix);
  // One with no data is for a controller to fill in, as a ServiceAccount's token is.
  if (kind === 'Secret' && apiVersion === 'v1' && hasData(object)) {
    const fix = 'Encrypt each value with "aldente secrets set", and use it as SECRET(name).';
    scope.error(['kind'], 'a plain Secret would put its values in the tree', fix);
  }
  checkHooks(object, scope);
  if (problems.some(isError)) return problems;

  const model = modelOf(manifest);
  problems.push(
    ...(model ? checkFields(node, model, []) : checkFields(nearest(node, ['metadata']), 'V1ObjectMeta', ['metadata'])),
  );
  if (!model) checkTopLevel(object, scope);
  checkIdentity(object, scope);
  checkReadyWhen(object, scope);
  const nameRule = model ? (NAME_RULES.get(kind) ?? DNS_SUBDOMAIN) : ANY_NAME;
  if (model === 'V1Service') checkServiceName(scope, ['metadata', 'name'], name);
  else checkName(scope, ['metadata', 'name'], name, `a ${kind}`, nameRule);
  checkObject({ ...recordAt(object), apiVersion, kind }, scope, () => [[[], scope]]);
  return problems;
}

/** Any other field counts, since a misspelt `data` holds values too. */
function hasData(secret: unknown): boolean {
  const rest = without(recordAt(secret), 'apiVersion', 'kind', 'metadata', 'type', 'immutable');
  return Object.values(rest).some((value) => value !== null && JSON.stringify(value) !== '{}');
}

const HOOK_ANNOTATIONS = ['helm.sh/hook', 'argocd.argoproj.io/hook'];

/** A hook for an install or an upgrade is meant for a deploy. One for a delete, a rollback or a test is not. */
function checkHooks(object: unknown, scope: KeyScope): void {
  const annotations = stringsAt(object, 'metadata', 'annotations');
  const hooks = HOOK_ANNOTATIONS.filter((key) => annotations[key]);
  const [key] = hooks;
  if (key === undefined || hooks.some((each) => /install|upgrade|Sync\b/.test(annotations[each] ?? ''))) return;
  scope.error(
    ['metadata', 'annotations', key],
    `this is a ${annotations[key]} hook, and aldente would apply it at once`,
    'Remove the object, or remove the annotation if it should be applied.',
  );
}

/** A condition's type has the form of a label's key. */
function checkReadyWhen(object: unknown, scope: KeyScope): void {
  if (at(object, 'metadata', 'labels', READY_WHEN) !== undefined)
    scope.error(['metadata', 'labels', READY_WHEN], 'this has no effect as a label', 'Move it to annotations.');
  const written = at(object, 'metadata', 'annotations', READY_WHEN);
  if (written === undefined) return;
  if (typeof written === 'string' && !mistakeInLabel(written, '') && !/^(true|false)$/i.test(written)) return;
  scope.error(
    ['metadata', 'annotations', READY_WHEN],
    `${JSON.stringify(written)} is not the name of a condition`,
    'Write the type of one in its status.conditions, such as Ready.',
  );
}

/** Without a schema, only the fields that most kinds share are known. Cilium's policies have `specs`. */
function checkTopLevel(object: unknown, scope: KeyScope): void {
  for (const field of Object.keys(recordAt(object))) {
    if (/^(labels|annotations|namespace)$/.test(field))
      scope.error([field], 'this belongs in metadata', 'Indent it under metadata.');
    const isCilium = field === 'specs' && textAt(object, 'apiVersion')?.startsWith('cilium.io/');
    const meant = ['spec', 'metadata'].find((known) => known !== field && isTypoOf(field, known));
    if (meant && !isCilium) scope.error([field], 'there is no such field', `Did you mean ${meant}?`);
  }
}

/** RBAC's names may have colons, and a custom kind has rules of its own. */
const ANY_NAME = /^(?!\.\.?$)[^/%]+$/;
const NAME_RULES = new Map([
  ...['Namespace', 'StatefulSet'].map((kind) => [kind, DNS_LABEL] as const),
  ...['Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding', 'PodDisruptionBudget'].map(
    (kind) => [kind, ANY_NAME] as const,
  ),
]);

function checkIdentity(object: unknown, scope: KeyScope): void {
  const namespace = textAt(object, 'metadata', 'namespace');
  if (namespace) checkName(scope, ['metadata', 'namespace'], namespace, 'a namespace');
  if (listAt(object, 'metadata', 'ownerReferences').length > 0)
    scope.error(
      ['metadata', 'ownerReferences'],
      'an object with an owner belongs to its controller',
      'Remove ownerReferences, or the object.',
    );
  for (const part of ['labels', 'annotations']) {
    const reserved = Object.keys(recordAt(object, 'metadata', part)).find((key) => isReservedKey(key));
    if (reserved)
      scope.error(
        ['metadata', part, reserved],
        'keys under aldente.dev/ are set by aldente',
        suggestUserKey(reserved) ?? 'Remove it.',
      );
  }
}
