import { parseImage } from '../format/image.js';

export interface Code {
  /** In edition 2 this is the tag of the main container's image. */
  readonly gitSha?: string | undefined;
  readonly imageVersion?: string | undefined;
  /** Edition 2 keeps it on the workload alone, so an earlier revision has Kubernetes' own hash in its place. */
  readonly configSha?: string | undefined;
}

export function tagOf(image: string | undefined): string | undefined {
  if (image === undefined) return undefined;
  const { tag, digest } = parseImage(image);
  return tag ?? digest?.replace(/^.*:/, '') ?? 'latest';
}
