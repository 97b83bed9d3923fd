// Sets holds, freezes, scales, autoscaling overrides and the pause. Each is one key of a ConfigMap, which passes read.

import type { AnyConfig } from '../config/instance.js';
import { isFrozenConfig, isManifestsConfig } from '../config/instance.js';
import { instanceOf, noMatch, Selection, serviceOf } from '../config/selector.js';
import type { Settings } from '../config/settings.js';
import { chooseProfile } from '../config/settings.js';
import type { Target } from '../config/target.js';
import { defaultTarget } from '../config/target.js';
import { openRoot, readRun } from '../config/tree.js';
import { UserError } from '../errors.js';
import { hasPrimary } from '../format/bundle.js';
import type { Override } from '../format/facts.js';
import { EMPTY_CLUSTER } from '../format/facts.js';
import { isAutoscaled } from '../format/frozen/scaling.js';
import { identityLabels, identityOf } from '../format/identity.js';
import { ALDENTE_LABEL, PAASTA_LABEL, paastaSelectorLabels } from '../format/label-keys.js';
import { namespaceObjects } from '../format/namespace.js';
import type { RenderedInstance } from '../format/render.js';
import { renderInstance } from '../format/render.js';
import { resourceKinds } from '../format/resources.js';
import type { KubeClient } from '../kube/client.js';
import type { LiveObject } from '../kube/live.js';
import { getLive, parseLive } from '../kube/live.js';
import { pointer } from '../kube/patch.js';
import type { ObjectRef } from '../kube/resources.js';
import { keyOf, RESOURCES } from '../kube/resources.js';
import { labelSelector } from '../kube/selector.js';
import { Conflict, deleteWrite, perform } from '../kube/write.js';
import { listInstances } from '../offline/render.js';
import type { TreeOptions } from '../options.js';
import type { Scale } from '../reconcile/read/controls.js';
import {
  Controls,
  controlsRef,
  earlierControlsRefs,
  freezeKey,
  type Hold,
  holdKey,
  overridesRef,
  PAUSE_KEY,
  scaleKey,
} from '../reconcile/read/controls.js';
import { readSelected } from '../reconcile/read/tree.js';
import type { History, Pin } from '../reconcile/revisions/history.js';
import { examineJob } from '../reconcile/rollout/examine-job.js';
import type { Freeze } from '../results.js';
import { assertInReach } from '../status/reach.js';
import { selectInstances, whyOutside } from '../status/select.js';
import { asStarted } from '../status/wanted.js';
import { describeSpan, numberAt, without } from '../values.js';
import { NOT_REJECTED, setAnnotations } from '../wrappers/annotations.js';
import { isUnfinished, JobWrapper } from '../wrappers/job.js';
import { refOf } from '../wrappers/kinds.js';
import { keyOperations, sameObject } from '../wrappers/metadata.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';
import { listWorkloads } from '../wrappers/wrap.js';
import { editRecords } from './records.js';
import { findResources } from './resources.js';

const ATTEMPTS = 10;

export interface Released {
  readonly id: string;
  readonly held: boolean;
  /** The sha of the config that was rolled back. */
  readonly rejected: string | undefined;
  /** The name of a failed Job of `before_deploy`. */
  readonly failedJob: string | undefined;
}

/** Gives the id if the selectors are just one `SERVICE.INSTANCE`. */
export function loneInstance([first, ...more]: readonly string[]): string | undefined {
  return more.length === 0 && /^\w[\w-]*\.\w[\w-]*$/.test(first ?? '') ? first : undefined;
}

export class ControlWriter {
  private constructor(
    private readonly client: KubeClient,
    private readonly options: TreeOptions & {
      readonly dryRun?: boolean | undefined;
      readonly tree?: string | undefined;
      /** A hold or a pause may take the place of a longer one. */
      readonly force?: boolean | undefined;
    },
    private readonly target: Target,
    /** There are none if the tree could not be read. */
    readonly settings?: Settings,
  ) {}

  get cluster(): string {
    return this.target.cluster;
  }

