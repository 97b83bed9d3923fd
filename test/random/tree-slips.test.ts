// One slip in a deployed tree must delete nothing, scale nothing down, and change no pod template.

import { renameSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { UserError } from '../../src/errors.js';
import { templateIn } from '../../src/format/bundle.js';
import { validate } from '../../src/index.js';
import { secretFile } from '../support/edition2-tree.js';
import { LiveObjects, passFor } from '../support/plan.js';
import { writeFiles } from '../support/shop.js';
import { endJobs } from '../support/stories.js';
import { TestTree } from '../support/tree.js';

const SEED = Number(process.env.SEED ?? 2024);
/** Of each kind. `SLIPS=9999` tries every place in the tree. */
const SLIPS = Number(process.env.SLIPS ?? 80);

const FILES: Record<string, string> = {
  'aldente.yaml': `edition: 2
tree: acme
defaults:
  cpus: 100m
  labels:
    team: checkout
  mem: 64Mi
ingress:
  class: nginx
clusters:
  staging:
    context: acme-staging
  test:
    context: acme-test
    defaults:
      instances: 2
`,
  'shop/service.yaml': `image: shop:1
env:
  LOG_LEVEL: info
namespace: store
run_as: 1000
`,
  'shop/kubernetes.yaml': `web:
  ports:
    http: 8080
  instances: 3
  readiness:
    http: /healthz
    period: 5
  env:
    PASSWORD: SECRET(password)
    THEME:
      config_map: site
      key: theme
  cpus: 500m
  expose:
    - port: 80
      type: LoadBalancer
      host: shop.example.com
  before_deploy:
    cmd: [shop, migrate]
  mounts:
    /etc/app.conf:
      file: app.conf
    /opt/scripts:
      file: scripts
  sidecars:
    exporter:
      image: exporter:1
      cpus: 10m
  pod:
    tolerations:
      - key: spot
        operator: Exists
    securityContext:
      fsGroup: 2000
    priorityClassName: high
  mem: 128Mi
worker:
  cmd: [shop, work]
  container:
    imagePullPolicy: Always
  min_instances: 3
  max_instances: 6
nightly:
  annotations:
    owner: reports
  schedule: "0 3 * * *"
  workload:
    suspend: false
`,
  'shop/kubernetes-test.yaml': `web:
  instances: 12
  env:
    REGION: north
mailer:
  cmd: [shop, mail]
  instances: 4
`,
  'shop/app.conf': 'colour = red\n',
  'shop/scripts/start.sh': 'exec shop\n',
  'shop/secrets/password.json': secretFile('one', 'test', 'staging'),
  'shop/manifests/site.yaml': `apiVersion: v1
kind: ConfigMap
metadata:
  name: site
  namespace: store
data:
  theme: dark
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache
  namespace: caches
spec:
  replicas: 3
  selector:
    matchLabels:
      app: cache
  template:
    metadata:
      labels:
        app: cache
    spec:
      containers:
        - name: cache
          image: cache:1
          resources:
            limits:
              memory: 1Gi
          args: [--quiet]
      hostname: cache
`,
  'shop/manifests/test/network.yaml': `apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: closed
spec:
  podSelector: {}
`,
  'ledger/kubernetes.yaml': `db:
  image: postgres:17
  container_port: 5432
  readiness: tcp
  expose:
    headless: true
  persistent_volumes:
    - container_path: /data
      name: data
      size: 1Gi
`,
};

/** Users choose these names freely, so another spelling is another valid tree. Each is the path down to a key. */
const FREE_NAMES = {
  instances: /^\w+\/kubernetes\.yaml \w+$|^shop\/kubernetes-test\.yaml mailer$/,
  variables: / env \w+$/,
  'labels and annotations': / (labels|annotations|matchLabels) \w+$/,
  ports: / ports \w+$/,
  'mount paths': / mounts \S+$/,
  sidecars: / sidecars \w+$/,
  "a ConfigMap's keys": / data \w+$/,
  resources: / limits \w+$/,
};
/** The same goes for services, and for the files of a mounted folder, of which an empty one is as good as any. */
const FREE_PATHS = /^\w+$|^shop\/scripts\/./;
/** At its new depth each of these is a free name: the sidecar is an instance, and `key` a variable. */
const VALID_AT_BOTH_DEPTHS = [/ sidecars exporter by -4$/, / env THEME key by -2$/];

interface Slip {
  readonly name: string;
  make(tree: TestTree): void;
}

const KEY = /^( *(?:- )?)([\w/.]+):/;
const depthOf = (line: string) => line.search(/\S|$/);

/** Each key of each YAML file, with the keys that lead to it. */
const keys = Object.entries(FILES)
  .filter(([file]) => file.endsWith('.yaml'))
  .flatMap(([file, text]) => {
    const lines = text.split('\n');
    const above: string[] = [];
    return lines.flatMap((line, index) => {
      const [, indent, key] = KEY.exec(line) ?? [];
      if (indent === undefined || key === undefined) return [];
      above.length = indent.length;
      above.push(key);
      return { file, lines, index, indent, key, path: [file, ...above].filter(Boolean).join(' ') };
    });
  });

const dice = fc.sample(fc.nat(), { seed: SEED, numRuns: 1000 });
function withLetterChanged(word: string): string {
  const roll = dice.pop() ?? 0;
  const places = Array.from(word.matchAll(/[a-z]/gi), ({ index }) => index);
  const place = places[roll % places.length] ?? 0;
  const others = [...'abcdefghijklmnopqrstuvwxyz'].filter((letter) => letter !== word[place]);
  return `${word.slice(0, place)}${others[(roll >> 8) % others.length]}${word.slice(place + 1)}`;
}

const misspeltKeys = keys
  .filter(({ path }) => !Object.values(FREE_NAMES).some((free) => free.test(path)))
  .map(({ file, lines, index, key, path }): Slip => {
    const typed = withLetterChanged(key);
    const text = lines.map((line, at) => (at === index ? line.replace(key, typed) : line)).join('\n');
    return { name: `${path} as ${typed}`, make: (tree) => tree.write(file, text) };
  });

const paths = Object.keys(FILES).flatMap((file) =>
  file.split('/').map((_, last, all) => all.slice(0, last + 1).join('/')),
);
const misspeltPaths = [...new Set(paths)]
  .filter((path) => !FREE_PATHS.test(path))
  .flatMap((path) => [path, path, path])
  .map((path): Slip => {
    const typed = path.replace(/[^/]+$/, withLetterChanged);
    return { name: `${path} as ${typed}`, make: (tree) => renameSync(tree.path(path), tree.path(typed)) };
  });

const movedBlocks = keys.flatMap(({ file, lines, index, indent, path }) => {
  const depth = depthOf(indent);
  const end = lines.findIndex((line, at) => at > index && depthOf(line) <= depth);
  return [-4, -2, 2, 4]
    .filter((by) => depth + by >= 0)
    .map((by): Slip => {
      const moved = lines.map((line, at) =>
        at >= index && at < end ? ' '.repeat(depthOf(line) + by) + line.trimStart() : line,
      );
      return { name: `${path} by ${by}`, make: (tree) => tree.write(file, moved.join('\n')) };
    })
    .filter(({ name }) => !VALID_AT_BOTH_DEPTHS.some((valid) => valid.test(name)));
});

const emptiedFiles = Object.keys(FILES)
  .filter((file) => !FREE_PATHS.test(file))
  .map((file): Slip => ({ name: file, make: (tree) => tree.write(file, '') }));

async function deployed(): Promise<LiveObjects> {
  const [tree, live] = [writeFiles(new TestTree(), FILES), new LiveObjects()];
  expect((await validate({ ...tree.options, cluster: undefined })).problems).toEqual([]);
  for (let pass = 0; pass < 3; pass++) endJobs('Complete')(live.carryOut((await passFor(tree, live)).admission.steps));
  expect(live.names('Deployment')).toEqual(['cache', 'shop-mailer', 'shop-web', 'shop-worker']);
  expect([...live.names('StatefulSet'), ...live.names('CronJob')]).toEqual(['ledger-db', 'shop-nightly']);
  return live;
}

async function harmOf(slip: Slip, before: LiveObjects): Promise<string[]> {
  const tree = writeFiles(new TestTree(), FILES);
  slip.make(tree);
  const after = Object.assign(new LiveObjects(), { items: structuredClone(before.items) });
  try {
    // The second pass does what the first had to wait for.
    for (let pass = 0; pass < 2; pass++) {
      const { steps } = (await passFor(tree, after)).admission;
      if (!steps.some(({ type }) => type === 'change')) break;
      endJobs('Complete')(after.carryOut(steps));
    }
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
  }
  const size = ({ spec }) => spec?.replicas ?? spec?.minReplicas ?? 0;
  return before.items.flatMap((old) => {
    const now = after.items.find(({ metadata }) => metadata.uid === old.metadata.uid);
    const name = `${slip.name}: ${old.kind}/${old.metadata.name}`;
    if (!now) return `${name} is deleted`;
    if (size(now) < size(old)) return `${name} is scaled down`;
    return JSON.stringify(templateIn(now)) === JSON.stringify(templateIn(old)) ? [] : `${name} restarts`;
  });
}

it.each([
  ['a letter changed in a key', misspeltKeys],
  ['a letter changed in the name of a file or folder', misspeltPaths],
  ['a block indented wrongly', movedBlocks],
  ['a file emptied', emptiedFiles],
])('%s does no harm', async (_, slips) => {
  const size = Math.min(SLIPS, slips.length);
  const [drawn = []] = fc.sample(fc.subarray(slips, { minLength: size, maxLength: size }), { seed: SEED, numRuns: 1 });
  const live = await deployed();
  const harm: string[] = [];
  for (const slip of drawn) harm.push(...(await harmOf(slip, live)));
  expect(drawn.length).toBeGreaterThan(5);
  expect(harm).toEqual([]);
});

it('sees the harm of a valid edit', async () => {
  const make = (tree: TestTree) => tree.write('shop/kubernetes-test.yaml', 'worker: {mem: 1Gi}');
  expect(await harmOf({ name: 'edit', make }, await deployed())).toEqual(
    expect.arrayContaining([
      'edit: Deployment/shop-mailer is deleted',
      'edit: Deployment/shop-web is scaled down',
      'edit: Deployment/shop-worker restarts',
    ]),
  );
});
