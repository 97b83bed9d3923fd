import type { ManifestsConfig } from '../config/edition2/manifests.js';
import type { AnyConfig } from '../config/instance.js';
import { nearest } from '../config/node.js';
import { locate, problemAt } from '../config/problem.js';
import { SETTINGS_FILE } from '../config/settings.js';
import type { Problem } from '../results.js';
import type { Bundle } from './bundle.js';
import { objectsOf } from './bundle.js';

// What rendering does for a cluster whose settings limit the run to some namespaces.

/** One tree may serve a cluster where it makes its namespaces, and another where it is given them. */
export function withoutNamespaces(config: ManifestsConfig, problems: Problem[]): ManifestsConfig {
  if (!config.namespaces) return config;
  const skipped = config.manifests.filter(({ apiVersion, kind }) => apiVersion === 'v1' && kind === 'Namespace');
  for (const { node, name } of skipped) {
    const message = `the Namespace ${name} is not applied in ${config.cluster}, since that cluster is limited to its namespaces`;
    problems.push(
      problemAt('warning', node, message, 'Move it to manifests/<cluster>/ for each cluster that should have it.'),
    );
  }
  return { ...config, manifests: config.manifests.filter((manifest) => !skipped.includes(manifest)) };
}

export function adviseOnNamespaces(config: AnyConfig, bundle: Bundle): Problem[] {
  const { namespaces, cluster, source } = config;
  const objects = objectsOf(bundle);
  const outside = namespaces && objects.find(({ metadata }) => !namespaces.includes(metadata.namespace ?? ''));
  if (!outside) return [];
  const place = bundle.origins?.[objects.indexOf(outside)] ?? locate(nearest(source, ['namespace']));
  const message = `${bundle.id} will be blocked, since its ${outside.kind} ${outside.metadata.name} is outside the namespaces of ${cluster}`;
  return [
    {
      severity: 'warning',
      ...place,
      message,
      fix: `Use one of ${namespaces.join(', ')}, or add to them in ${SETTINGS_FILE}.`,
    },
  ];
}
