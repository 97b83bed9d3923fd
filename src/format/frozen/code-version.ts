import type { InstanceConfig } from '../../config/paasta/instance.js';
import { parseImage } from '../image.js';
import { labelValue } from '../names.js';

const PAASTA_TAG = ':paasta-';

/** The value of the `git_sha` label. It comes from the image, whatever `deployments.json` says the sha is. */
export function codeVersion({ release: { image }, settings }: InstanceConfig): string {
  if (settings.profile.defects) return paastaCodeVersion(image);
  if (image.includes(PAASTA_TAG)) return labelValue(paastaCodeVersion(image));
  const { tag, digest } = parseImage(image);
  return labelValue(tag ?? digest?.replace(/^.*:/, '').slice(0, 40) ?? 'latest');
}

export function paastaCodeVersion(image: string): string {
  if (!image.includes(PAASTA_TAG)) return image.split(/[/:-]/).at(-1) ?? '';
  return /^.*:paasta-([A-Za-z0-9]+)/s.exec(image)?.[1] ?? '';
}
