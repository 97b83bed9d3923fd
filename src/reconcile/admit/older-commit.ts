import { serviceOf } from '../../config/selector.js';
import { commitOfSignature, refsOf } from '../../wrappers/secret.js';
import { recordIn } from '../plan/deploy.js';
import type { Question } from '../plan/evidence.js';
import type { Change } from '../plan/step.js';
import { changeIn, goesBack, isChange, partAhead, withhold } from '../plan/step.js';
import type { Wait } from '../plan/waits.js';
import { CAUSES } from '../plan/waits.js';
import type { Commit } from '../revisions/history.js';
import type { AdmitContext, Guard } from './attempts.js';

/** A job that runs late must not undo what a newer commit has deployed. */
export const blockOlderCommits: Guard = (steps, context) =>
  steps.map((step) => {
    const change = step.subject === 'cluster' ? undefined : changeIn(step);
    const mayWrite = isChange(step) || (step.type === 'withheld' && CAUSES[step.cause].letsPartsPass);
    // What a rollback restores is in the record, whichever checkout reads it.
    if (!change || !mayWrite || goesBack(step) || (!context.selection.mayInclude(serviceOf(step.id)) && !change.secret))
      return step;
    const { questions, wait } = lookAtCommits(change, context);
    const asking = { ...step, questions: [...(step.questions ?? []), ...questions] };
    const isOnlyShown = wait?.cause === 'unanswered' && step.type === 'withheld' && !partAhead(change);
    return wait && !isOnlyShown ? withhold(asking, wait.cause, wait.reason) : asking;
  });

function lookAtCommits(
  { id, secret }: Change,
  context: AdmitContext,
): { questions: Question[]; wait?: Wait | undefined } {
  const { evidence, snapshot, options } = context;
  const service = serviceOf(id);
  const unanswered = { cause: 'unanswered', reason: `The history of ${service} is still to be read.` } as const;
  // The record is read even where it can't block, since it may tell of a rollback, and the change is added to it.
  const questions: Question[] = secret ? [] : [{ about: 'record', service }];
  if (questions.some((question) => !evidence.answerTo(question))) return { questions, wait: unanswered };
  const commit = secret
    ? commitOfSignature(snapshot.get(refsOf(secret).signature))
    : recordIn(context, service).history.commit;
  if (!commit || options.allowOlderCommit) return { questions };
  const question = { about: 'commit', commit } as const;
  const answer = evidence.answerTo(question);
  return {
    questions: [...questions, question],
    wait: answer ? answer.ours && olderCommit(answer.ours, commit, secret ? `the secret ${id}` : service) : unanswered,
  };
}

export function olderCommit(ours: Commit, theirs: Pick<Commit, 'sha'>, what: string): Wait {
  const cause = `This checkout is at commit ${ours.sha.slice(0, 7)}, and ${what} was deployed from the newer commit ${theirs.sha.slice(0, 7)}.`;
  return { cause: 'older-commit', reason: `${cause} Update the checkout, or give --allow-older-commit.` };
}
