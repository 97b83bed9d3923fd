// The deployers, each run as its manual suggests.
import path from 'node:path';
import PQueue from 'p-queue';
import { messageOf } from '../../src/errors.js';
import type { Cluster } from '../cluster/start.js';
import { findHelm } from '../helm.js';
import { type Case, ROLLBACK_AFTER, writeFiles } from './cases.js';
import { type Release, runAldente, runTool } from './release.js';

export const TOOL_NAMES = ['aldente', 'helm', 'kubectl'] as const;
export type ToolName = (typeof TOOL_NAMES)[number];

/** Gives the errors that the tool ended with. `previous` is what to go back to. */
type Deploy = (cluster: Cluster, cases: readonly Case[], release: Release, previous: Release) => Promise<string[]>;

/** kubectl's own list lacks HTTPRoutes, PDBs, HPAs and accounts. */
const PRUNED = [
  'core/v1/ConfigMap',
  'core/v1/Service',
  'core/v1/ServiceAccount',
  'apps/v1/Deployment',
  'apps/v1/StatefulSet',
  'autoscaling/v2/HorizontalPodAutoscaler',
  'policy/v1/PodDisruptionBudget',
  'networking.k8s.io/v1/Ingress',
  'gateway.networking.k8s.io/v1/HTTPRoute',
];

const aldente: Deploy = async (cluster, _cases, { tree, version }) => {
  // With few cases, one rename is most of the fleet.
  const reconcile = (timeout: string): Promise<string[]> =>
    errorsOf(runAldente(cluster, tree, ['reconcile', '--kill-threshold', '1', '--wait', '--timeout', timeout]));
  if (version !== 'never-ready') return reconcile('3m');
  // A second run finds the changes half done.
  return [...(await reconcile('30s')), ...(await reconcile('10s'))];
};

const helm: Deploy = async (cluster, cases, release) => {
  const program = await findHelm();
  return eachOf(cases, (each) => {
    const chart = writeFiles(path.join(cluster.dir, 'charts', each.id), [
      ['Chart.yaml', 'apiVersion: v2\nname: shop\nversion: 1.0.0\n'],
      ['templates/objects.yaml', streamOf(release, each)],
    ]);
    const rollback = each.rollsBack(release.version) ? ['--rollback-on-failure', '--timeout', ROLLBACK_AFTER] : [];
    return runTool(cluster, program, ['upgrade', '--install', each.id, chart, '--namespace', each.id, ...rollback]);
  });
};

const kubectl: Deploy = (cluster, cases, release, previous) =>
  eachOf(cases, async (each) => {
    const apply = (wanted: Release): Promise<string> => {
      const folder = writeFiles(path.join(cluster.dir, 'objects', each.id), [['all.yaml', streamOf(wanted, each)]]);
      const selector = `aldente.dev/service in (${each.names.join(',')})`;
      const prune = ['--prune', '--selector', selector, ...PRUNED.map((kind) => `--prune-allowlist=${kind}`)];
      return runTool(cluster, cluster.kubectl, ['apply', '--filename', folder, ...prune]);
    };
    await apply(release);
    if (!each.rollsBack(release.version)) return;
    const status = ['rollout', 'status', 'deployment', '--namespace', each.id, '--timeout', ROLLBACK_AFTER];
    await runTool(cluster, cluster.kubectl, status).catch(() => apply(previous));
  });

export const TOOLS: Readonly<Record<ToolName, Deploy>> = { aldente, helm, kubectl };

function streamOf(release: Release, each: Case): string {
  return release
    .objectsOf(each)
    .map((object) => `---\n${JSON.stringify(object)}\n`)
    .join('');
}

/** A run for each case, since one for all would stretch the time between the writes of a case. */
async function eachOf(cases: readonly Case[], deploy: (each: Case) => Promise<unknown>): Promise<string[]> {
  const queue = new PQueue({ concurrency: 4 });
  return (await queue.addAll(cases.map((each) => () => errorsOf(deploy(each))))).flat();
}

function errorsOf(run: Promise<unknown>): Promise<string[]> {
  return run.then(
    () => [],
    (error: unknown) => [messageOf(error)],
  );
}
