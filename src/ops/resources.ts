// Reads and steers resources that are there. That needs the settings, and none of the services' files.

import { Selection } from '../config/selector.js';
import type { Run } from '../config/target.js';
import { openRoot, readRun } from '../config/tree.js';
import { UserError } from '../errors.js';
import { resourceKinds } from '../format/resources.js';
import type { KubeClient } from '../kube/client.js';
import type { SelectOptions } from '../options.js';
import { asOnePart } from '../reconcile/plan/parts.js';
import { definitionOf, liveResources, whyInactive } from '../reconcile/plan/resources.js';
import type { Step } from '../reconcile/plan/step.js';
import { ClusterReader } from '../reconcile/read/cluster.js';
import { assertListsKinds } from '../reconcile/read/sources.js';
import { skippedKind } from '../reconcile/report/pass-report.js';
import type { Problem, Report } from '../results.js';
import type { CustomResourceWrapper } from '../wrappers/custom-resource.js';
import type { ApplyStepsOptions } from './apply-steps.js';
import { applySteps } from './apply-steps.js';

export interface FindOptions extends SelectOptions {
  /** A file prefix or a Kind. */
  readonly type?: string | undefined;
}

export async function findResources(
  client: KubeClient,
  options: FindOptions,
): Promise<{ run: Run; problems: Problem[]; found: CustomResourceWrapper[] }> {
  const { run, problems } = readRun(openRoot(options), options);
  const wanted = options.type?.toLowerCase();
  assertListsKinds(run);
  const reader = new ClusterReader(client, run);
  await Promise.all(
    resourceKinds(run).map((kind) =>
      kind.needsLabelledCrd ? reader.get(definitionOf(kind)) : reader.listResources(kind),
    ),
  );
  const active = resourceKinds(run).filter((kind) => {
    const fix = whyInactive(kind, reader.snapshot);
    if (fix !== undefined) problems.push(skippedKind(run, kind, fix));
    return fix === undefined;
  });
  const kinds = active.filter(
    ({ type, settings }) =>
      wanted === undefined ||
      type.kind.toLowerCase() === wanted ||
      settings.some(({ file_prefix }) => file_prefix === wanted),
  );
  if (wanted !== undefined && kinds.length === 0)
    throw new UserError(`No active kind is called ${options.type}`, 'Give a file prefix or a Kind of the settings.');
  const selection = new Selection(options.selectors ?? []);
  await Promise.all(kinds.map((kind) => reader.listResources(kind)));
  const live = kinds.flatMap((kind) => liveResources(kind, reader.snapshot));
  return {
    run,
    problems,
    found: live.filter((resource) => resource.isDeletableBy(run) && selection.includes(resource)),
  };
}

export function theOne(id: string, found: readonly CustomResourceWrapper[]): CustomResourceWrapper | undefined {
  const own = found.filter((resource) => resource.id === id);
  if (own.length > 1) throw new UserError(`${id} is both ${own.join(' and ')}`, 'Choose with --type.');
  return own[0];
}

export async function requestState(
  client: KubeClient,
  id: string,
  state: string,
  options: FindOptions & ApplyStepsOptions,
): Promise<Report> {
  const plan = async (): Promise<{ run: Run; problems: Problem[]; step: Step }> => {
    const { run, problems, found } = await findResources(client, { ...options, selectors: [id] });
    const resource = theOne(id, found);
    const limit = run.namespaces ? ` in ${run.namespaces.join(' or ')}, to which the cluster is limited` : '';
    if (!resource)
      return {
        run,
        problems,
        step: {
          type: 'invalid',
          subject: 'resource',
          id,
          reason: `It has no custom resource${limit}. "aldente resources sync" makes those of the tree.`,
        },
      };
    const update = resource.request(state);
    const about = { subject: 'resource', id, target: resource.ref } as const;
    const step: Step =
      update.writes.length > 0
        ? { type: 'change', ...about, action: 'scale', ...asOnePart('scale', update), prerequisites: [], restarts: 0 }
        : { type: 'unchanged', ...about };
    return { run, problems, step };
  };
  const { run, problems, step } = await plan();
  return applySteps(client, run, [step], { ...options, problems, replan: async () => (await plan()).step });
}