  /** With `--cluster` it needs no tree, since an emergency is no time for a broken one to get in the way. */
  static async open(
    client: KubeClient,
    options: ControlWriter['options'],
    selectors: readonly string[],
  ): Promise<ControlWriter> {
    const { cluster, tree } = options;
    try {
      const { run } = readRun(openRoot(options), { ...options, isLenient: true });
      return new ControlWriter(client, options, { ...run, tree: tree ?? run.tree }, run.settings);
    } catch (error) {
      if (!cluster || !(error instanceof UserError)) throw error;
      const found = await treeInCluster(client, cluster, new Selection(selectors), tree);
      // Only the settings say where a tree of edition 2 keeps its holds.
      if (found.isEdition2) throw error;
      return new ControlWriter(client, options, {
        ...defaultTarget(cluster, chooseProfile(options).profile),
        tree: found.tree,
      });
    }
  }

  /** Holds all of the selected instances or none, and gives their ids. */
  async hold(selectors: readonly string[], hold: Hold): Promise<string[]> {
    const ids = await this.holdable(selectors);
    await this.setKeys(controlsRef(this.target), ids.map(holdKey), hold, (controls) => {
      for (const id of ids) this.assertOutlasts(hold, controls.hold(id), `${id} is held`);
    });
    return ids;
  }

  /** Takes the pins of rollbacks out of the records, and gives them by their instances' ids. */
  private async unpin(selection: Selection): Promise<Map<string, Pin>> {
    const unpin = (history: History): { history: History; notes: [string, Pin][] } => {
      const { service, pins } = history;
      const ended = Object.entries(pins).filter(([name]) => selection.includes({ id: `${service}.${name}`, service }));
      return {
        history: { ...history, pins: without(pins, ...ended.map(([name]) => name)) },
        notes: ended.map(([name, pin]) => [`${service}.${name}`, pin]),
      };
    };
    return new Map(await editRecords(this.client, this.target, selection, unpin, this.options));
  }

  /** Ends holds, forgets rejected configs and deletes failed Jobs. Gives the instances that had any of those. */
  async release(selectors: readonly string[]): Promise<Released[]> {
    const selection = new Selection(selectors);
    const copies = await this.copiesOf(selectors);
    const rolledBack = copies.filter(({ rejectedSha }) => rejectedSha);
    const failedJobs = await this.failedJobsOf(selectors);
    const isSelected = (id: string): boolean => selection.includes({ id, service: serviceOf(id) });
    const withHolds = (await this.storedControls()).idsWithHolds.filter(isSelected);
    // A slip in a selector would otherwise pass for "was not held".
    if (!loneInstance(selectors)) await this.resolve(selectors, [...withHolds, ...idsOf(copies)]);

    for (const write of rolledBack.flatMap(({ live }) => setAnnotations(live, NOT_REJECTED).writes))
      await perform(this.client, write, this.options);
    const unpinned = await this.unpin(selection);
    const earlier = await this.earlierCopies(selectors, copies);
    const removed = await Promise.all([
      this.setKeys(controlsRef(this.target), withHolds.map(holdKey), undefined),
      ...earlierControlsRefs(this.target).map((ref) => this.setKeys(ref, idsOf(earlier).map(holdKey), undefined)),
    ]);
    // Without its failed Job, the next pass runs `before_deploy` again.
    for (const live of failedJobs) await perform(this.client, deleteWrite(live, 'Background'), this.options);

    const ownerOf = ({ labels }: LiveObject): string | undefined => identityOf(labels)?.id;
    const held = withHolds.filter((id) => removed.flat().includes(holdKey(id)));
    const ids = new Set([
      ...held,
      ...idsOf(rolledBack),
      ...unpinned.keys(),
      ...failedJobs.flatMap((job) => ownerOf(job) ?? []),
    ]);
    return [...ids].sort().map((id) => ({
      id,
      held: held.includes(id) || unpinned.get(id)?.isByHand === true,
      rejected: rolledBack.find((copy) => copy.id === id)?.rejectedSha ?? unpinned.get(id)?.rejected.sha,
      failedJob: failedJobs.find((job) => ownerOf(job) === id)?.name,
    }));
  }

  /** With no selector, of the whole cluster. A selector also covers the instances that are added later. */
  async freeze(selectors: readonly string[], hold: Hold): Promise<Freeze[]> {
    if (selectors.length > 0) await this.resolve(selectors, idsOf(await this.copiesOf(selectors)));
    const freezes = (selectors.length > 0 ? [...new Set(selectors)] : [undefined]).map((selector) => ({
      selector,
      ...hold,
    }));
    const changes = Object.fromEntries(freezes.map((freeze) => [freezeKey(freeze.selector), freeze]));
    await this.setEntries(controlsRef(this.target), changes, (controls) => {
      for (const { selector } of freezes) {
        const current = controls.freezes.find((each) => each.selector === selector && !each.schedule);
        this.assertOutlasts(hold, current, `${selector ?? this.cluster} is frozen`);
      }
    });
    return freezes;
  }

