import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import type { Target } from '../../config/target.js';
import { APP_LABEL, HISTORY_LABEL } from '../../format/label-keys.js';
import type { ListQuery } from '../../kube/list.js';
import type { LiveObject } from '../../kube/live.js';
import type { PatchOperation } from '../../kube/patch.js';
import type { ObjectRef } from '../../kube/resources.js';
import { describeRef, refTo } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import type { Fields } from '../../values.js';
import { at, jsonOf, listAt, recordAt } from '../../values.js';
import { keyOperations, sameObject, sameVersion } from '../../wrappers/metadata.js';
import type { Content } from './content.js';
import { parseContent, shortDigest, versionOf } from './content.js';
import type { Version } from './history.js';
import { emptyHistory, History, headOf, isActive, Revision, trimmed } from './history.js';

// A service's history as it is stored: one ConfigMap, so that every change to it is one write that either of two
// overlapping runs wins. docs/architecture.md has the format.

const VERSION = 1;
const PREFIX = 'aldente-revision';
/** A ConfigMap holds 1 MiB. */
const MAX_BYTES = 1_000_000;
const MAX_UNPACKED_BYTES = 256 * 2 ** 20;

const LABEL = {
  /** Only records with this label are read by a pass that changes nothing. */
  active: 'aldente.dev/active',
  latest: 'aldente.dev/revision',
  /** When the latest revision began, in seconds since 1970, so that a selector finds the recent ones. */
  time: 'aldente.dev/revision-time',
} as const;

function scopeOf({ cluster, tree, type }: Target): string {
  return shortDigest([cluster, tree, type]);
}

export function recordRef(target: Target, service: string): ObjectRef {
  const readable = service
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 100);
  return refTo(
    'ConfigMap',
    target.stateNamespace,
    `${PREFIX}-${readable}-${shortDigest([scopeOf(target), service]).slice(0, 10)}`,
  );
}

/** The list of a tree's records. Active ones are looked for in every namespace, since `state_namespace` may have changed. */
export function recordsQuery(target: Target, which: 'all' | 'active' | { readonly since: number }): ListQuery {
  const ofTree = `${HISTORY_LABEL}=${scopeOf(target)}`;
  if (which === 'active') return { labelSelector: `${ofTree},${LABEL.active}` };
  if (which === 'all') return { labelSelector: ofTree };
  const second = Math.max(Math.floor(which.since / 1000) - 1, 0);
  return { namespace: target.stateNamespace, labelSelector: `${ofTree},${LABEL.time}>${second}` };
}

export function isRecordOf({ labels }: LiveObject, target: Target): boolean {
  return labels[HISTORY_LABEL] === scopeOf(target);
}

/** Whether a key of the snapshot is that of some tree's record. */
export function isRecordKey(key: string): boolean {
  return key.includes(`/${PREFIX}-`) && !key.endsWith('-signature');
}

export function isActiveRecord({ labels }: LiveObject): boolean {
  return LABEL.active in labels;
}

/** `undefined` if the record no longer says. */
export function serviceOfRecord({ data }: LiveObject): string | undefined {
  return data.service;
}

export interface Storing {
  readonly write: Write;
  /** The record as it is afterwards. */
  readonly object: object;
  /** The content of the latest or the last healthy revision that did not fit. */
  readonly dropped: 'manifests' | 'all' | undefined;
}

const parsed = new WeakMap<LiveObject, ServiceRecord>();

/** A record as it was read. Whatever is wrong with it costs only history: it never stops a deploy. */
export class ServiceRecord {
  readonly history: History;
  private readonly isDamaged: boolean;
  /** A later release wrote it, so we leave it as it is. */
  readonly isFromLaterVersion: boolean;
  private unpacked: Fields | undefined;

  private constructor(
    service: string,
    readonly live: LiveObject | undefined,
  ) {
    this.isFromLaterVersion = Number(live?.data.version) > VERSION;
    const { history, isDamaged } =
      live && !this.isFromLaterVersion
        ? parseHistory(service, live)
        : { history: emptyHistory(service), isDamaged: false };
    this.history = history;
    this.isDamaged = isDamaged;
  }

  static of(service: string, live: LiveObject | undefined): ServiceRecord {
    const record = (live && parsed.get(live)) ?? new ServiceRecord(service, live);
    if (live) parsed.set(live, record);
    return record;
  }

  /** What is wrong with it, in a sentence. */
  get warning(): string | undefined {
    if (!this.live) return undefined;
    const name = `The history of ${this.history.service}, ${describeRef(this.live)},`;
    if (this.isFromLaterVersion)
      return `${name} is from a later version of aldente. Nothing is recorded or rolled back until you upgrade, or delete it.`;
    return this.isDamaged || this.hasLostContent
      ? `${name} is damaged. The next revision replaces what can't be read.`
      : undefined;
  }

