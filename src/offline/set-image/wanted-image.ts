import { UserError } from '../../errors.js';
import { IMAGE_NAME } from '../../format/image.js';
import type { SetImageOptions } from '../../options.js';

/** The image without its tag and its digest. A colon before the last slash is a registry's port. */
export function repositoryOf(image: string): string {
  return image.replace(/@.*/s, '').replace(/:[^/]*$/, '');
}

const DIGEST = /^@?(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/;
const TAG = /^\w[\w.-]{0,127}$/;

/** Checks the image or the tag. It gives the function that says what an instance's current image becomes. */
export function wantedImage({ image, tag }: Pick<SetImageOptions, 'image' | 'tag'>): (current: string) => string {
  if (image !== undefined && tag !== undefined)
    throw new UserError('Both an image and --tag are given', 'Give one of the two.');
  if (tag !== undefined) {
    const version = versionOf(tag);
    // An old digest would win over the new tag, so it goes too.
    return (current) => `${repositoryOf(current)}${version}`;
  }
  if (image === undefined) throw new UserError('No image is given', 'Give one after the selector, or give --tag.');
  const version = image.slice(repositoryOf(image).length);
  if (!IMAGE_NAME.test(image) || (version.includes('@') && !DIGEST.test(version.replace(/^[^@]*/, ''))))
    throw new UserError(
      `${JSON.stringify(image)} is not an image name`,
      'Write it like registry.example.com/team/app:1.2, in lower case but for the tag.',
    );
  if (version === '')
    throw new UserError(
      `The image ${image} has no tag and no digest`,
      `Add one. If ${image} is the tag, give it as --tag ${image}.`,
    );
  return () => image;
}

function versionOf(typed: string): string {
  if (DIGEST.test(typed)) return typed.replace(/^@?/, '@');
  const [tag = '', ...digest] = typed.split('@');
  if (TAG.test(tag) && (digest.length === 0 || DIGEST.test(`@${digest.join('@')}`))) return `:${typed}`;
  throw new UserError(
    `${JSON.stringify(typed)} is not a tag or a digest`,
    'A tag has at most 128 letters, digits, _, . and -. A digest is sha256: and 64 hex digits.',
  );
}
