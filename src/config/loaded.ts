// What reading a service gives, whichever format its configs have.

import type { Problem } from '../results.js';
import type { MappingNode } from './node.js';

interface Named {
  readonly id: string;
  readonly service: string;
  readonly instance: string;
  readonly problems: readonly Problem[];
}

interface Undeployable extends Named {
  /** In edition 2 this has the keys of all layers, so that they are still checked. */
  readonly source?: MappingNode;
}

export type Loaded<Config> =
  | (Named & { readonly status: 'ok'; readonly config: Config })
  | (Undeployable & { readonly status: 'skipped'; readonly reason: string })
  /** `image` is the image that it was meant to run, if that is known. */
  | (Undeployable & { readonly status: 'failed'; readonly image?: string | undefined });

export interface LoadedService<Config> {
  readonly name: string;
  readonly instances: readonly Loaded<Config>[];
  /** The problems of its files. After an error here, nobody knows which instances the service should have. */
  readonly problems: readonly Problem[];
  /** Its instances' unknown keys. An instance that was indented by mistake looks like one. */
  readonly strayKeys: ReadonlySet<string>;
  /**
   * What only groups that this cluster is not in have: instances by name, and manifests as `Kind/name`. Each has the
   * path of its file. If one runs here, the cluster may have lost its `group`.
   */
  readonly ofOtherGroups?: ReadonlyMap<string, string>;
  /** The entry is a plain file, which is what a link to a service becomes where git can't make links. */
  readonly isFile?: boolean;
}

/** In edition 2, this folder of a service holds any other objects. They are planned as an instance of this name. */
export const MANIFESTS = 'manifests';

/** The folder beside the services that has the secrets and config files which they share. */
export const SHARED_FOLDER = '_shared';
