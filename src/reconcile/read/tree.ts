import { setImmediate } from 'node:timers/promises';
import type { Folder } from '../../config/folder.js';
import { isError } from '../../config/problem.js';
import { didYouMean } from '../../config/schema/explain.js';
import type { Selection } from '../../config/selector.js';
import { noMatch } from '../../config/selector.js';
import type { Tree } from '../../config/tree.js';
import { serviceNames } from '../../config/tree.js';
import { UserError } from '../../errors.js';
import type { ClusterFacts } from '../../format/facts.js';
import type { RenderedService } from '../../format/render.js';
import { renderService } from '../../format/render.js';
import type { PassOptions } from '../../options.js';
import type { Problem } from '../../results.js';
import type { SourceOptions, Sources } from './sources.js';
import { readSources } from './sources.js';

/** Reads the instances that the selection needs, and insists that each selector matches something. */
export async function readSelected(options: SourceOptions, selection: Selection): Promise<Sources> {
  const sources = await readSources(options, selection);
  assertMatched(sources, selection, options);
  return sources;
}

export function assertMatched(sources: Sources, selection: Selection, { tolerateUnmatched }: PassOptions): void {
  const [error] = tolerateUnmatched ? [] : unmatched(sources, selection).values();
  if (error) throw error;
}

export function unmatched(
  sources: Tree & Partial<Pick<Sources, 'parts' | 'resources'>>,
  selection: Selection,
): Map<string, UserError> {
  const { run, root, parts, resources = [] } = sources;
  if (parts?.secrets && !parts.instances) return unmatchedServices(root, selection);
  const services = [...sources.services, ...resources.flatMap((kind) => kind.services)];
  const instances = services.flatMap((service): readonly { id: string; service: string }[] => service.instances);
  const unreadable = services.filter((service) => service.instances.length === 0 && service.problems.some(isError));
  const known = (selector: string): string[] =>
    [...instances.map(({ id }) => id), ...serviceNames(root)].filter((name) => name !== selector);
  const selectors = selection.unmatched(
    instances,
    unreadable.map(({ name }) => name),
  );
  const leavesOutResources = !sources.resources && run.settings.keys.kubernetes_custom_resources.length > 0;
  const hint = leavesOutResources ? ' For a custom resource, see "aldente resources" and --sync-resources.' : '';
  return new Map(
    selectors.map((selector) => {
      const { problem, fix } = noMatch(selector, run.cluster, known(selector));
      return [selector, new UserError(problem, `${fix}${hint}`)];
    }),
  );
}

/** `secrets sync` selects whole folders, whether they have instances or not. */
function unmatchedServices(root: Folder, selection: Selection): Map<string, UserError> {
  const services = serviceNames(root);
  return new Map(
    selection.unmatched([], services).map((selector) => {
      const suggestion = didYouMean(selector, services);
      const fix = suggestion ? `Did you mean ${suggestion}?` : 'Name one of its folders.';
      return [selector, new UserError(`${JSON.stringify(selector)} matches no service in ${root.path}`, fix)];
    }),
  );
}

export async function renderServices(
  { services }: Pick<Tree, 'services'>,
  facts: ClusterFacts,
): Promise<RenderedService[]> {
  const rendered: RenderedService[] = [];
  for (const service of services) {
    rendered.push(renderService(service, facts));
    // Lets the cluster's lists go on arriving.
    await setImmediate();
  }
  return rendered;
}

/** The warnings about whole files. Errors there show as the failure of instances. */
export function fileWarnings(
  services: readonly { name: string; problems: readonly Problem[] }[],
  selection: Selection,
): Problem[] {
  return services
    .filter(({ name }) => selection.mayInclude(name))
    .flatMap(({ problems }) => problems.filter((problem) => !isError(problem)));
}
