// What a canary must achieve, and its figures.
import { count } from '../../../src/values.js';
import type { Route } from '../cases.js';
import { table, timeline } from '../report.js';
import type { Reply } from '../rig/requests.js';
import type { Write } from '../writes.js';

/** In percent. */
export const FIRST_SHARE = 10;
const LONGEST_ABORT_MS = 2000;

/** A `bad` version gets ready, and answers every request with 500. */
export type Tag = 'bad' | 'good';

export interface CanaryResult {
  readonly route: Route;
  readonly tag: Tag;
  /** Of its revision. */
  readonly outcome: string | undefined;
  readonly replies: readonly Reply[];
  /** When Prometheus gave the answer that failed a check. Each checkpoint's query has a window of its own. */
  readonly verdictAtMs: number | undefined;
  readonly writes: readonly Write[];
}

interface Figures {
  /** The requests from the bad version's first to its last, and how many of them it got. */
  readonly meanwhile: number;
  readonly bad: number;
  readonly otherFailures: number;
  /** From the failing verdict to the bad version's last request. */
  readonly abortMs: number | undefined;
}

function figuresOf({ replies, verdictAtMs }: CanaryResult): Figures {
  const isBad = ({ body }: Reply): boolean => body.endsWith(':bad');
  const last = replies.findLast(isBad);
  return {
    meanwhile: last ? replies.indexOf(last) - replies.findIndex(isBad) + 1 : 0,
    bad: replies.filter(isBad).length,
    otherFailures: replies.filter((reply) => reply.status !== 200 && !isBad(reply)).length,
    abortMs: last && verdictAtMs !== undefined ? last.sentAtMs - verdictAtMs : undefined,
  };
}

export function faultsOf(result: CanaryResult): string[] {
  const { tag, outcome } = result;
  const { meanwhile, bad, otherFailures, abortMs } = figuresOf(result);
  // Traefik begins its round anew whenever its config changes, which can be worth one request.
  const mostBad = Math.ceil((meanwhile * FIRST_SHARE) / 100) + 1;
  return [
    outcome !== (tag === 'good' ? 'healthy' : 'rolled-back') && `its revision is ${outcome}`,
    otherFailures > 0 && `${count(otherFailures, 'request')} failed that no bad pod got`,
    bad > mostBad && `it got ${bad} of ${meanwhile} requests`,
    tag === 'bad' && abortMs === undefined && 'no check caught it',
    (abortMs ?? 0) > LONGEST_ABORT_MS && `it kept its traffic for ${abortMs} ms after the verdict`,
  ].filter((fault) => fault !== false);
}

export function describeCanaryFault(result: CanaryResult): string {
  const { route, tag, replies, writes, verdictAtMs } = result;
  const verdict = verdictAtMs === undefined ? [] : [{ atMs: verdictAtMs, text: 'a check fails' }];
  const failures = replies.filter(({ status }) => status !== 200);
  return [
    `ONLY=canary ROUTE=${route}, the ${tag} version: ${faultsOf(result).join(', and ')}`,
    ...timeline([...writes, ...verdict], failures),
  ].join('\n');
}

export function describeCanaries(results: readonly CanaryResult[]): string {
  const rows = results.map((result) => {
    const { meanwhile, bad, otherFailures, abortMs } = figuresOf(result);
    return [
      result.route,
      result.tag,
      result.outcome ?? '',
      bad > 0 ? `${bad} of ${meanwhile}` : '',
      abortMs === undefined ? '' : `${(abortMs / 1000).toFixed(2)}s`,
      `${otherFailures} of ${result.replies.length}`,
    ];
  });
  const heading = ['Route', 'Canary', 'Outcome', 'Its share', 'From verdict to last 500', 'Other failed requests'];
  return table(heading, rows);
}
