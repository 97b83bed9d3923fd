import { treeDefaults } from '../../config/edition2/layers.js';
import { serviceFileOf, serviceFiles } from '../../config/edition2/service-files.js';
import { isManifestsConfig, MANIFESTS } from '../../config/instance.js';
import type { KubeObject } from '../../format/bundle.js';
import { templateIn } from '../../format/bundle.js';
import { objectKey } from '../../format/collisions.js';
import { unselected } from '../../format/edition2/features/jobs.js';
import { selectorsIn } from '../../format/edition2/selectors.js';
import { slug } from '../../format/edition2/types.js';
import { renderedIn } from '../../format/render.js';
import type { Fields } from '../../values.js';
import { recordAt, stringsAt } from '../../values.js';
import { fitInstance } from '../fit/fit.js';
import { isSame } from '../fit/meaning.js';
import type { Related } from '../fit/members/related.js';
import { indexRelated } from '../fit/members/related.js';
import { restartKeys } from '../fit/release-keys.js';
import type { Instance, InstanceContext } from '../fit/trial.js';
import { bodyOf, configOf, mappingOf, namespaceIn, overBase } from '../fit/trial.js';
import { tidy } from '../input/tidy.js';
import type { Note } from '../objects.js';
import { defined, isFromServer, isKind, noteOn } from '../objects.js';
import type { Destination } from './destination.js';
import { below } from './lift.js';
import { firstFree, instanceName } from './names.js';
import type { Sharing } from './sharing.js';

export interface ImportedService {
  readonly context: InstanceContext;
  /** What its `service.yaml` says whatever the instances share. `undefined` if the folder is there already. */
  readonly defaults: Fields | undefined;
  /** What other clusters have of it. `defaults` are then those of this cluster alone. */
  readonly sharing?: Sharing | undefined;
  readonly instances: readonly Instance[];
  readonly manifests: readonly KubeObject[];
  readonly hooks: readonly KubeObject[];
}

/** `groups` has the objects by service, and `hooks` are among them. A workload that can't be an instance is added to `warnings`. */
export function planServices(
  groups: ReadonlyMap<string, readonly KubeObject[]>,
  hooks: ReadonlySet<KubeObject>,
  destination: Destination,
  sharings: ReadonlyMap<string, Sharing>,
  warnings: Note[],
): ImportedService[] {
  const emptyPlans = Array.from(new Set([...groups.keys(), ...sharings.keys()]), (service) =>
    emptyPlan(service, groups.get(service) ?? [], hooks, destination, sharings.get(service)),
  );
  const wanted = emptyPlans.flatMap(({ manifests }) => manifests);
  const running = new Set([...groups.values()].flat().filter(isFromServer).map(objectKey));
  const absorbed = new Set<string>();
  const relatedTo = indexRelated(wanted, (object) => !absorbed.has(objectKey(object)));
  const fitAll = (plan: ImportedService, ...kinds: string[]): ImportedService => {
    const instances = [...plan.instances];
    const existing = destination.services.find(({ name }) => name === plan.context.service)?.instances ?? [];
    const taken = new Set([
      MANIFESTS,
      ...(plan.sharing?.bodies.keys() ?? []),
      ...existing.map(({ instance }) => instance),
      ...instances.map(({ name }) => name),
    ]);
    for (const workload of plan.manifests.filter((object) => isKind(object, ...kinds))) {
      const related = relatedTo(workload, running.has(objectKey(workload)));
      const fitted =
        fitOverBase(plan, workload, related, instances) ??
        fitInstance(instanceName(workload, plan.context.service, taken), workload, related, plan.context);
      if ('reason' in fitted) {
        warnings.push(noteOn(workload, `It is in manifests/ and not an instance, since ${fitted.reason}.`));
        continue;
      }
      instances.push(fitted);
      taken.add(fitted.name);
      for (const object of [workload, ...fitted.members]) absorbed.add(objectKey(object));
    }
    return { ...plan, instances };
  };
  const withoutAbsorbed = (plan: ImportedService): ImportedService => ({
    ...plan,
    manifests: plan.manifests.filter((object) => !absorbed.has(objectKey(object))),
  });

  // A CronJob's labels depend on the selectors of the rest of its service, so CronJobs come last.
  const services = new Set([...groups.keys(), ...(destination.root?.names ?? [])]);
  return emptyPlans
    .map((plan) => fitAll(plan, 'Deployment.apps', 'StatefulSet.apps'))
    .map((plan) => withSiblings(withoutAbsorbed(plan)))
    .flatMap((plan) => withCronJobsApart(plan, services, destination, warnings))
    .map((plan) => fitAll(plan, 'CronJob.batch'))
    .map(withoutAbsorbed)
    .map(withRestartTriggers);
}