  /** Ends the freezes that were set with these selectors, or with none all that were set by hand. */
  async unfreeze(selectors: readonly string[]): Promise<{ ended: Freeze[]; remaining: Freeze[] }> {
    const { freezes } = await this.storedControls();
    const isMeant = ({ selector = '', schedule }: Freeze): boolean =>
      !schedule && (selectors.length === 0 || selectors.includes(selector));
    const ended = freezes.filter(isMeant);
    const others = selectors.filter((selector) => !ended.some((each) => each.selector === selector));
    const ids = others.length > 0 ? await this.resolve(others, idsOf(await this.copiesOf(others))) : [];
    await this.setKeys(
      controlsRef(this.target),
      ended.map(({ selector }) => freezeKey(selector)),
      undefined,
    );
    const covers = ({ selector }: Freeze): boolean =>
      selector === undefined ||
      [...ids, ...selectors].some((id) => new Selection([selector]).includes({ id, service: serviceOf(id) }));
    return { ended, remaining: freezes.filter((freeze) => !isMeant(freeze) && covers(freeze)) };
  }

  /** `undefined` ends it. Says whether there was an entry. */
  async scale(id: string, scale: Scale | undefined): Promise<boolean> {
    const there = await this.setKeys(controlsRef(this.target), [scaleKey(id)], scale);
    if (!scale && there.length === 0) await this.holdable([id]);
    return there.length > 0;
  }

  /** `undefined` resumes. It says whether there was a pause. */
  async pause(pause: Hold | undefined): Promise<boolean> {
    const there = await this.setKeys(controlsRef(this.target), [PAUSE_KEY], pause, (controls) => {
      if (pause) this.assertOutlasts(pause, controls.pause, 'Autoscaling is paused');
    });
    return there.length > 0;
  }

  async override(
    id: string,
    { min, max, until }: { min: number | undefined; max: number | undefined; until: number },
  ): Promise<void> {
    const { config, bundle } = await this.instanceOf(id);
    assertInReach(this.target, bundle.namespace, id);
    const started =
      isFrozenConfig(config) || isManifestsConfig(config) || !hasPrimary(bundle) ? bundle : asStarted(config, bundle);
    const hpa = started.members.find(({ kind }) => kind === 'HorizontalPodAutoscaler');
    const bounds = hpa
      ? { min: numberAt(hpa, 'spec', 'minReplicas'), max: numberAt(hpa, 'spec', 'maxReplicas') }
      : boundsWithoutHpa(config);
    const [least, most] = [min ?? bounds.min ?? 1, max ?? bounds.max ?? Infinity];
    if (least > most)
      throw new UserError(
        `The minimum of ${id} would be ${least}, above its maximum of ${most}`,
        'Give both --min and --max.',
      );
    await this.setKeys(overridesRef(this.target), [id], {
      min_instances: min ?? null,
      max_instances: max ?? null,
      expire_after: Math.ceil(until / 1000),
    });
  }

  async clearOverride(id: string): Promise<boolean> {
    return (await this.setKeys(overridesRef(this.target), [id], undefined)).length > 0;
  }

  private assertOutlasts(wanted: Hold, current: Hold | undefined, what: string): void {
    if (!current || this.options.force || Date.parse(current.until) <= Date.parse(wanted.until)) return;
    const left = describeSpan(Date.parse(current.until) - Date.now());
    throw new UserError(
      `${what} by ${current.by} for another ${left}, until ${current.until}${current.reason && ` (${current.reason})`}`,
      'Add --force to end that sooner.',
    );
  }

  private async holdable(selectors: readonly string[]): Promise<string[]> {
    const live = idsOf(await this.copiesOf(selectors));
    const id = loneInstance(selectors);
    if (id === undefined) return this.resolve(selectors, live);
    if (live.length === 0 && (await this.liveResources(selectors)).length === 0) await this.assertConfigured(id);
    return [id];
  }

