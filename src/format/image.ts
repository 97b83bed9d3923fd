export interface ImageParts {
  /** The last part of the repository's path. */
  readonly name: string;
  readonly tag: string | undefined;
  readonly digest: string | undefined;
}

export function parseImage(image: string): ImageParts {
  const [reference = '', digest] = image.split('@');
  // Only the last part can hold a tag: a colon before it is a registry's port.
  const [name = '', tag] = reference.slice(reference.lastIndexOf('/') + 1).split(':');
  return { name, tag, digest };
}

export const IMAGE_NAME =
  /^([\w.-]+(:\d+)?\/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]{0,127})?(@[a-z0-9+._-]+:[0-9a-f]{32,})?$/;