/** The instances of the other clusters that this one doesn't run. */
export function absentFrom({ sharing, instances }: ImportedService): string[] {
  return [...(sharing?.bodies.keys() ?? [])].filter((name) => !instances.some((instance) => instance.name === name));
}

/** Gives `undefined` if the other clusters have no such instance, or if no keys over theirs can make this one. */
function fitOverBase(
  { sharing, context }: ImportedService,
  workload: KubeObject,
  related: Related,
  fitted: readonly Instance[],
): Instance | undefined {
  const name = sharing?.instanceOf(workload);
  if (name === undefined || fitted.some((instance) => instance.name === name)) return undefined;
  const base = sharing?.bodies.get(name);
  const instance = fitInstance(name, workload, related, overBase(context, base));
  return 'reason' in instance ? undefined : { ...instance, base };
}

function withRestartTriggers(plan: ImportedService): ImportedService {
  const instances = plan.instances.map((instance) => ({
    ...instance,
    keys: { ...instance.keys, ...restartKeys(instance, plan.manifests) },
  }));
  return { ...plan, instances };
}

/**
 * Within a service, the renderer takes labels from a CronJob's pods so that no selector matches them. That would change
 * the pod template, so such a CronJob gets a service of its own. Its name is added to `services`.
 */
function withCronJobsApart(
  plan: ImportedService,
  services: Set<string>,
  destination: Destination,
  warnings: Note[],
): ImportedService[] {
  const selectors = selectorsIn(configOf(MANIFESTS, {}, plan.context));
  const selected = plan.manifests.filter((object) => {
    const labels = stringsAt(templateIn(object), 'metadata', 'labels');
    return isKind(object, 'CronJob.batch') && !isSame(unselected(labels, selectors), labels);
  });
  const apart = selected.map((cronJob) => {
    const service = firstFree([slug(cronJob.metadata.name), slug(`${cronJob.metadata.name}-cron`)], services);
    services.add(service);
    const why = `A selector in ${plan.context.service} matches its pods, and there they would lose that label.`;
    warnings.push(noteOn(cronJob, `${why} So it has the service ${service} to itself.`));
    return emptyPlan(service, [cronJob], new Set(), destination);
  });
  return [{ ...plan, manifests: plan.manifests.filter((object) => !selected.includes(object)) }, ...apart];
}

/** At first every object is a manifest. */
function emptyPlan(
  service: string,
  objects: readonly KubeObject[],
  hooks: ReadonlySet<KubeObject>,
  { run, root, services }: Destination,
  sharing?: Sharing,
): ImportedService {
  const folder = root?.folder(service);
  const written = folder ? serviceFiles(folder, run).flatMap((name) => folder.mapping(name, []) ?? []) : [];
  const configs = renderedIn(services.filter(({ name }) => name === service)).map(({ config }) => config);
  const siblings = configs.filter((config) => !isManifestsConfig(config));
  const serviceManifests = configs.filter(isManifestsConfig).flatMap(({ manifests }) => manifests);
  const context = {
    run,
    service,
    layers: [...treeDefaults(run), ...written],
    siblings,
    serviceManifests,
  };
  const [namespace, another] = new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []));
  const defaults =
    folder && (!sharing || folder.has(serviceFileOf(run.cluster)))
      ? undefined
      : defined({ namespace: another || namespace === namespaceIn(context) ? undefined : namespace });
  return {
    context: below(context, defaults ?? {}),
    defaults,
    sharing,
    instances: [],
    manifests: objects.filter((object) => !hooks.has(object)).map(tidy),
    hooks: objects.filter((object) => hooks.has(object)).map(tidy),
  };
}

function withSiblings(plan: ImportedService): ImportedService {
  const { context, instances } = plan;
  const manifests = plan.manifests.map((object) => ({
    ...object,
    name: object.metadata.name,
    node: mappingOf(recordAt(object)),
  }));
  const siblings = [
    ...context.siblings,
    ...instances.map((instance) => {
      const own = overBase(context, instance.base);
      return configOf(instance.name, bodyOf(instance, own), own);
    }),
  ];
  const serviceManifests = [...(context.serviceManifests ?? []), ...manifests];
  return { ...plan, context: { ...context, siblings, serviceManifests } };
}