  /** Adds the selected instances of the tree to `known`, and throws if a selector then matches none. */
  private async resolve(selectors: readonly string[], known: readonly string[]): Promise<string[]> {
    const more = this.settings ? [...(await this.configured(selectors)), ...(await this.liveResources(selectors))] : [];
    const ids = [...new Set([...known, ...more])].sort();
    const [miss] = new Selection(selectors).unmatched(
      ids.map((id) => ({ id, service: serviceOf(id) })),
      [],
    );
    if (miss !== undefined) throw noMatch(miss, this.cluster, []);
    return ids;
  }

  private async configured(selectors: readonly string[]): Promise<string[]> {
    const { tree, instances } = await listInstances({ ...this.options, selectors, tolerateUnmatched: true });
    const resources = (tree.resources ?? []).flatMap(({ services }) => services).flatMap((each) => each.instances);
    const selection = new Selection(selectors);
    return [...instances, ...resources.filter((each) => selection.includes(each))].map(({ id }) => id);
  }

  private async assertConfigured(id: string): Promise<void> {
    const { target, instances } = await selectInstances({ ...this.options, syncResources: true, selectors: [id] });
    const [why] = instances.flatMap((loaded) => whyOutside(target, loaded) ?? []);
    if (why) throw why;
  }

  private async liveResources(selectors: readonly string[]): Promise<string[]> {
    if (resourceKinds(readRun(openRoot(this.options), this.options).run).length === 0) return [];
    return idsOf((await findResources(this.client, { ...this.options, selectors })).found);
  }

  /** A hold from before the tree had its name or its edition applies until the workload has those. */
  private async earlierCopies(
    selectors: readonly string[],
    copies: readonly WorkloadWrapper[],
  ): Promise<WorkloadWrapper[]> {
    if (this.target.edition === 1) return copies.filter(({ identity }) => identity?.tree === undefined);
    return (await this.copiesOf(selectors, 1)).filter(({ convention }) => !convention.hasFreeNames);
  }

  private async failedJobsOf(selectors: readonly string[]): Promise<LiveObject[]> {
    if (this.target.edition === 1) return [];
    const { items } = await this.client.list(
      RESOURCES.Job,
      { labelSelector: `${this.labelSelectorFor(selectors, 2)},${ALDENTE_LABEL.version}` },
      (item) => new JobWrapper(parseLive(RESOURCES.Job, item)),
    );
    const selection = new Selection(selectors);
    const own = items.filter(({ live }) => isOf(selection, live));
    // A sidecar may keep a Job from ever failing, although its main container has.
    const hasFailed = await Promise.all(
      own.map(async (job) =>
        isUnfinished(job) ? Boolean((await examineJob(this.client, job.live)).exitCode) : job.state === 'Failed',
      ),
    );
    return own.filter((_, index) => hasFailed[index]).map(({ live }) => live);
  }

  private async instanceOf(id: string): Promise<Extract<RenderedInstance, { status: 'ok' }>> {
    const { services } = await readSelected(this.options, new Selection([id]));
    const found = services.flatMap(({ instances }) => instances).find((instance) => instance.id === id);
    const rendered = found && renderInstance(found, EMPTY_CLUSTER);
    if (rendered?.status === 'ok') return rendered;
    throw new UserError(`${id} is not a deployed instance with a valid config`, `"aldente render ${id}" says why.`);
  }

  private async copiesOf(selectors: readonly string[], edition = this.target.edition): Promise<WorkloadWrapper[]> {
    const selection = new Selection(selectors);
    const query = { labelSelector: this.labelSelectorFor(selectors, edition) };
    return (await listWorkloads(this.client, query, this.target)).filter(
      (copy) =>
        copy.id !== undefined &&
        isOf(selection, copy.live) &&
        copy.whyNotOf(copy.id, this.target) === undefined &&
        copy.cluster === this.cluster,
    );
  }

  /** The server can narrow a list to one instance, but it knows no globs. */
  private labelSelectorFor(selectors: readonly string[], edition: Target['edition']): string {
    const id = loneInstance(selectors);
    const named = { service: serviceOf(id ?? ''), instance: instanceOf(id ?? '') };
    if (edition === 1) return id ? labelSelector(paastaSelectorLabels(named)) : PAASTA_LABEL.service;
    const open: string[] = id ? [] : [ALDENTE_LABEL.service, ALDENTE_LABEL.instance];
    return labelSelector(
      Object.fromEntries(Object.entries(identityLabels(this.target, named)).filter(([key]) => !open.includes(key))),
    );
  }

