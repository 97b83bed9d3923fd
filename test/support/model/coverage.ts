// All that a long run must exercise often, in the words that it is counted under.
import { CHANGES, FATES } from './canaries/draws.js';
import { RUNS as CANARY_RUNS } from './canaries/runs.js';
import { COMMITS } from './deploys/repository.js';
import { RUNS as DEPLOY_RUNS } from './deploys/runs.js';
import { DAMAGES, FLAWS, HAND_EDITS } from './draws.js';
import { EDITS } from './edits.js';
import { EDITS as ORDER_EDITS } from './order/draws.js';
import { RUNS as ORDER_RUNS } from './order/runs.js';
import { RUNS } from './sequence.js';
import { GUARDS } from './tally.js';

const GROUPS = {
  tree: ['named, paasta', 'named, standalone', 'named, edition 2', 'unnamed, paasta', 'unnamed, standalone'],
  edit: Object.keys(EDITS),
  damage: DAMAGES,
  'by hand': HAND_EDITS,
  run: Object.keys(RUNS),
  reading: ['a plan that skipped cached services', 'a change beside cached services', 'a shard that read only its own'],
  flag: ['with --force', 'without --force', 'with the key', 'without the key'],
  guard: [...Object.keys(GUARDS), 'settings gone', 'settings empty', 'the grace of a vanished file'],
  awaited: [
    'a successor in the same folder',
    'a successor in another folder',
    ...[...FLAWS, 'on its way'].map((flaw) => `a successor that is ${flaw}`),
  ],
  'went ahead': [
    'the end of a rename',
    'the end of a move',
    'a downthenup move',
    'a bounce for a rotation',
    'the delete of members with no workload',
  ],
};

const DEPLOY_GROUPS = {
  commit: COMMITS,
  deploy: Object.keys(DEPLOY_RUNS),
  outcome: ['healthy', 'failed', 'rolled-back', 'superseded'],
  failure: ['out of time', 'a crash loop'],
  migration: ['passed', 'failed'],
  killed: ['cron', '--wait', 'the daemon'],
  stayed: ['a failed rollout'],
  'went back': ['by on_failure', 'by --rollback', 'by hand'],
  'kept out': ['a rejected image', 'an older checkout'],
  'came back': ['a rejected image that was asked for'],
};

const ORDER_GROUPS = {
  edit: Object.keys(ORDER_EDITS),
  run: Object.keys(ORDER_RUNS),
  pods: ['works', 'late', 'hangs'],
  killed: ['between two writes'],
  seen: ['a detour', 'a narrowed selector', 'the end of a move', 'a migration', 'a rollback', 'a Service made again'],
};

const CANARY_GROUPS = {
  change: CHANGES,
  'in mid-canary': ['a new version', 'a revert', 'scaling'],
  run: Object.keys(CANARY_RUNS),
  pods: FATES,
  killed: ['between two writes'],
  seen: ['a weight', 'a later step', 'a promotion', 'an approval', 'a rollback', 'a migration', 'an unknown verdict'],
};

const spelledOut = (groups: Record<string, readonly string[]>) =>
  Object.entries(groups).flatMap(([group, names]) => names.map((name) => `${group}: ${name}`));
export const EXPECTED = {
  edits: spelledOut(GROUPS),
  deploys: spelledOut(DEPLOY_GROUPS),
  order: spelledOut(ORDER_GROUPS),
  canaries: spelledOut(CANARY_GROUPS),
};
