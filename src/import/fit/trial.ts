import { mergeLayers } from '../../config/edition2/layers.js';
import type { Edition2Config } from '../../config/edition2/service.js';
import type { MappingNode, Node, ScalarNode } from '../../config/node.js';
import { child, plainDataOf, textOf } from '../../config/node.js';
import type { SourceFile } from '../../config/problem.js';
import { isError } from '../../config/problem.js';
import type { Run } from '../../config/target.js';
import type { Bundle, KubeObject } from '../../format/bundle.js';
import { objectsOf } from '../../format/bundle.js';
import { namespaceFor } from '../../format/edition2/features/identity.js';
import { KeyScope } from '../../format/edition2/key-scope.js';
import { renderEdition2 } from '../../format/edition2/render.js';
import { EMPTY_CLUSTER } from '../../format/facts.js';
import type { Problem } from '../../results.js';
import type { Fields } from '../../values.js';
import { isRecord, recordAt } from '../../values.js';
import { defined } from '../objects.js';
import { keysOver } from './inheritance.js';
import { isSame, meaningOf } from './meaning.js';

// Renders proposed keys with the real renderer, with no files.

/** Where an instance will be in the tree. */
export interface InstanceContext {
  readonly run: Run;
  readonly service: string;
  /** The `defaults` and the `service.yaml` above it, weakest first. */
  readonly layers: readonly MappingNode[];
  /** The rest of its service, as far as that is known. */
  readonly siblings: Edition2Config['siblings'];
  readonly serviceManifests?: Edition2Config['serviceManifests'];
}

export interface Instance {
  readonly name: string;
  /** All of its keys, as if it inherited none. */
  readonly keys: Fields;
  readonly workload: KubeObject;
  /** The name of the main container. Default: the first. */
  readonly main?: string | undefined;
  /** The Job that has become its `before_deploy`. */
  readonly hook?: KubeObject | undefined;
  /** What the files for several clusters say of it, if its keys go into one cluster's file over those. */
  readonly base?: readonly MappingNode[] | undefined;
  readonly members: readonly KubeObject[];
}

const PROPOSED: SourceFile = { path: 'import', text: '', dialect: 'as-typed' };

export function mappingOf(fields: Fields): MappingNode {
  const entries = Object.entries(defined(fields)).map(
    ([key, value]) => [key, { key: scalarOf(key), value: nodeOf(value) }] as const,
  );
  return { kind: 'mapping', entries: new Map(entries), file: PROPOSED, offset: 0 };
}

function nodeOf(value: unknown): Node {
  if (Array.isArray(value)) return { kind: 'list', items: value.map(nodeOf), file: PROPOSED, offset: 0 };
  return isRecord(value) ? mappingOf(value) : scalarOf(value);
}

function scalarOf(value: unknown): ScalarNode {
  const isScalar = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
  return { kind: 'scalar', value: isScalar ? value : null, source: String(value), file: PROPOSED, offset: 0 };
}

export function overBase(context: InstanceContext, base: Instance['base']): InstanceContext {
  return base ? { ...context, layers: [...context.layers, ...base] } : context;
}

export function inheritedIn({ layers }: InstanceContext): MappingNode {
  return mergeLayers([...layers, mappingOf({})]);
}

export function bodyOf({ keys, workload, main }: Instance, context: InstanceContext): Fields {
  return keysOver(recordAt(plainDataOf(inheritedIn(context))), keys, workload, main);
}

export function configOf(name: string, body: Fields, context: InstanceContext): Edition2Config {
  const { run, service, layers, siblings, serviceManifests = [] } = context;
  const source = mergeLayers([...layers, mappingOf(body)]);
  const [image = '', desiredState = 'start', forceBounce] = ['image', 'desired_state', 'force_bounce'].map((key) => {
    const node = child(source, key);
    return node && textOf(node);
  });
  const release = { deployGroup: '', image, dockerImage: image, imageVersion: undefined, desiredState, forceBounce };
  const named = { id: `${service}.${name}`, service, instance: name };
  const rest = { siblings, serviceManifests, manifestDefaults: inheritedIn(context) };
  return { ...run, ...named, source, commonSource: undefined, release, files: new Map(), ...rest };
}

/** The meaning of what was rendered. Keys that are not yet complete may give errors, and objects too. */
export interface Trial {
  readonly workload: KubeObject | undefined;
  readonly members: readonly KubeObject[];
  readonly errors: readonly Problem[];
}

export function tryInstance(instance: Instance, context: InstanceContext, body = bodyOf(instance, context)): Trial {
  const problems: Problem[] = [];
  // Only a CronJob's keys depend on the other instances, and a look at each in every trial would take quadratic time.
  const siblings = instance.workload.kind === 'CronJob' ? context.siblings : [];
  const rendering = renderEdition2(configOf(instance.name, body, { ...context, siblings }), EMPTY_CLUSTER, problems);
  const [workload, ...members] = rendering ? lastingObjectsOf(rendering.bundle).map(meaningOf) : [];
  return { workload, members, errors: problems.filter(isError).filter(isAboutInstance) };
}

/** Which ConfigMaps stay manifests is known only once every instance has its keys. */
function isAboutInstance({ key }: Problem): boolean {
  return !key?.startsWith('restart_with');
}

/** Leaves out the Jobs that come and go with a deploy. */
export function lastingObjectsOf(bundle: Bundle): KubeObject[] {
  return objectsOf({ ...bundle, beforeDeploy: undefined, afterDeploy: undefined });
}

export function areExactly(rendered: readonly KubeObject[], wanted: readonly KubeObject[]): boolean {
  return rendered.length === wanted.length && wanted.every((object) => rendered.some((other) => isSame(other, object)));
}

export function isExact(instance: Instance, context: InstanceContext, body?: Fields): boolean {
  const { workload, members, errors } = tryInstance(instance, context, body);
  return errors.length === 0 && isSame(workload, instance.workload) && areExactly(members, instance.members);
}

/** The namespace of an instance that names none, and of the service's manifests. */
export function namespaceIn(context: InstanceContext): string {
  const config = { ...context.run, service: context.service, source: inheritedIn(context) };
  return namespaceFor(config, new KeyScope(config, []));
}
