import { mainContainerIn } from '../../format/bundle.js';
import { at } from '../../values.js';
import { migrationKeys, runsBeforeUpgrade } from '../fit/release-keys.js';
import { isExact, overBase } from '../fit/trial.js';
import type { Note } from '../objects.js';
import { noteOn } from '../objects.js';
import type { ImportedService } from './service.js';

/** Makes the service's migration hook the `before_deploy` of an instance with its image, or says in `warnings` why not. */
export function withMigration(plan: ImportedService, warnings: Note[]): ImportedService {
  const { context, instances, hooks } = plan;
  const [job, another] = hooks.filter(runsBeforeUpgrade);
  if (!job) return plan;
  const leave = (why: string): ImportedService => {
    warnings.push(noteOn(job, `It ran before each upgrade, and is no before_deploy since ${why}.`));
    return plan;
  };
  if (another) return leave('the service has several such hooks, whose order would be lost');
  const ways = instances
    .filter(({ workload }) => workload.kind !== 'CronJob' && workload.metadata.namespace === job.metadata.namespace)
    .filter(({ keys }) => keys.image === at(mainContainerIn(job), 'image'))
    .map((instance) => ({ instance, found: migrationKeys(job, instance) }));
  for (const { instance, found } of ways) {
    if (typeof found === 'string') continue;
    const migrating = { ...instance, keys: { ...instance.keys, ...found } };
    if (!isExact(migrating, overBase(context, instance.base))) continue;
    return {
      ...plan,
      instances: instances.map((each) => (each === instance ? { ...migrating, hook: job } : each)),
      hooks: hooks.filter((hook) => hook !== job),
    };
  }
  const [first] = ways;
  return leave(typeof first?.found === 'string' ? first.found : 'no instance runs its image');
}
