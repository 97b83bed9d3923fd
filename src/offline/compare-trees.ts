import { assertNothingMisplaced } from '../config/edition2/root-files.js';
import { isError } from '../config/problem.js';
import { Selection } from '../config/selector.js';
import { bundlesIn } from '../format/render.js';
import type { CompareOptions, TreeOptions } from '../options.js';
import type { Diff } from '../reconcile/diff.js';
import { aboutServices } from '../reconcile/input.js';
import { passFrom } from '../reconcile/pass.js';
import type { PlanInput } from '../reconcile/plan/context.js';
import { Evidence } from '../reconcile/plan/evidence.js';
import { namespacesInUse } from '../reconcile/plan/namespace-record.js';
import { planSecrets } from '../reconcile/plan/secrets.js';
import { Controls } from '../reconcile/read/controls.js';
import { assumeSecrets } from '../reconcile/read/reading.js';
import { Snapshot } from '../reconcile/read/snapshot.js';
import type { SourceOptions, Sources } from '../reconcile/read/sources.js';
import { partsOf } from '../reconcile/read/sources.js';
import { readSelected, renderServices } from '../reconcile/read/tree.js';
import { reportPass } from '../reconcile/report/pass-report.js';
import type { Problem } from '../results.js';
import { readIfPresent, withBase } from './base-tree.js';
import { assumeDeployed, assumeKinds } from './deployed.js';
import { factsOf } from './render.js';

// Compares two versions of a tree, with no cluster. The earlier tree's objects stand in for the live ones, and the
// usual planner does the rest.

export async function compareTrees(options: CompareOptions): Promise<Diff> {
  const selection = new Selection(options.selectors ?? []);
  const sources = await readSelected(withSignatures(options), selection);
  const base = await withBase(options, (where) =>
    readIfPresent(ofBase({ ...options, cluster: sources.run.cluster }, where), selection),
  );
  return compareSources(base, sources, selection, options);
}

/** A rotated secret restarts pods whichever run syncs it, so the signatures in the tree's files always count. */
export function withSignatures(options: CompareOptions): SourceOptions {
  return { ...options, syncSecrets: true, isLenient: !options.syncSecrets };
}

export function ofBase(options: CompareOptions, where: TreeOptions): SourceOptions {
  return { ...options, ...where, syncSecrets: true, isLenient: true, adopt: false };
}

/** `base` is `undefined` if the change under review is the one that adds the cluster. */
export async function compareSources(
  base: Sources | undefined,
  sources: Sources,
  selection: Selection,
  options: CompareOptions,
): Promise<Diff> {
  assertNothingMisplaced(sources.root, sources.run);
  const before = base ? await renderServices(base, factsOf([base], options)) : [];
  const services = await renderServices(sources, factsOf([base, sources], options));
  const snapshot = new Snapshot();
  if (base) assumeDeployed(base, bundlesIn(before), snapshot);
  assumeSecrets(base?.secrets?.secrets ?? [], snapshot);
  assumeKinds(sources, bundlesIn(services), snapshot);

  const target = sources.run;
  const shown = { ...sources, parts: partsOf(options, target) };
  const input: PlanInput = {
    target,
    snapshot,
    controls: new Controls(snapshot, target, Date.now()),
    options: { ...options, dryRun: true },
    selection,
    evidence: evidenceOf(base ? namespacesInUse(snapshot, base.run) : []),
    secrets: shown.parts.secrets && sources.secrets ? planSecrets(sources.secrets, { target, snapshot }) : undefined,
    resources: sources.resources,
    ...aboutServices(sources, services),
  };
  const pass = passFrom(shown, input);
  const report = reportPass(pass);
  const broken = before.flatMap(({ problems, instances }) => [
    ...problems,
    ...instances.flatMap((instance) => instance.problems),
  ]);
  return {
    steps: pass.admission.steps,
    report: { ...report, problems: [...report.problems, ...broken.filter(isError).map(inBase)] },
  };
}

function inBase(problem: Problem): Problem {
  return {
    ...problem,
    severity: 'warning',
    message: `in the base, ${problem.message}`,
    fix: 'What it affects is shown as new.',
  };
}

/** With no cluster there is no history, claim or pod, and the earlier tree tells where its objects are. */
function evidenceOf(namespaces: readonly string[]): Evidence {
  return new Evidence(({ about }) => {
    if (about === 'claims') return { about, names: [] };
    if (about === 'content') return { about, item: undefined };
    if (about === 'pods') return { about, pods: [] };
    if (about === 'routes') return { about, items: [] };
    if (about === 'elsewhere') return { about, namespaces };
    return about === 'record' ? { about } : undefined;
  });
}
