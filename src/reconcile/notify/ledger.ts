import * as z from 'zod';
import type { Target } from '../../config/target.js';
import { namespaceObjects } from '../../format/namespace.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { LiveObject } from '../../kube/live.js';
import { getLive } from '../../kube/live.js';
import type { ObjectRef } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { Conflict, perform, unlessRefused } from '../../kube/write.js';
import type { Clock } from '../../timing.js';
import { jsonOf, without } from '../../values.js';
import { refOf } from '../../wrappers/kinds.js';
import type { Pass } from '../pass.js';
import { controlsRef } from '../read/controls.js';
import { Commit } from '../revisions/history.js';
import type { Block, Findings } from './blocks.js';

const MOST_TRIES = 8;
/** How long a daemon believes that no other run has changed the ledger. */
const FRESH_MS = 60_000;

/** Stored, so it only ever gains optional fields. */
const Entry = z.object({
  since: z.iso.datetime(),
  commit: Commit.pick({ sha: true, time: true }).optional(),
  about: z.string().optional(),
});

type Data = LiveObject['data'];

/** The ConfigMap of the blocks that have been told. Whoever writes a block into it tells of it, so that is done once. */
export class Ledger {
  private known: { readonly data: Data; readonly at: number } | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly clock: Clock,
  ) {}

  /** Drops the instances that are free, and gives the blocks that this run is to tell of. */
  async claim(findings: Findings, pass: Pass): Promise<Block[]> {
    const { known, clock } = this;
    if (known && clock.elapsed() - known.at < FRESH_MS && !(await updated(known.data, findings, pass))) return [];
    const controls = controlsRef(pass.sources.run);
    const ref = { ...controls, name: `${controls.name}.blocked` };
    for (let tries = 1; ; tries++) {
      const live = await getLive(this.client, ref);
      const update = await updated(live?.data ?? {}, findings, pass);
      try {
        if (update) await this.store(ref, live, update.data, pass.sources.run);
        this.known = { data: update?.data ?? live?.data ?? {}, at: clock.elapsed() };
        return update?.news ?? [];
      } catch (error) {
        if (!(error instanceof Conflict) || tries === MOST_TRIES) throw error;
      }
    }
  }

  private async store(ref: ObjectRef, live: LiveObject | undefined, data: Data, target: Target): Promise<void> {
    const metadata = { name: ref.name, namespace: ref.namespace };
    const write: Write = live
      ? {
          verb: 'patch',
          ref,
          operations: [
            { op: 'test', path: '/metadata/resourceVersion', value: live.resourceVersion },
            { op: 'add', path: '/data', value: data },
          ],
        }
      : { verb: 'create', ref, body: { apiVersion: 'v1', kind: 'ConfigMap', metadata, data } };
    await perform(this.client, write).catch(async (error: unknown) => {
      // The tree's very first deploy may be the one that is blocked.
      const [namespace] = namespaceObjects(target.stateNamespace, target);
      if (!(error instanceof ApiError && error.status === 404 && namespace)) throw error;
      await unlessRefused(perform(this.client, { verb: 'create', ref: refOf(namespace), body: namespace }));
      await perform(this.client, write);
    });
  }
}

/** `undefined` if nothing changes. */
async function updated(
  data: Data,
  { blocks, isFree }: Findings,
  { sources: { checkout }, input: { controls } }: Pass,
): Promise<{ data: Data; news: Block[] } | undefined> {
  const entryAt = (key: string): z.infer<typeof Entry> | undefined => Entry.safeParse(jsonOf(data[key] ?? '')).data;
  const isOlder = new Map<string, Commit | undefined>();
  /** A run that overlaps may have planned before the block began, or from an older checkout. */
  const mayChange = async (key: string): Promise<boolean> => {
    const { since = '', commit } = entryAt(key) ?? {};
    if (commit && !isOlder.has(commit.sha)) isOlder.set(commit.sha, await checkout.ifOlderThan(commit));
    return !(Date.parse(since) > controls.now) && !(commit && isOlder.get(commit.sha));
  };
  const freed: string[] = [];
  for (const key of Object.keys(data)) if (isFree(key) && (await mayChange(key))) freed.push(key);
  const news = new Map<string, Block>();
  for (const [key, block] of blocks)
    if (!(key in data) || (entryAt(key)?.about !== block.about && (await mayChange(key)))) news.set(key, block);
  if (freed.length + news.size === 0) return undefined;

  const ours = await checkout.commit();
  const entry = { since: new Date(controls.now).toISOString(), commit: ours && { sha: ours.sha, time: ours.time } };
  const added = Array.from(news, ([key, { about }]) => [key, JSON.stringify({ ...entry, about })]);
  return { data: { ...without(data, ...freed), ...Object.fromEntries(added) }, news: [...news.values()] };
}
