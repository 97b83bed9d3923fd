import { clusterNames } from '../../config/edition2/layers.js';
import { COMMON_FILE, instanceFileOf, serviceFileOf } from '../../config/edition2/service-files.js';
import { MANIFESTS } from '../../config/instance.js';
import { SETTINGS_FILE } from '../../config/settings.js';
import type { KubeObject } from '../../format/bundle.js';
import { slug } from '../../format/edition2/types.js';
import type { Fields } from '../../values.js';
import { recordAt, unlessEmpty } from '../../values.js';
import type { InstanceContext } from '../fit/trial.js';
import { namespaceIn, overBase } from '../fit/trial.js';
import { defined, replaced } from '../objects.js';
import type { Destination } from './destination.js';
import type { Placed } from './lift.js';
import { below, leanBody, sharedKeys } from './lift.js';
import { firstFree } from './names.js';
import type { ImportedService } from './service.js';
import { absentFrom } from './service.js';
import type { FileChange } from './shared-files.js';
import { leavingOut, promoteInstances, shareManifests } from './shared-files.js';
import type { Sharing } from './sharing.js';
import type { FileChanges } from './write.js';
import { configText, inKeyOrder, manifestText } from './yaml.js';

export const HOOKS = 'hooks';

/** Any YAML file that is not read would be warned of. */
const DISABLED = '.yaml.disabled';

export function layOut(plans: readonly ImportedService[], destination: Destination): FileChanges {
  const { settings } = destination;
  // A service that is alone keeps what it shares to itself, so that later services don't inherit that.
  const services = plans.map(placedIn).filter((placed) => placed.length > 0);
  const defaults = settings && services.length > 1 ? sharedKeys(services) : {};
  const changes = plans.flatMap((plan) => {
    const placed = { ...plan, context: below(plan.context, defaults) };
    const own = plan.sharing ? sharedFiles(placed, plan.sharing) : serviceFiles(placed, destination);
    return own.map(([name, text]): FileChange => [`${plan.context.service}/${name}`, text]);
  });
  if (settings)
    changes.unshift([
      SETTINGS_FILE,
      configText(defined({ ...settings, defaults: unlessEmpty(inKeyOrder(defaults)) }), 1),
    ]);
  return {
    files: new Map(changes.flatMap(([path, text]) => (text ? [[path, text]] : []))),
    removed: changes.flatMap(([path, text]) => (text === undefined ? path : [])),
  };
}

function placedIn({ instances, context }: ImportedService): Placed[] {
  return instances.map((instance) => ({ instance, context: overBase(context, instance.base) }));
}

function serviceFiles(plan: ImportedService, { run, root }: Destination): FileChange[] {
  const folder = root?.folder(plan.context.service);
  const shared = plan.defaults ? sharedKeys([placedIn(plan)]) : {};
  const context = below(plan.context, shared);
  const defaults = inKeyOrder({ ...plan.defaults, ...shared });
  const instances = plan.instances.map((instance) => instanceText(instance.name, leanBody({ instance, context })));

  // What was found in one cluster is not sent to the others.
  const hasOthers = clusterNames(run).length > 1;
  const within = (place: string, files: readonly FileChange[]): FileChange[] =>
    files.map(([name, text]) => [`${place}${hasOthers ? `/${run.cluster}` : ''}/${name}`, text]);
  return [
    ['service.yaml', unlessEmpty(defaults) ? configText(defaults, 1) : ''],
    [hasOthers || folder?.has(COMMON_FILE) ? instanceFileOf(run.cluster) : COMMON_FILE, instances.join('\n')],
    ...within(MANIFESTS, objectFiles(plan.manifests, '.yaml', context)),
    ...within(HOOKS, objectFiles(plan.hooks, DISABLED, context)),
  ];
}

function sharedFiles(plan: ImportedService, sharing: Sharing): FileChange[] {
  const { context, defaults = {} } = plan;
  const { cluster } = context.run;
  const { folder } = sharing;
  const bodies = placedIn(plan).map((placed) => ({ ...placed.instance, body: leanBody(placed) }));
  // Unless every instance is named, a new one could pass for a slip of the pen.
  const written = bodies.filter(({ body }) => unlessEmpty(body) || bodies.some(({ base }) => !base));
  const instances = [...written.map(({ name, body }) => instanceText(name, body)), leavingOut(absentFrom(plan))];
  const [text, file] = [instances.filter(Boolean).join('\n'), instanceFileOf(cluster)];
  const hooks = folder.folder(HOOKS);
  const isKept = (name: string): boolean =>
    [hooks, ...clusterNames(context.run).map((each) => hooks?.folder(each))].some((place) => place?.has(name));
  const changes: FileChange[] = [
    ...promoteInstances(sharing, context),
    [serviceFileOf(cluster), unlessEmpty(defaults) ? configText(defaults, 1) : ''],
    [file, text || (folder.has(file) ? undefined : '')],
  ];
  return [
    // The files that these replace only left instances out.
    ...changes.flatMap(([name, content]): FileChange[] =>
      content && name.startsWith('kubernetes-') && folder.has(name) ? [[name, undefined]] : [],
    ),
    ...changes,
    ...shareManifests(sharing, plan.manifests, context, (objects) => objectFiles(objects, '.yaml', context)),
    ...objectFiles(plan.hooks, DISABLED, context)
      .filter(([name]) => !isKept(name))
      .map(([name, content]): FileChange => [`${HOOKS}/${cluster}/${name}`, content]),
  ];
}

function instanceText(name: string, body: Fields): string {
  return configText({ [name]: inKeyOrder(body) }, 2);
}

function objectFiles(objects: readonly KubeObject[], ending: string, context: InstanceContext): [string, string][] {
  const stems = new Set<string>();
  return objects.map((object) => {
    const { namespace, name } = object.metadata;
    const stem = firstFree(
      [`${name}-${object.kind}`, `${name}-${object.kind}-${namespace ?? ''}`].map((wish) => slug(wish, 100)),
      stems,
    );
    stems.add(stem);
    const isImplied = namespace === namespaceIn(context);
    const text = manifestText(isImplied ? replaced(recordAt(object), ['metadata', 'namespace'], undefined) : object);
    return [`${stem}${ending}`, text];
  });
}
