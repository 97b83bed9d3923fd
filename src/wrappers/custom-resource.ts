import type { Target } from '../config/target.js';
import type { KubeObject } from '../format/bundle.js';
import { identityOf } from '../format/identity.js';
import {
  ALDENTE_LABEL,
  DESIRED_STATE_ANNOTATIONS,
  EKS_LABEL,
  PAASTA_LABEL,
  stateAnnotations,
} from '../format/label-keys.js';
import { annotationOperations, DELETE_BLOCKED } from './annotations.js';
import { Application } from './application.js';
import { keyOperations, metadataOperations, ourPart, sameObject } from './metadata.js';
import { NO_UPDATE, specOf, type Update } from './update.js';

export class CustomResourceWrapper extends Application {
  get isEks(): boolean {
    return this.live.labels[EKS_LABEL] !== undefined;
  }

  get desiredState(): string | undefined {
    return this.live.annotations[this.convention.desiredStateKeys[0] ?? ''];
  }

  runsOtherCode({ metadata }: KubeObject): boolean {
    return this.live.labels[PAASTA_LABEL.gitSha] !== metadata.labels?.[PAASTA_LABEL.gitSha];
  }

  /** With the same two shas nothing is written: operators and their webhooks fill in specs as they please. */
  update(desired: KubeObject): Update {
    const { labels = {}, annotations = {} } = desired.metadata;
    if (this.configSha === identityOf(labels)?.configSha && !this.runsOtherCode(desired)) return NO_UPDATE;
    // One that was stopped stays stopped.
    const wanted = {
      ...annotations,
      ...(DESIRED_STATE_ANNOTATIONS[0] in annotations && stateAnnotations(this.desiredState ?? 'running')),
      [DELETE_BLOCKED]: undefined,
    };
    const operations = [
      ...metadataOperations('labels', this.live.labels, labels),
      ...keyOperations(['metadata', 'labels'], this.live.labels, labels[EKS_LABEL] ? {} : { [EKS_LABEL]: undefined }),
      ...keyOperations(['metadata', 'annotations'], this.live.annotations, wanted),
      { op: 'add', path: '/spec', value: specOf(desired) } as const,
    ];
    const before = { metadata: { labels: ourPart(this.live.labels, labels) }, spec: this.live.spec };
    return {
      writes: [this.guardedPatch(operations)],
      edits: [{ ref: this.ref, before, after: { metadata: { labels }, spec: specOf(desired) } }],
    };
  }

  /** Keeps the tree's label and our marks up to date, on a resource whose config hasn't changed. */
  relabel({ tree }: Target): Update {
    const operations = [
      ...keyOperations(['metadata', 'labels'], this.live.labels, { [ALDENTE_LABEL.tree]: tree }),
      ...annotationOperations(this.live, { [DELETE_BLOCKED]: undefined }),
    ];
    return operations.length === 0 ? NO_UPDATE : { writes: [this.guardedPatch(operations)], edits: [] };
  }

  request(state: string): Update {
    const annotations = Object.fromEntries(this.convention.desiredStateKeys.map((key) => [key, state]));
    const operations = keyOperations(['metadata', 'annotations'], this.live.annotations, annotations);
    if (operations.length === 0) return NO_UPDATE;
    const edit = { ref: this.ref, before: { desired_state: this.desiredState }, after: { desired_state: state } };
    return {
      writes: [{ verb: 'patch', ref: this.ref, operations: [sameObject(this.live.uid), ...operations] }],
      edits: [edit],
    };
  }
}
