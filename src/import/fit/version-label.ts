import { imagePlaceholders } from '../../format/edition2/features/identity.js';
import { APP_LABEL } from '../../format/label-keys.js';
import { at } from '../../values.js';
import { replaced } from '../objects.js';
import type { Related } from './members/related.js';
import type { Instance, InstanceContext } from './trial.js';
import { isExact } from './trial.js';

/** Writes a version label that repeats the image's tag as a placeholder, so that it stays true. */
export function followingVersion(instance: Instance, related: Related, context: InstanceContext): Instance {
  if (related.isSelectedByVersion) return instance;
  const placeholders = Object.entries(imagePlaceholders(String(instance.keys.image)));
  // Instances that share an account must agree on it, whatever their images.
  const ofAccount = related.isAccountShared ? [] : [['service_account', 'labels']];
  const keys = [['labels'], ['object_labels'], ['workload_labels'], ...ofAccount].reduce((fields, path) => {
    const [word] = placeholders.find(([, text]) => text === at(fields, ...path, APP_LABEL.version)) ?? [];
    return word ? replaced(fields, [...path, APP_LABEL.version], `{${word}}`) : fields;
  }, instance.keys);
  return keys !== instance.keys && isExact({ ...instance, keys }, context) ? { ...instance, keys } : instance;
}
