// The benchmark's clusters run no pods, so no rollout ends by itself. Records are written here as passes would leave them.

import PQueue from 'p-queue';
import { readService } from '../src/config/service.js';
import { openRoot, readRun } from '../src/config/tree.js';
import { EMPTY_CLUSTER } from '../src/format/facts.js';
import { renderService } from '../src/format/render.js';
import { parseLive } from '../src/kube/live.js';
import { RESOURCES } from '../src/kube/resources.js';
import { withClient } from '../src/kube/session.js';
import { perform, type Write } from '../src/kube/write.js';
import { bundlesByName } from '../src/reconcile/plan/deploy.js';
import { type Content, contentOf, parseContent, shortDigest, versionOf } from '../src/reconcile/revisions/content.js';
import { begin, emptyHistory, end } from '../src/reconcile/revisions/history.js';
import { recordsQuery, ServiceRecord, serviceOfRecord } from '../src/reconcile/revisions/record.js';
import type { Fleet } from './fleet.js';

const DAY_MS = 86_400_000;

/** Ends each open revision as healthy. */
export async function closeRevisions(kubeconfig: string, fleet: Fleet): Promise<void> {
  const { run } = readRun(openRoot(fleet.options), fleet.options);
  const { items } = await withClient({ kubeconfig }, (client) =>
    client.list(RESOURCES.ConfigMap, recordsQuery(run, 'active'), (item) => parseLive(RESOURCES.ConfigMap, item)),
  );
  const writes = items.map((live) => {
    const record = ServiceRecord.of(serviceOfRecord(live) ?? '', live);
    return record.store({ ...end(record.history, 'healthy', Date.now()), rollouts: {} }, run).write;
  });
  await performAll(kubeconfig, writes);
}

/** Gives each service as many healthy revisions as are kept, a day apart. The last is the tree's, and is a day old. */
export async function writeFullHistories(kubeconfig: string, fleet: Fleet): Promise<void> {
  const root = openRoot(fleet.options);
  const { run } = readRun(root, fleet.options);
  const writes = fleet.services.map((service) => {
    const files = readService(root, service, run);
    const bundles = [...bundlesByName(files && renderService(files, EMPTY_CLUSTER)).values()];
    const added: Content[] = [];
    let history = emptyHistory(service);
    for (let age = run.history - 1; age >= 0; age--) {
      const versions = bundles.map((bundle) => {
        const content = age === 0 ? contentOf(bundle) : withOtherCode(contentOf(bundle), age);
        added.push(content);
        return [bundle.instance, versionOf(content)] as const;
      });
      const changes = bundles.map(({ id }) => ({ id, action: 'new-code', fields: ['image'] }));
      const time = Date.now() - (age + 1) * DAY_MS;
      const revision = { kind: 'deploy', by: 'bench', changes, instances: Object.fromEntries(versions) } as const;
      history = end(begin(history, revision, time), 'healthy', time);
    }
    return ServiceRecord.of(service, undefined).store(history, run, added).write;
  });
  const namespace = { type: RESOURCES.Namespace, name: run.stateNamespace, namespace: undefined };
  await performAll(kubeconfig, [{ verb: 'create', ref: namespace, body: { metadata: { name: namespace.name } } }]);
  await performAll(kubeconfig, writes);
}

function withOtherCode(content: Content, age: number): Content {
  const { image, sha } = versionOf(content);
  const text = JSON.stringify(content)
    .replaceAll(sha, `config${shortDigest([sha, age])}`.slice(0, sha.length))
    .replaceAll(`"${image}"`, `"${image}-${age}"`);
  const other = parseContent(JSON.parse(text));
  if (!other) throw new Error(`No earlier version could be made of ${image}`);
  return other;
}

async function performAll(kubeconfig: string, writes: readonly Write[]): Promise<void> {
  await withClient({ kubeconfig }, (client) =>
    new PQueue({ concurrency: 16 }).addAll(writes.map((write) => () => perform(client, write))),
  );
}
