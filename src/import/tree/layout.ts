import { clusterNames } from '../../config/edition2/layers.js';
import { MANIFESTS } from '../../config/instance.js';
import { SETTINGS_FILE } from '../../config/settings.js';
import type { KubeObject } from '../../format/bundle.js';
import { slug } from '../../format/edition2/types.js';
import { recordAt, unlessEmpty } from '../../values.js';
import { namespaceIn } from '../fit/trial.js';
import { defined, replaced } from '../objects.js';
import type { Destination } from './destination.js';
import type { Placed } from './lift.js';
import { below, leanBody, sharedKeys } from './lift.js';
import { firstFree } from './names.js';
import type { ImportedService } from './service.js';
import { configText, inKeyOrder, manifestText } from './yaml.js';

// This file makes the files of the tree, by their paths in it.

export const HOOKS = 'hooks';

export function layOut(plans: readonly ImportedService[], destination: Destination): Map<string, string> {
  const { settings } = destination;
  // A service that is alone keeps what it shares to itself, so that later services don't inherit that.
  const services = plans.map(placedIn).filter((placed) => placed.length > 0);
  const defaults = settings && services.length > 1 ? sharedKeys(services) : {};
  const files = plans.flatMap((plan) => serviceFiles({ ...plan, context: below(plan.context, defaults) }, destination));
  if (!settings) return new Map(files);
  return new Map([
    [SETTINGS_FILE, configText(defined({ ...settings, defaults: unlessEmpty(inKeyOrder(defaults)) }), 1)],
    ...files,
  ]);
}

function placedIn({ instances, context }: ImportedService): Placed[] {
  return instances.map((instance) => ({ instance, context }));
}

function serviceFiles(plan: ImportedService, { run, root }: Destination): [string, string][] {
  const { service } = plan.context;
  const folder = root?.folder(service);
  const shared = plan.defaults ? sharedKeys([placedIn(plan)]) : {};
  const context = below(plan.context, shared);
  const defaults = inKeyOrder({ ...plan.defaults, ...shared });
  const instances = plan.instances.map((instance) =>
    configText({ [instance.name]: inKeyOrder(leanBody({ instance, context })) }, 2),
  );

  // What was found in one cluster is not sent to the others.
  const hasOthers = clusterNames(run).length > 1;
  const instanceFile =
    hasOthers || folder?.has('kubernetes.yaml') ? `kubernetes-${run.cluster}.yaml` : 'kubernetes.yaml';
  const objectFiles = (place: string, ending: string, objects: readonly KubeObject[]): [string, string][] => {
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
      return [`${place}${hasOthers ? `/${run.cluster}` : ''}/${stem}${ending}`, text];
    });
  };
  const files: [string, string][] = [
    ['service.yaml', unlessEmpty(defaults) ? configText(defaults, 1) : ''],
    [instanceFile, instances.join('\n')],
    ...objectFiles(MANIFESTS, '.yaml', plan.manifests),
    // Any YAML file that is not read would be warned of.
    ...objectFiles(HOOKS, '.yaml.disabled', plan.hooks),
  ];
  return files.filter(([, text]) => text !== '').map(([name, text]) => [`${service}/${name}`, text]);
}
