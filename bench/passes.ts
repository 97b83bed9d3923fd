import { randomBytes } from 'node:crypto';
import { readTree } from '../src/config/tree.js';
import { namespaceObjects } from '../src/format/namespace.js';
import { render } from '../src/index.js';
import { collectionPath } from '../src/kube/paths.js';
import { RESOURCES } from '../src/kube/resources.js';
import { textAt } from '../src/values.js';
import { findHelm } from '../tools/helm.js';
import { startAndStop } from './daemon.js';
import { write } from './fleet.js';
import { figure, inTurns, median, ratio, repeat, row } from './results.js';
import type { Sample } from './stand.js';
import { isWorkloadWrite, Stand } from './stand.js';

const SLOW_RUNS = 3;
const RUNS = 7;
const QUICK_RUNS = 21;

function runsFor({ fleet }: Stand): number {
  return fleet.size > 1000 ? 5 : RUNS;
}

/** Namespaces come first, so that the rest can be sent in this order. */
async function objectsOf({ fleet }: Stand, selectors: readonly string[] = []): Promise<object[]> {
  const { instances } = await render({ ...fleet.options, selectors });
  const own = instances.flatMap((instance) => ('objects' in instance ? instance.objects : []));
  const { run } = await readTree(fleet.options, []);
  const names = new Set(own.flatMap((object) => textAt(object, 'metadata', 'namespace') ?? []));
  const shared = [...names].flatMap((name) => namespaceObjects(name, run));
  return [
    ...shared.filter(({ kind }) => kind === 'Namespace'),
    ...shared.filter(({ kind }) => kind !== 'Namespace'),
    ...own,
  ];
}

export async function help(): Promise<void> {
  await Stand.with(10, async (stand) => {
    const [empty, own] = await inTurns(QUICK_RUNS, {
      '`node -e 0`': () => stand.time(process.execPath, ['-e', '0']),
      '`aldente --help`': () => stand.time(process.execPath, ['dist/aldente.js', '--help']),
    });
    ratio('`--help` over `node -e 0`', [own, empty]);
  });
}

/** The bare client creates the objects of these services, or of all. */
export async function post(stand: Stand, services?: readonly string[]): Promise<Sample> {
  const requests = (await objectsOf(stand, services)).map((object) => {
    const type = Object.values(RESOURCES).find(({ kind }) => kind === textAt(object, 'kind')) ?? RESOURCES.Namespace;
    return [collectionPath(type, textAt(object, 'metadata', 'namespace')), JSON.stringify(object)];
  });
  return stand.bareClient({ post: requests });
}

export async function create(): Promise<void> {
  const [bare, own] = await inTurns(SLOW_RUNS, {
    'Create 1,000: bare client': () => Stand.with(1000, post),
    'Create 1,000: `reconcile`': () => Stand.with(1000, (stand) => stand.aldente('reconcile')),
  });
  const untilLastWrite = ({ requests, startedAt }: Sample): number =>
    (requests.findLast(({ verb, resource }) => verb === 'create' && resource !== 'events')?.at ?? Number.NaN) -
    startedAt;
  ratio("Create 1,000, until the last write but for Events, over the bare client's POSTs", [own, bare], untilLastWrite);
}

/** Measures passes with nothing to do, beside the bare client's listing. */
export async function idle(stand: Stand): Promise<void> {
  const { name } = stand;
  await stand.aldente('reconcile');
  const [bare, warm, cold] = await inTurns(runsFor(stand), {
    [`List ${name}: bare client`]: () => stand.bareClient({ list: stand.fleet.lists }),
    [`Nothing to do, ${name}: warm cache`]: () => stand.aldente('reconcile'),
    [`Nothing to do, ${name}: \`--no-cache\``]: () => stand.aldente('reconcile', '--no-cache'),
  });
  ratio(`Nothing to do, ${name}, warm cache, over the bare client's listing`, [warm, bare]);
  ratio(`Nothing to do, ${name}, no cache, over the bare client's listing`, [cold, bare]);
}

export async function oneChanged(stand: Stand): Promise<void> {
  const { name, fleet } = stand;
  let version = 0;
  const [idle, changed] = await inTurns(runsFor(stand), {
    [`Nothing to do, ${name}: after a change`]: () => stand.aldente('reconcile'),
    [`One service changed among ${name}`]: () => {
      fleet.release('svc0002', `changed${version++}`);
      return stand.aldente('reconcile');
    },
  });
  ratio(`One service changed among ${name}, over an idle pass`, [changed, idle]);
}

