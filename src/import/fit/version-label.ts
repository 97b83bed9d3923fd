import { imagePlaceholders } from '../../format/edition2/features/identity.js';
import { APP_LABEL } from '../../format/label-keys.js';
import { at } from '../../values.js';
import { replaced } from '../objects.js';
import type { Instance, InstanceContext } from './trial.js';
import { isExact } from './trial.js';

/** Writes a version label that repeats the image's tag as a placeholder, so that it stays true. */
export function followingVersion(instance: Instance, context: InstanceContext): Instance {
  const placeholders = Object.entries(imagePlaceholders(String(instance.keys.image)));
  const keys = ['labels', 'object_labels', 'workload_labels'].reduce((fields, key) => {
    const [word] = placeholders.find(([, text]) => text === at(fields, key, APP_LABEL.version)) ?? [];
    return word ? replaced(fields, [key, APP_LABEL.version], `{${word}}`) : fields;
  }, instance.keys);
  return keys !== instance.keys && isExact({ ...instance, keys }, context) ? { ...instance, keys } : instance;
}