  get hasLostContent(): boolean {
    return this.live !== undefined && this.live.data.contents !== '' && this.contents === UNREADABLE;
  }

  /** `undefined` if it was too large to keep, or is damaged. */
  content(version: Version | undefined): Content | undefined {
    return version && parseContent(at(this.contents, version.content));
  }

  /**
   * The write that stores `next` unless someone else has written first. `added` has the content that is new in it.
   */
  store(next: History, target: Target, added: readonly Content[] = []): Storing {
    const history = trimmed(next, target.history);
    const head = headOf(history);
    const summary = JSON.stringify(history);
    const known = {
      ...this.contents,
      ...Object.fromEntries(added.map((content) => [versionOf(content).content, content])),
    };
    const { contents, dropped } = pack(history, known, MAX_BYTES - Buffer.byteLength(summary));
    const data = { version: String(VERSION), service: history.service, history: summary, contents };
    const labels = {
      [APP_LABEL.managedBy]: 'aldente',
      [HISTORY_LABEL]: scopeOf(target),
      [LABEL.latest]: String(history.latest),
      [LABEL.time]: String(Math.floor(Date.parse(head?.time ?? '') / 1000) || 0),
      [LABEL.active]: isActive(history) ? 'true' : undefined,
    };
    const ref = recordRef(target, history.service);
    const object = { metadata: { name: ref.name, namespace: ref.namespace, labels }, data };
    if (!this.live) return { object, dropped, write: { verb: 'create', ref, body: object } };
    const operations: PatchOperation[] = [
      sameObject(this.live.uid),
      sameVersion(this.live.resourceVersion),
      ...keyOperations(['metadata', 'labels'], this.live.labels, labels),
      { op: 'add', path: '/data', value: data },
    ];
    return { object, dropped, write: { verb: 'patch', ref, operations } };
  }

  private get contents(): Fields {
    this.unpacked ??= this.live ? unpack(this.live.data.contents) : {};
    return this.unpacked;
  }
}

function parseHistory(service: string, { data, labels }: LiveObject): { history: History; isDamaged: boolean } {
  const stored = jsonOf(data.history ?? '');
  const whole = History.safeParse(stored).data;
  if (whole?.service === service && data.version === String(VERSION)) return { history: whole, isDamaged: false };
  const revisions = listAt(stored, 'revisions').flatMap((each) => Revision.safeParse(each).data ?? []);
  const latest = Math.max(
    Number.parseInt(labels[LABEL.latest] ?? '', 10) || 0,
    ...revisions.map(({ revision }) => revision),
  );
  const rest = History.safeParse({ ...recordAt(stored), revisions, latest }).data;
  return { history: rest?.service === service ? rest : emptyHistory(service, latest), isDamaged: true };
}

const UNREADABLE: Fields = {};

function unpack(packed = ''): Fields {
  try {
    const text = brotliDecompressSync(Buffer.from(packed, 'base64'), { maxOutputLength: MAX_UNPACKED_BYTES });
    return recordAt(JSON.parse(text.toString()));
  } catch {
    return UNREADABLE;
  }
}

/** Revisions are much alike, so they are compressed together. If they don't fit, the oldest lose their content first. */
function pack(
  history: History,
  known: Fields,
  room: number,
): { contents: string; dropped: 'manifests' | 'all' | undefined } {
  const { revisions, pins } = history;
  const versionsIn = (kept: readonly Revision[]): Version[] => [
    ...kept.flatMap(({ instances }) => Object.values(instances)),
    ...Object.values(pins).map(({ version }) => version),
  ];
  const compress = (versions: readonly Version[]): string => {
    const text = JSON.stringify(Object.fromEntries(versions.map(({ content }) => [content, known[content]])));
    // A window that is no larger than the text is much quicker to set up.
    const window = Math.min(Math.max(Math.ceil(Math.log2(text.length + 32)), 10), 24);
    const params = { [constants.BROTLI_PARAM_QUALITY]: 2, [constants.BROTLI_PARAM_LGWIN]: window };
    return brotliCompressSync(text, { params }).toString('base64');
  };
  const needed = [revisions.findLast(({ outcome }) => outcome === 'healthy'), headOf(history)].flatMap(
    (each) => each ?? [],
  );
  for (let from = 0; from <= revisions.length; from++) {
    const contents = compress(versionsIn([...revisions.slice(from), ...needed]));
    if (contents.length <= room) return { contents, dropped: undefined };
  }
  const contents = compress(versionsIn(needed).filter(({ image }) => image !== undefined));
  return contents.length <= room ? { contents, dropped: 'manifests' } : { contents: '', dropped: 'all' };
}
