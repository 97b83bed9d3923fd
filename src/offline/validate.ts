import type { Folder } from '../config/folder.js';
import { loadInstance, type WrittenInstance } from '../config/paasta/instance.js';
import { ConfigError, collectProblems, dedupe, describeProblem, isError, problemAt } from '../config/problem.js';
import { Selection } from '../config/selector.js';
import { readSettings, SETTINGS_FILE } from '../config/settings.js';
import type { Run } from '../config/target.js';
import { EmptyTree, openRoot, readTree, type Tree } from '../config/tree.js';
import { collisions } from '../format/collisions.js';
import { brokenDependencies } from '../format/dependencies.js';
import type { ClusterFacts } from '../format/facts.js';
import { ignoredDefaults } from '../format/frozen/checks/dropped-defaults.js';
import type { RenderedInstance } from '../format/render.js';
import { renderInstance } from '../format/render.js';
import type { ValidateOptions } from '../options.js';
import type { Sources } from '../reconcile/read/sources.js';
import { unmatched } from '../reconcile/read/tree.js';
import type { Problem, Validation } from '../results.js';
import { byCodePoint, groupBy } from '../values.js';
import type { ClusterFiles } from './clusters.js';
import { assertMatchedSomewhere, clustersIn, noClusters } from './clusters.js';
import { factsFrom, instancesIn } from './render.js';
import { adviseOnSecrets } from './secrets/advice.js';
import { recipientProblems } from './secrets/recipient-problems.js';
import { checkWholeTree } from './validate-edition2.js';
import { checkSecrets, readAllResources, resourceProblems } from './validate-parts.js';

interface CheckedCluster {
  readonly tree: Tree & Pick<Sources, 'resources'>;
  readonly problems: readonly Problem[];
}

interface Finding {
  readonly problems: Problem[];
  readonly rendered: RenderedInstance;
}

/** Finds every problem of a tree at once, for one cluster or for all. */
export async function validateTree(options: ValidateOptions): Promise<Validation> {
  const selection = new Selection(options.selectors ?? []);
  const root = openRoot(options);
  const targets = targetsOf(root, options);
  const found: Problem[] = [];
  if (targets.length === 0 && collectProblems(found, () => readSettings(root, options))) throw noClusters(root);

  const checked: CheckedCluster[] = [];
  const empty: { cluster: string; error: EmptyTree }[] = [];
  for (const target of targets) {
    try {
      checked.push(await checkCluster({ ...options, ...target }, selection));
    } catch (error) {
      if (error instanceof EmptyTree) empty.push({ cluster: target.cluster, error });
      else if (error instanceof ConfigError) found.push(...error.problems);
      else throw error;
    }
  }
  for (const { cluster, error } of empty) {
    if (checked.length === 0) throw error;
    found.push(
      problemAt(
        'warning',
        root.pathOf(SETTINGS_FILE),
        `no service has a file for the cluster ${cluster}`,
        'Add one, or remove the cluster.',
      ),
    );
  }
  assertMatchedSomewhere(checked.map(({ tree }) => unmatched(tree, selection)));

  const problems = dedupe([...found, ...withClusters(checked)]).sort(
    (left, right) =>
      byCodePoint(left.file, right.file) ||
      (left.line ?? 0) - (right.line ?? 0) ||
      (left.column ?? 0) - (right.column ?? 0),
  );
  const instances = checked.flatMap(({ tree }) => instancesIn(tree));
  return {
    ok: problems.every(({ severity }) => severity === 'warning' && !options.strict),
    clusters: [...new Set(targets.map(({ cluster }) => cluster))].sort(),
    instances: instances.filter((instance) => selection.includes(instance)).length,
    problems,
  };
}

function targetsOf(root: Folder, options: ValidateOptions): ClusterFiles[] {
  const targets = clustersIn(root, options).filter(({ cluster }) => cluster === (options.cluster ?? cluster));
  // Reading a cluster that isn't there gives the error that lists those that are.
  return targets.length === 0 && options.cluster ? [{ cluster: options.cluster, eks: options.eks === true }] : targets;
}

