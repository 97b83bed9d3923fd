import { checkFields } from '../../config/fields/check.js';
import type { MappingNode, Node, Path } from '../../config/node.js';
import { describePath, nearest } from '../../config/node.js';
import { isError, locate, problemAt } from '../../config/problem.js';
import { builtInKind, modelOf, whyUnknown } from '../../format/built-in-kinds.js';
import type { KubeObject } from '../../format/bundle.js';
import { templatePath } from '../../format/bundle.js';
import { objectKey } from '../../format/collisions.js';
import { checkObject } from '../../format/edition2/checks/check-object.js';
import { KeyScope } from '../../format/edition2/key-scope.js';
import { checkName } from '../../format/edition2/types.js';
import type { Problem } from '../../results.js';
import { at, count, DNS_SUBDOMAIN, groupBy, isRecord, listAt } from '../../values.js';
import type { Source } from '../objects.js';
import { describeObject, isFromServer, isKind, isWorkload } from '../objects.js';

// Finds what no API server would take, while the objects still know their lines.

export const TEMPLATE = {
  message: 'this is a template, and not a Kubernetes object',
  fix: 'Render it first, as "helm template" or "envsubst" does.',
};

/**
 * Matches only Helm's own names. Other text between double braces may be meant for the application, as in an alert's
 * summary.
 */
const HELM_ACTION = /\{\{-?\s*(\$?\.(Values|Release|Chart)\b|include ")/;
const PLACEHOLDER = /\{\{|\$[{(A-Z]/;

/** etcd's default limit for a request. */
const MAX_VALUE_BYTES = 1.5 * 2 ** 20;

/** The sources must have their namespaces already. */
export function checkSources(sources: readonly Source[]): Problem[] {
  const repeats = [...groupBy(sources, ({ object }) => objectKey(object)).values()].flatMap(([first, ...others]) =>
    others.flatMap(({ object, node }) => {
      if (!node || !first?.node) return [];
      const { file, line } = locate(first.node);
      const message = `${describeObject(object)} is given twice, here and at ${file}:${line}`;
      return problemAt('error', node, message, 'Remove one of the two.');
    }),
  );
  return [...sources.flatMap(({ object, node }) => (node ? checkSource(object, node) : [])), ...repeats];
}

/** Finds the values that no cluster could store. Such a value would also overflow the stack of the YAML writer. */
export function checkSizes({ object, node }: Source): Problem[] {
  return oversizedIn(object, []).map(({ path, bytes }) => {
    const message = `${describePath(path)} of ${describeObject(object)} has ${count(bytes, 'byte')}, over the 1.5 MiB that a cluster stores for a whole object`;
    const fix = 'Move that content to the image or a volume, or leave the object out of the input.';
    return problemAt('error', node ? nearest(node, path) : describeObject(object), message, fix);
  });
}

function oversizedIn(value: unknown, path: Path): { path: Path; bytes: number }[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => oversizedIn(item, [...path, index]));
  if (isRecord(value))
    return Object.entries(value).flatMap(([key, inner]) => [
      ...oversizedIn(key, path),
      ...oversizedIn(inner, [...path, key]),
    ]);
  const bytes = typeof value === 'string' ? Buffer.byteLength(value) : 0;
  return bytes > MAX_VALUE_BYTES ? [{ path, bytes }] : [];
}

function checkSource(object: KubeObject, node: MappingNode): Problem[] {
  const placeholder = placeholderIn(object, node);
  if (placeholder) return [problemAt('error', placeholder, TEMPLATE.message, TEMPLATE.fix)];
  const problems: Problem[] = [];
  const scope = new KeyScope({ source: node }, problems);
  const unknown = whyUnknown(object);
  if (unknown) scope.report(unknown.isCertain ? 'error' : 'unknown-key', [unknown.field], unknown.message, unknown.fix);
  // A complaint about a Secret's field would quote the value.
  if (unknown || isKind(object, 'Secret') || isFromServer(object)) return problems;
  const model = modelOf(object);
  problems.push(
    ...(model ? checkFields(node, model, []) : checkFields(nearest(node, ['metadata']), 'V1ObjectMeta', ['metadata'])),
  );
  checkNames(object, scope);
  if (isWorkload(object) && !problems.some(isError)) problems.push(...checkWorkload(object, node));
  checkObject(object, scope, () => [[[], scope]]);
  return problems;
}

/** RBAC's names may have colons, and a custom kind has rules of its own. */
function checkNames(object: KubeObject, scope: KeyScope): void {
  const { name, namespace } = object.metadata;
  if (namespace !== undefined) checkName(scope, ['metadata', 'namespace'], namespace, 'a namespace');
  if (modelOf(object) && !object.apiVersion.startsWith('rbac.'))
    checkName(scope, ['metadata', 'name'], name, `a ${object.kind}`, DNS_SUBDOMAIN);
}

function checkWorkload(workload: KubeObject, node: MappingNode): Problem[] {
  const path = [...templatePath(workload.kind), 'spec', 'containers'];
  const containers = listAt(workload, ...path);
  const lacking = [
    containers.length === 0 && 'containers',
    containers.some((container) => !at(container, 'name')) && 'name for a container',
    containers.some((container) => !at(container, 'image')) && 'image for a container',
    workload.kind !== 'CronJob' && !at(workload, 'spec', 'selector') && 'selector',
  ].find(Boolean);
  const fix = 'If it is a patch, import what "kubectl kustomize" makes of it.';
  return lacking ? [problemAt('error', nearest(node, path), `${describeObject(workload)} has no ${lacking}`, fix)] : [];
}

/**
 * A value that a template engine should have replaced. A ConfigMap or a custom resource may hold templates of its own.
 */
function placeholderIn(object: KubeObject, node: MappingNode): Node | undefined {
  const holdsText = !builtInKind(object) || isKind(object, 'ConfigMap', 'Secret');
  const search = (inner: Node, path: readonly string[]): Node[] => {
    if (inner.kind === 'list') return inner.items.flatMap((item) => search(item, path));
    if (inner.kind === 'mapping')
      return [...inner.entries].flatMap(([field, { value }]) => search(value, [...path, field]));
    const isName = /^metadata\.(name|namespace|labels\..*)$|ontainers\.(image|name)$/.test(path.join('.'));
    const isPlaceholder = isName ? PLACEHOLDER.test(inner.source) : HELM_ACTION.test(inner.source);
    return isPlaceholder && !path.includes('annotations') ? [inner] : [];
  };
  return (holdsText ? search(nearest(node, ['metadata']), ['metadata']) : search(node, []))[0];
}
