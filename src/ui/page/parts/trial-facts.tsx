import type { VNode } from 'preact';
import type { TrialReport } from '../../../results.js';
import { plural } from '../words.js';
import { Left } from './time.js';

const AFTER_DEPLOY = { running: 'is running', passed: 'has passed', failed: 'has failed' } as const;

/** Each starts with a separator, to follow the name of the stage. */
export function TrialFacts({ of: trial }: { readonly of: TrialReport }): VNode {
  const { stage, pods, share = 0, afterDeploy, needsApproval, endsAt } = trial;
  return (
    <>
      {stage === 'canary' &&
        pods !== undefined &&
        ` · ${plural(pods, 'pod')} with ${Math.round(share * 100)}% of the traffic`}
      {afterDeploy && ` · after_deploy ${AFTER_DEPLOY[afterDeploy]}`}
      {needsApproval && ' · waits for approval'}
      {endsAt && (
        <>
          {' '}
          · <Left until={endsAt} />
        </>
      )}
    </>
  );
}