  private async storedControls(): Promise<Controls> {
    const refs = [controlsRef(this.target), ...earlierControlsRefs(this.target)];
    return this.controlsIn(await Promise.all(refs.map((ref) => getLive(this.client, ref))));
  }

  private controlsIn(configMaps: readonly (LiveObject | undefined)[]): Controls {
    const get = (ref: ObjectRef): LiveObject | undefined =>
      configMaps.find((live) => live && keyOf(live) === keyOf(ref));
    return new Controls({ get }, this.target, Date.now());
  }

  private setKeys(
    ref: ObjectRef,
    keys: readonly string[],
    value: object | undefined,
    check?: (controls: Controls) => void,
  ): Promise<string[]> {
    return this.setEntries(ref, Object.fromEntries(keys.map((key) => [key, value])), check);
  }

  /**
   * Touches only these keys, so that people who act at once lose nothing, and gives those that were there. `check` sees
   * the very values that are replaced.
   */
  private async setEntries(
    ref: ObjectRef,
    entries: Readonly<Record<string, object | undefined>>,
    check?: (controls: Controls) => void,
  ): Promise<string[]> {
    const keys = Object.keys(entries);
    if (keys.length === 0) return [];
    const changes = Object.fromEntries(keys.map((key) => [key, entries[key] && JSON.stringify(entries[key])]));
    for (let attempt = 1; ; attempt++) {
      const live = await getLive(this.client, ref);
      check?.(this.controlsIn([live]));
      const data = live?.data ?? {};
      const operations = keyOperations(['data'], data, changes);
      const there = keys.filter((key) => Object.hasOwn(data, key));
      if (operations.length === 0 || this.options.dryRun) return there;
      // `keyOperations` tests an empty map as a whole.
      const unchanged = (Object.keys(data).length > 0 ? keys : []).map(
        (key) => ({ op: 'test', path: pointer('data', key), value: data[key] ?? null }) as const,
      );
      try {
        if (live)
          await perform(this.client, {
            verb: 'patch',
            ref,
            operations: [sameObject(live.uid), ...unchanged, ...operations],
          });
        else await this.createWith(ref, changes);
        return there;
      } catch (error) {
        if (!(error instanceof Conflict)) throw error;
        if (attempt === ATTEMPTS) throw new UserError(error.message, 'Try again.');
      }
    }
  }

  private async createWith(ref: ObjectRef, data: object): Promise<void> {
    const [body] = namespaceObjects(this.target.stateNamespace, this.target);
    if (body && !(await this.client.get(refOf(body))))
      await perform(this.client, { verb: 'create', ref: refOf(body), body });
    await perform(this.client, { verb: 'create', ref, body: { metadata: { name: ref.name }, data } });
  }
}

function idsOf(objects: readonly { readonly id: string | undefined }[]): string[] {
  return [...new Set(objects.flatMap(({ id }) => id ?? []))];
}

function isOf(selection: Selection, { labels }: LiveObject): boolean {
  const identity = identityOf(labels);
  return identity !== undefined && selection.includes(identity);
}

/** In edition 1, an instance that is stopped or scaled by something else takes an override too. */
function boundsWithoutHpa(config: AnyConfig): Override {
  if (isFrozenConfig(config) && isAutoscaled(config))
    return { min: config.keys.min_instances ?? undefined, max: config.keys.max_instances ?? undefined };
  throw new UserError(`${config.id} is not autoscaled`, 'Give it max_instances, or change its instances.');
}

/** Without the settings, the labels of the instance, or of the whole cluster, must tell which tree is meant. */
async function treeInCluster(
  client: KubeClient,
  cluster: string,
  selection: Selection,
  named: string | undefined,
): Promise<{ tree: string | undefined; isEdition2: boolean }> {
  const workloads = await listWorkloads(client, { metadataOnly: true });
  const meant = workloads.filter(
    (workload) =>
      workload.isManaged &&
      workload.cluster === cluster &&
      isOf(selection, workload.live) &&
      (named === undefined || workload.identity?.tree === named),
  );
  const trees = [...new Set(meant.map(({ identity }) => identity?.tree))];
  if (trees.length <= 1)
    return { tree: named ?? trees[0], isEdition2: meant.some(({ convention }) => convention.hasFreeNames) };
  const names = trees
    .map((tree) => tree ?? 'one with no name')
    .sort()
    .join(', ');
  throw new UserError(`Several trees may be meant: ${names}`, 'Give --tree, or --dir with the tree.');
}
