import * as t from '../../../config/schema/types.js';
import { IMAGE_NAME, parseImage } from '../../image.js';
import type { ContainerDraft, KeysOf } from '../draft.js';
import { command, commandOf, MENTIONS_SECRET } from '../types.js';

export const commandKeys = () => ({
  cmd: command
    .optional()
    .describe(
      'The command. Text runs in `sh -c`, and a list runs with no shell. Kubernetes expands `$(NAME)` and `$$` in both.',
    ),
  args: t.strings.optional().describe("Arguments for `cmd`, or for the image's entry point."),
});

export function renderCommand({ cmd, args }: KeysOf<typeof commandKeys>, { container, scope }: ContainerDraft): void {
  if (!IMAGE_NAME.test(container.image ?? '')) {
    const fix = 'Write it like registry.example.com/team/app:1.2, in lower case but for the tag.';
    scope.error(['image'], `found ${JSON.stringify(container.image)}, wanted an image name`, fix);
  }
  if (cmd?.length === 0)
    scope.error(['cmd'], 'the command is empty', "Write one, or remove the key to use the image's own.");
  for (const [key, words] of Object.entries({ cmd, args })) {
    const text = Array.isArray(words) ? words.join(' ') : (words ?? '');
    if (MENTIONS_SECRET.test(text))
      scope.warn(
        [key],
        'SECRET(…) works only in env, so this is sent as plain text',
        'Put the secret in a variable, and write $(NAME) here.',
      );
    if (text.includes('\u00a0'))
      scope.warn([key], 'this has a no-break space, which does not separate words', 'Type the spaces again.');
  }
  // The shell would take the first argument for its own name, and pass none of them on.
  if (typeof cmd === 'string' && args?.length) container.command = [...commandOf(`${cmd.trimEnd()} "$@"`), 'sh'];
  else if (cmd !== undefined) container.command = commandOf(cmd);
  if (args?.length) container.args = args;
}

export function adviseOnImage({ container: { image = '' }, scope }: ContainerDraft): void {
  const { tag, digest } = parseImage(image);
  if (digest !== undefined || (tag !== undefined && tag !== 'latest') || !scope.node('image')) return;
  scope.warn(
    ['image'],
    `${image} names no version, so a new build changes nothing here and pods may run different code`,
    'Give it a tag or a digest.',
  );
}