/** In edition 2 the clusters share files, so a problem there says which clusters have it, unless all do. */
function withClusters(checked: readonly CheckedCluster[]): Problem[] {
  const all = checked.flatMap(({ tree: { run }, problems }) => problems.map((problem) => ({ run, problem })));
  return [...groupBy(all, ({ problem }) => describeProblem(problem)).values()].flatMap((same) => {
    const clusters = [...new Set(same.map(({ run }) => run.cluster))];
    return same.map(({ run, problem }) => {
      const isPlain =
        run.edition === 1 || clusters.length === checked.length || problem.file.endsWith(`-${run.cluster}.yaml`);
      return isPlain ? problem : { ...problem, clusters };
    });
  });
}

async function checkCluster(options: ValidateOptions, selection: Selection): Promise<CheckedCluster> {
  const found: Problem[] = [];
  const facts = factsFrom(options.signatures);
  const findings = new Map<string, Finding>();
  // Every service is read, as a selected instance may collide with any other.
  const tree = await readTree(options, undefined, (run, written) => {
    const loaded = loadInstance(run, written);
    const finding = checkInstance(run, written, facts);
    if (loaded.status === 'skipped' && run.settings.profile.plainCluster) {
      finding.problems.push(
        problemAt('warning', written.body, `${loaded.id} will be skipped: ${loaded.reason}`, 'Give it an image.'),
      );
    }
    findings.set(loaded.id, finding);
    return loaded;
  });
  // Edition 2 has a loader of its own, which finds all of an instance's problems at once.
  for (const loaded of tree.run.edition === 2 ? tree.services.flatMap(({ instances }) => instances) : []) {
    const rendered = renderInstance(loaded, facts, { advise: true });
    findings.set(loaded.id, { rendered, problems: [...rendered.problems] });
  }
  const sound = [...findings.values()].flatMap(({ rendered }) =>
    rendered.status === 'ok' && rendered.id === rendered.bundle.id ? rendered : [],
  );
  const clashes = collisions(sound);
  const services = tree.services.filter(({ name }) => selection.mayInclude(name));
  const selected = services.flatMap(({ instances }) => instances).filter((instance) => selection.includes(instance));
  for (const problems of [tree.problems, ...services.map((service) => service.problems)]) found.push(...problems);
  for (const { id } of selected) found.push(...(findings.get(id)?.problems ?? []), ...[clashes.get(id) ?? []].flat());
  const rendered = tree.services.map((service) => ({
    ...service,
    instances: service.instances.flatMap(({ id }) => findings.get(id)?.rendered ?? []),
  }));
  const selectedIds = new Set(selected.map(({ id }) => id));
  for (const [id, problem] of brokenDependencies(rendered)) if (selectedIds.has(id)) found.push(problem);
  found.push(...ignoredDefaults(tree.run.settings), ...checkSecrets(tree, selection));
  found.push(
    ...adviseOnSecrets(
      tree,
      sound.map(({ bundle }) => bundle),
      selection,
    ),
  );
  found.push(...(await recipientProblems(tree.run.settings)));
  const resources = readAllResources(tree);
  found.push(...resourceProblems(resources, selection));
  if (tree.run.edition === 2)
    found.push(
      ...checkWholeTree(
        tree,
        sound.map(({ bundle }) => bundle),
        resources,
        selection,
      ),
    );
  return { tree: { ...tree, resources }, problems: found };
}

/** Rendering stops at its first error, so it is tried again without the keys at fault until it finds no more. */
function checkInstance(run: Run, written: WrittenInstance, facts: ClusterFacts): Finding {
  const problems: Problem[] = [];
  for (const without = new Set<string>(); ; ) {
    const rendered = renderInstance(loadInstance(run, written, { without }), facts, { advise: true });
    problems.push(...rendered.problems);
    if (rendered.status === 'ok') return { problems, rendered };
    const known = without.size;
    for (const { key } of rendered.problems.filter(isError)) if (key) without.add(key.replace(/[.[].*/s, ''));
    if (without.size === known) return { problems, rendered };
  }
}
