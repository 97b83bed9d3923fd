import { keyProblem } from '../../config/key-problem.js';
import type { Selection } from '../../config/selector.js';
import type { Run } from '../../config/target.js';
import type { ResourceKind } from '../../format/resources.js';
import type { BudgetReport, Problem, Report } from '../../results.js';
import { unlessEmpty } from '../../values.js';
import type { Outcome } from '../apply/outcome.js';
import { asPlanned } from '../apply/outcome.js';
import type { Pass } from '../pass.js';
import { whyInactive } from '../plan/resources.js';
import type { Subject } from '../plan/step.js';
import { changeIn } from '../plan/step.js';
import type { Snapshot } from '../read/snapshot.js';
import type { Sources } from '../read/sources.js';
import { fileWarnings, unmatched } from '../read/tree.js';
import { countRollouts } from '../revisions/counts.js';
import type { History } from '../revisions/history.js';
import { actionOf, report, reportWrites } from './report.js';

/** How a pass went, or in a dry run how it would go. */
export interface PassOutcomes {
  readonly outcomes: readonly Outcome[];
  readonly budget: BudgetReport | undefined;
  readonly dryRun: boolean;
  readonly stopped?: string | undefined;
  readonly histories?: ReadonlyMap<string, History> | undefined;
}

/** The report of the instances, with those of the secrets and the custom resources inside it. */
export function reportPass({ sources, input, admission }: Pass, result?: PassOutcomes): Report {
  const { outcomes, budget, dryRun, stopped, histories }: PassOutcomes = result ?? {
    ...admission,
    outcomes: admission.steps.map(asPlanned),
    dryRun: true,
  };
  const { selection, snapshot } = input;
  const { zooKeeper } = input.controls;
  const { run, parts } = sources;
  const head = { cluster: run.cluster, profile: run.profile.name, dryRun, stopped };
  const about = (subject: Subject): Outcome[] => outcomes.filter(({ step }) => step.subject === subject);

  const secrets = parts.secrets
    ? report({ ...head, problems: sources.problems, namespaceWrites: [] }, about('secret'))
    : undefined;
  const resourceProblems = [...sources.problems, ...resourceWarnings(sources, snapshot, selection)];
  const resources = parts.resources
    ? report({ ...head, problems: resourceProblems, namespaceWrites: [] }, about('resource'))
    : undefined;
  const onePart = parts.instances ? undefined : (secrets ?? resources);
  if (onePart) return onePart;

  const strays = Array.from(input.options.onlyGoesBack ? [] : unmatched(sources, selection), ([id, error]) =>
    asPlanned({ type: 'invalid', subject: 'instance', id, reason: error.message }),
  );
  const shared = about('cluster');
  const namespaceWrites = reportWrites(
    shared.flatMap(({ step }) => (step.target ? [] : (changeIn(step)?.prerequisites ?? []))),
  );
  const instances = report(
    {
      ...head,
      problems: [
        ...sources.problems,
        ...(zooKeeper.warning ? [zooKeeper.warning] : []),
        ...fileWarnings(sources.services, selection),
      ],
      budget,
      freezes: unlessEmpty(input.controls.freezes),
      rollouts:
        histories && countRollouts([...histories.values()].filter(({ service }) => selection.mayInclude(service))),
      namespaceWrites,
    },
    [...about('instance'), ...shared.filter(isReported), ...strays],
  );
  return { ...instances, ok: [instances, secrets, resources].every((part) => part?.ok !== false), secrets, resources };
}

/** Steps that belong to no instance are reported only when they fail or are blocked. */
export function isReported(outcome: Outcome): boolean {
  if (outcome.step.progress && (changeIn(outcome.step)?.isOptional ?? true)) return false;
  return outcome.step.subject !== 'cluster' || ['failed', 'blocked'].includes(actionOf(outcome));
}

export function resourceWarnings(
  { run, resources = [] }: Sources,
  snapshot: Snapshot,
  selection: Selection,
): Problem[] {
  return resources.flatMap(({ kind, services }) => {
    const fix = whyInactive(kind, snapshot);
    return fix === undefined ? fileWarnings(services, selection) : [skippedKind(run, kind, fix)];
  });
}

export function skippedKind({ settings }: Run, kind: ResourceKind, fix: string): Problem {
  const index = settings.keys.kubernetes_custom_resources.findIndex((setting) => kind.settings.includes(setting));
  return keyProblem('warning', settings, ['kubernetes_custom_resources', index], `${kind.type.kind} is skipped`, fix);
}
