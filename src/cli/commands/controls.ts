import type * as z from 'zod';
import { SETTINGS_FILE } from '../../config/settings.js';
import { UserError } from '../../errors.js';
import { withClient } from '../../kube/session.js';
import type { Released } from '../../ops/controls.js';
import { ControlWriter, loneInstance } from '../../ops/controls.js';
import { describeFreeze } from '../../reconcile/plan/freeze.js';
import { userName } from '../../reconcile/read/checkout.js';
import type { Hold } from '../../reconcile/read/controls.js';
import { readZooKeeperPause } from '../../reconcile/read/zookeeper.js';
import type { Freeze } from '../../results.js';
import { toSeconds } from '../../values.js';
import type { Handler, Invocation } from '../define.js';
import {
  lifetime,
  lifetimeWithUnit,
  outputOf,
  parseFlags,
  sessionOptions,
  text,
  toggle,
  treeOptions,
  wholeNumber,
} from '../options.js';
import { logProblems } from '../print/log-lines.js';
import { json, print, printable } from '../print/terminal.js';

const NEXT_PASS = 'It takes effect at the next pass.';

/** `act` gives the lines for people, the fields for `-o json`, and the exit code if that is not 0. */
function control(
  act: (writer: ControlWriter, invocation: Invocation, id: string) => Promise<[string | string[], object, number?]>,
): Handler {
  return async (invocation) => {
    const { dryRun = false, tree, force } = parseFlags(invocation, { dryRun: toggle, tree: text, force: toggle });
    const [lines, fields, code = 0] = await withClient(sessionOptions(invocation), async (client) =>
      act(
        await ControlWriter.open(client, { ...treeOptions(invocation), dryRun, tree, force }, invocation.args),
        invocation,
        invocation.args[0] ?? '',
      ),
    );
    print(
      outputOf(invocation).output === 'json'
        ? json({ ...fields, dryRun })
        : [lines]
            .flat()
            .map((line) => printable(`${dryRun ? 'Dry run: ' : ''}${line}`))
            .join('\n'),
    );
    return code;
  };
}

function holdFrom(invocation: Invocation, span: z.ZodType<number> = lifetime): Hold {
  const flags = parseFlags(invocation, { for: span, reason: text, by: text });
  return { by: flags.by ?? userName(), reason: flags.reason ?? '', until: toSeconds(Date.now() + flags.for) };
}

export const hold = control(async (writer, invocation) => {
  const held = holdFrom(invocation);
  const ids = await writer.hold(invocation.args, held);
  const instances = ids.map((id) => ({ id, ...held }));
  return [
    ids.map((id) => `${id} is held until ${held.until}.`),
    loneInstance(invocation.args) ? { ...instances[0] } : { instances },
  ];
});

export const release = control(async (writer, { args }) => {
  const instances = await writer.release(args);
  const id = loneInstance(args);
  if (id === undefined)
    return [instances.length > 0 ? instances.map(describeRelease) : 'None of these instances was held.', { instances }];
  const [released = { id, held: false, rejected: undefined, failedJob: undefined }] = instances;
  return [describeRelease(released), released];
});

function describeRelease({ id, held, rejected, failedJob }: Released): string {
  const again = rejected ? ' The next pass deploys what was rolled back again.' : '';
  const retry = failedJob ? ` Its failed Job ${failedJob} is deleted, and the next pass runs before_deploy again.` : '';
  return `${id} ${held || rejected ? 'is released' : 'was not held'}.${again}${retry}`;
}

export const freeze = control(async (writer, invocation) => {
  const freezes = await writer.freeze(invocation.args, holdFrom(invocation, lifetimeWithUnit));
  return [freezes.map(({ selector = writer.cluster, until }) => `${selector} is frozen until ${until}.`), { freezes }];
});

export const unfreeze = control(async (writer, { args }) => {
  const { ended, remaining } = await writer.unfreeze(args);
  const stays = (freeze: Freeze): string => {
    const fix = freeze.schedule
      ? `Change that in ${SETTINGS_FILE}, or deploy with --ignore-freeze.`
      : `"aldente unfreeze${freeze.selector ? ` '${freeze.selector}'` : ''}" ends that.`;
    return `${freeze.selector ?? writer.cluster} stays frozen ${describeFreeze(freeze, Date.now())}. ${fix}`;
  };
  const lines = [
    ...ended.map(({ selector = writer.cluster }) => `The freeze of ${selector} is over.`),
    ...remaining.map(stays),
  ];
  return [lines.length > 0 ? lines : 'Nothing was frozen.', { ended, remaining }, remaining.length > 0 ? 1 : 0];
});

export const override = control(async (writer, invocation, id) => {
  const bound = wholeNumber(1).optional();
  const { min, max, clear, ...flags } = parseFlags(invocation, {
    min: bound,
    max: bound,
    for: lifetime.optional(),
    clear: toggle,
  });
  if (clear) {
    const cleared = await writer.clearOverride(id);
    return [cleared ? `The override of ${id} is over. ${NEXT_PASS}` : `${id} had no override.`, { id, cleared }];
  }
  if (flags.for === undefined || (min ?? max) === undefined)
    throw new UserError('An override needs a bound and an end', 'Give --min or --max, and --for.');
  const until = toSeconds(Date.now() + flags.for);
  await writer.override(id, { min, max, until: Date.parse(until) });
  return [`${id} has its override until ${until}. ${NEXT_PASS}`, { id, min, max, until }];
});

/** The end of PaaSTA's own pause, if that is in force. We never write to ZooKeeper, so we can't end it. */
async function pausedInZooKeeper({ settings }: ControlWriter): Promise<string | undefined> {
  const { until = 0, warning } = settings ? await readZooKeeperPause(settings) : {};
  if (warning) logProblems([warning]);
  return until > Date.now() ? toSeconds(until) : undefined;
}

export const pause = control(async (writer, invocation) => {
  const paused = holdFrom(invocation);
  const [zookeeperUntil] = await Promise.all([pausedInZooKeeper(writer), writer.pause(paused)]);
  const also = zookeeperUntil ? ` ZooKeeper pauses it too, until ${zookeeperUntil}.` : '';
  return [
    `Autoscaling in ${writer.cluster} is paused until ${paused.until}. ${NEXT_PASS}${also}`,
    { ...paused, zookeeperUntil },
  ];
});

export const resume = control(async (writer) => {
  const [zookeeperUntil, paused] = await Promise.all([pausedInZooKeeper(writer), writer.pause(undefined)]);
  const fields = { paused, zookeeperUntil };
  if (zookeeperUntil) {
    const fix = 'End that with "paasta pause_service_autoscaler --resume".';
    return [`Autoscaling in ${writer.cluster} stays paused by ZooKeeper until ${zookeeperUntil}. ${fix}`, fields];
  }
  return [paused ? `Autoscaling in ${writer.cluster} is resumed. ${NEXT_PASS}` : 'Autoscaling was not paused.', fields];
});
