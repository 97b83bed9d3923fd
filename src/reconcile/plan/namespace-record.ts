import { SETTINGS_FILE } from '../../config/settings.js';
import type { Target } from '../../config/target.js';
import { identityOf } from '../../format/identity.js';
import type { Write } from '../../kube/write.js';
import { namespacesRef } from '../read/controls.js';
import type { Snapshot } from '../read/snapshot.js';
import type { PlanInput } from './context.js';
import { isPrunable } from './members.js';
import { asOnePart } from './parts.js';
import type { About, Step } from './step.js';
import { isChange, stepKey } from './step.js';

// A tree that is limited to some namespaces is blind to one that has left the list. So it notes in each namespace that it
// uses which others it uses.

const RECORD = { subject: 'cluster', id: 'namespaces' } as const;
export const RECORD_NAMESPACES = stepKey(RECORD);

/** The namespaces that hold the tree's state, or something of its instances or manifests. */
export function namespacesInUse(snapshot: Snapshot, target: Target): string[] {
  const used = new Set([target.stateNamespace]);
  for (const live of snapshot.eachLabelled()) {
    const identity = identityOf(live.labels);
    const isOurs = identity?.cluster === target.cluster && identity.tree === target.tree;
    if (isOurs && live.namespace && isPrunable(live)) used.add(live.namespace);
  }
  return [...used];
}

/** Keeps the record true, or gives a withheld step if a namespace in use has left the list. */
export function planNamespaceRecord(steps: readonly Step[], input: PlanInput): Step[] {
  const { target, snapshot, evidence, options, allRendered } = input;
  const { namespaces } = target;
  if (!namespaces) return [];
  const records = namespaces.flatMap((namespace) => snapshot.get(namespacesRef(target, namespace)) ?? []);
  const recorded = records.flatMap(({ data }) => data.namespaces?.split(' ') ?? []);
  const created = steps.flatMap((step) => (isChange(step) && step.action === 'create' && step.bundle?.namespace) || []);
  const isBlind = records.length === 0 && !options.force;
  const about: About = { ...RECORD, questions: isBlind ? [{ about: 'elsewhere' }] : undefined };
  const elsewhere = evidence.answerTo({ about: 'elsewhere' });
  if (isBlind && !elsewhere) {
    return [
      {
        type: 'withheld',
        ...about,
        cause: 'unanswered',
        reason: 'The tree is still to be looked for in other namespaces.',
      },
    ];
  }

  if (isBlind && elsewhere?.state !== undefined && !namespaces.includes(elsewhere.state)) {
    const reason = `The tree has holds or revisions in the namespace ${elsewhere.state}, but its state namespace is now ${target.stateNamespace}. Add ${elsewhere.state} to the cluster's namespaces and make it its state_namespace, or give --force to go on without them.`;
    return [{ type: 'withheld', ...about, cause: 'lost-settings', reason }];
  }
  const dropped = [...new Set(isBlind && created.length > 0 ? elsewhere?.namespaces : recorded)].filter(
    (name) => !namespaces.includes(name),
  );
  if (dropped.length > 0 && !options.force)
    return [{ type: 'withheld', ...about, cause: 'outside-namespaces', reason: describeDropped(dropped) }];

  const inUse = [...namespacesInUse(snapshot, target), ...created, ...(allRendered ? [] : recorded)];
  const wanted = [...new Set(inUse)].filter((name) => namespaces.includes(name)).sort();
  const data = { namespaces: wanted.join(' ') };
  const writes = namespaces.flatMap((namespace): Write[] => {
    const ref = namespacesRef(target, namespace);
    const live = snapshot.get(ref);
    if (live ? live.data.namespaces === data.namespaces : !wanted.includes(namespace)) return [];
    const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: ref.name }, data };
    return [{ verb: 'apply', ref, body, uid: undefined, upsert: true }];
  });
  const [first] = writes;
  return first
    ? [
        {
          type: 'change',
          action: 'create',
          ...about,
          target: first.ref,
          prerequisites: [],
          ...asOnePart('add', { writes, edits: [] }),
          restarts: 0,
        },
      ]
    : [];
}

function describeDropped(dropped: readonly string[]): string {
  const names = dropped.join(', ');
  return [
    `The tree has objects or state in ${dropped.length > 1 ? 'the namespaces' : 'the namespace'} ${names}, which the cluster's namespaces in ${SETTINGS_FILE} no longer include.`,
    `Put ${names} back until a pass has moved or deleted all that is there. If you have removed it all by hand, give --force.`,
  ].join(' ');
}
