import { groupNames } from '../../config/edition2/groups.js';
import { nearest } from '../../config/node.js';
import { problemAt } from '../../config/problem.js';
import { didYouMean } from '../../config/schema/explain.js';
import type { Settings } from '../../config/settings.js';
import type { Problem } from '../../results.js';

/** Mistakes in `age_recipients`. A pass doesn't read that setting, so only `validate` looks for them. */
export async function recipientProblems(settings: Settings): Promise<Problem[]> {
  const { age_recipients: listed, vault_cluster_map: map, clusters } = settings.edition2 ?? {};
  if (!listed || !clusters) return [];
  const { isRecipient } = await import('../../secrets/providers/age.js');
  const environments = [...(map?.values() ?? clusters.keys()), ...groupNames({ settings })];
  const unlisted = environments.filter((name) => !listed.has(name));
  return [...listed].flatMap(([name, recipients]) => {
    const problem = (severity: Problem['severity'], index: number[], message: string, fix: string): Problem => {
      const place = nearest(settings.source, ['age_recipients', name, ...index]);
      return problemAt(severity, place, `age_recipients.${name}: ${message}`, fix);
    };
    const meant = environments.includes(name) ? undefined : didYouMean(name, unlisted);
    return [
      ...(meant ? [problem('warning', [], 'no cluster or group has this name', `Did you mean ${meant}?`)] : []),
      ...recipients.flatMap((key, index) => (isRecipient(key) ? [] : problem('error', [index], ...mistakeIn(key)))),
    ];
  });
}

/** What is written may be a private key, so the message doesn't repeat it. */
function mistakeIn(key: string): [message: string, fix: string] {
  return key.includes('AGE-SECRET-KEY-')
    ? ['this is a private key', 'Write the public one, which starts with age1. If this was committed, make a new key.']
    : ['this is not an age public key', 'Copy all of the one that starts with age1, with a comma between two keys.'];
}