export async function shard(stand: Stand): Promise<void> {
  const { name } = stand;
  const [whole, part] = await inTurns(runsFor(stand), {
    [`The whole of ${name}, no cache`]: () => stand.aldente('reconcile', '--no-cache'),
    [`\`--shard 0/10\` of ${name}, no cache`]: () => stand.aldente('reconcile', '--no-cache', '--shard', '0/10'),
  });
  ratio(`\`--shard 0/10\` of ${name}, over the whole pass: CPU`, [part, whole], ({ cpuSeconds }) => cpuSeconds);
  ratio(`\`--shard 0/10\` of ${name}, over the whole pass: memory`, [part, whole], ({ mebibytes }) => mebibytes);
}

/** Two clusters have the same ten instances. One also has 300 large ConfigMaps of someone else's. */
export async function dashboards(plain: Stand, crowded: Stand): Promise<void> {
  const body = (index: number): string =>
    JSON.stringify({
      metadata: { name: `dashboard-${index}` },
      data: { json: randomBytes(712_500).toString('base64') },
    });
  await crowded.bareClient({
    post: Array.from({ length: 300 }, (_, index) => [collectionPath(RESOURCES.ConfigMap, 'default'), body(index)]),
  });
  const contenders = {
    'A pass': (stand: Stand) => stand.aldente('reconcile', '--no-cache'),
    'The daemon': startAndStop,
  };
  for (const [what, run] of Object.entries(contenders)) {
    const [alone, beside] = await inTurns(SLOW_RUNS, {
      [`${what}, 10 instances`]: () => run(plain),
      [`${what}, 10 instances beside 300 ConfigMaps of 950 kB`]: () => run(crowded),
    });
    ratio(
      `${what} beside 300 ConfigMaps of 950 kB, over the same without them: memory`,
      [beside, alone],
      ({ mebibytes }) => mebibytes,
    );
  }
}

export async function newCodeFirst(stand: Stand): Promise<void> {
  const { fleet } = stand;
  const last = fleet.services.at(-1) ?? '';
  const samples = await repeat(SLOW_RUNS, async (run) => {
    for (const service of fleet.services) fleet.configure(service, `level${run}`);
    fleet.release(last, `v${run}`);
    return stand.aldente('reconcile');
  });
  row('Config change in 1,000, and new code in one service', samples);
  const delays = samples.map(({ requests, startedAt }) => {
    const first = requests.filter(isWorkloadWrite).slice(0, 5);
    if (first.some(({ namespace }) => namespace !== `paastasvc-${last}`))
      throw new Error('New code was not written first');
    return ((first[0]?.at ?? Number.NaN) - startedAt) / 1000;
  });
  figure('Config change in 1,000, and new code in one service: the new code is written after', median(delays), ' s');
}

/** Helm and kubectl become field managers of every object, so each tool has a cluster of its own. */
export async function otherTools(own: Stand, ofHelm: Stand, ofKubectl: Stand): Promise<void> {
  const objects = await objectsOf(own);
  write(own.path('chart/Chart.yaml'), 'apiVersion: v2\nname: fleet\nversion: 1.0.0\n');
  const file = own.path('chart/templates/objects.yaml');
  write(file, objects.map((object) => JSON.stringify(object)).join('\n---\n'));
  const helm = await findHelm();
  const upgrade = (): Promise<Sample> => ofHelm.time(helm, ['upgrade', '--install', 'fleet', own.path('chart')]);
  const apply = (): Promise<Sample> =>
    ofKubectl.time(ofKubectl.cluster.kubectl, ['apply', '--server-side', '-f', file]);
  await upgrade();
  await apply();
  const [warm, cold, helmRuns, kubectlRuns] = await inTurns(SLOW_RUNS, {
    [`Beside other tools, ${own.name}: warm cache`]: () => own.aldente('reconcile'),
    [`Beside other tools, ${own.name}: \`--no-cache\``]: () => own.aldente('reconcile', '--no-cache'),
    'The same objects: `helm upgrade`': upgrade,
    'The same objects: `kubectl apply --server-side`': apply,
  });
  for (const [tool, runs] of Object.entries({
    '`helm upgrade`': helmRuns,
    '`kubectl apply --server-side`': kubectlRuns,
  })) {
    ratio(`${tool}, over a pass with a warm cache`, [runs, warm]);
    ratio(`${tool}, over a pass with no cache`, [runs, cold]);
  }
}

export async function applyOne(small: Stand, large: Stand): Promise<void> {
  let version = 0;
  const apply = (stand: Stand) => (): Promise<Sample> => {
    stand.fleet.release('svc0001', `apply${version++}`);
    return stand.aldente('apply', 'svc0001.main');
  };
  const [few, many] = await inTurns(QUICK_RUNS, {
    '`apply` of one instance among 10': apply(small),
    '`apply` of one instance among 10,000': apply(large),
  });
  ratio('`apply` among 10,000, over among 10', [many, few]);
  // The service's other instances have new code too.
  await large.aldente('reconcile', 'svc0001');
}
