import { UserError } from '../../errors.js';
import { withClient } from '../../kube/session.js';
import type { Released } from '../../ops/controls.js';
import { ControlWriter, loneInstance } from '../../ops/controls.js';
import { userName } from '../../reconcile/read/checkout.js';
import type { Hold } from '../../reconcile/read/controls.js';
import { readZooKeeperPause } from '../../reconcile/read/zookeeper.js';
import type { Handler, Invocation } from '../define.js';
import { duration, outputOf, parseFlags, sessionOptions, text, toggle, treeOptions, wholeNumber } from '../options.js';
import { logProblems } from '../print/log-lines.js';
import { json, print, printable } from '../print/terminal.js';

const NEXT_PASS = 'It takes effect at the next pass.';
const lifetime = duration.refine((ms) => ms > 0, 'a duration above zero');

/** `act` gives the lines for people, and the fields for `-o json`. */
function control(
  act: (writer: ControlWriter, invocation: Invocation, id: string) => Promise<[string | string[], object]>,
): Handler {
  return async (invocation) => {
    const { dryRun = false, tree, force } = parseFlags(invocation, { dryRun: toggle, tree: text, force: toggle });
    const [lines, fields] = await withClient(sessionOptions(invocation), async (client) =>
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
    return 0;
  };
}

/** This gives the time that is `ms` from now, rounded up to a whole second. */
function timeAfter(ms: number): string {
  return new Date(Math.ceil((Date.now() + ms) / 1000) * 1000).toISOString().replace('.000', '');
}

function holdFrom(invocation: Invocation): Hold {
  const flags = parseFlags(invocation, { for: lifetime, reason: text, by: text });
  return { by: flags.by ?? userName(), reason: flags.reason ?? '', until: timeAfter(flags.for) };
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
  const until = timeAfter(flags.for);
  await writer.override(id, { min, max, until: Date.parse(until) });
  return [`${id} has its override until ${until}. ${NEXT_PASS}`, { id, min, max, until }];
});

/** This gives the end of PaaSTA's own pause, if that is in force. We never write to ZooKeeper, so we can't end it. */
async function pausedInZooKeeper({ settings }: ControlWriter): Promise<string | undefined> {
  const { until = 0, warning } = settings ? await readZooKeeperPause(settings) : {};
  if (warning) logProblems([warning]);
  return until > Date.now() ? new Date(until).toISOString().replace('.000', '') : undefined;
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
