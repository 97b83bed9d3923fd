import type { ClusterFacts } from '../../format/facts.js';
import { otherTreeOf } from '../../format/identity.js';
import { ALDENTE_LABEL } from '../../format/label-keys.js';
import { wholeSecretsNamedBy } from '../../format/secret-names.js';
import type { LiveObject } from '../../kube/live.js';
import { describeRef, keyOf, refTo } from '../../kube/resources.js';
import type { PlanOptions } from '../../options.js';
import { secretId, useWithId } from '../../secrets/file.js';
import type { TreeSecrets, WantedSecret } from '../../secrets/wanted.js';
import { hasKnownFormat } from '../../secrets/wanted.js';
import { groupBy } from '../../values.js';
import {
  isAdoption,
  refsOf,
  serviceLabel,
  serviceLabelOf,
  WRITTEN_SIGNATURE,
  writeSecret,
  writeSignature,
} from '../../wrappers/secret.js';
import { combine } from '../../wrappers/update.js';
import type { Controls } from '../read/controls.js';
import type { PlanContext } from './context.js';
import { freezeOn } from './freeze.js';
import { outsideNamespaces } from './obstacles.js';
import { asOnePart } from './parts.js';
import { missingFromNamespace } from './prerequisites.js';
import type { Change, Step } from './step.js';
import { invalid, isChange, stepKey } from './step.js';

interface SecretContext extends Pick<PlanContext, 'target' | 'snapshot'> {
  readonly options?: Pick<PlanOptions, 'adopt'>;
  /** The run syncs secrets and nothing else. */
  readonly isAlone?: boolean;
}

/** A step for each secret and namespace. It is made from signatures alone, and nothing is decrypted. */
export function planSecrets({ secrets, failures }: TreeSecrets, context: SecretContext): Step[] {
  const byName = groupBy(secrets, (secret) => keyOf(refsOf(secret).secret));
  return [
    ...[...byName.values()].flatMap((same) =>
      same.map((secret) => collision(secret, same, context) ?? planSecret(secret, context)),
    ),
    ...failures.map(({ id, use, problems }) => ({
      ...invalid('secret', id, problems),
      target: use && refsOf(use).secret,
    })),
  ];
}

export function planSecret(wanted: WantedSecret, context: SecretContext): Step {
  const refs = refsOf(wanted);
  const about = { subject: 'secret', id: wanted.id, target: refs.secret } as const;
  const outside = outsideNamespaces([refs.secret], context.target);
  if (outside) return { type: 'withheld', ...about, ...outside };
  const listed = context.snapshot.listing(refs.secret.type);
  if (!listed)
    return { type: 'withheld', ...about, cause: 'not-listed', reason: 'The Secrets are still being listed.' };
  if ('error' in listed) return { type: 'invalid', ...about, reason: listed.error.message };
  const secret = context.snapshot.get(refs.secret);
  const configMap = context.snapshot.get(refs.signature);
  const adopts = isAdoption(wanted, secret);
  const obstacle = obstacleIn(secret, wanted, adopts && context.options?.adopt) ?? obstacleIn(configMap, wanted);
  if (obstacle) return { type: 'withheld', ...about, cause: 'stranger', reason: obstacle };

  const signed = configMap?.data.signature;
  const written = secret && (secret.annotations[WRITTEN_SIGNATURE] ?? signed);
  if (signed === wanted.signature && written === signed && !adopts) return { type: 'unchanged', ...about };
  if (!hasKnownFormat(wanted)) {
    const cause = "the ciphertext is neither age's nor Vault transit's, and Yelp's own format is private";
    const fix = `Leave this secret to Yelp's sync job, or set it again with "aldente secrets set".`;
    return { type: 'invalid', ...about, reason: `${wanted.path}: ${cause}. ${fix}` };
  }
  return {
    type: 'change',
    ...about,
    action: secret ? 'related' : 'create',
    reason: adopts ? 'It is taken over.' : reasonFor(wanted, signed, context),
    prerequisites: secret ? [] : missingFromNamespace(wanted.namespace, context),
    // The signature goes last: it is what restarts pods, and they must find the new value.
    ...asOnePart('add', combine(writeSecret(wanted, secret, signed), writeSignature(wanted, configMap))),
    restarts: 0,
    secret: adopts ? { ...wanted, isAdoption: true } : wanted,
  };
}

/** The facts as they will be once these secrets are written, so that a plan shows the restarts that they cause. */
export function withPlannedSignatures(
  facts: Controls,
  secrets: readonly Step[] = [],
  { ignoreFreeze }: PlanOptions = {},
): ClusterFacts {
  // A rotation that a freeze defers restarts nothing yet.
  const isPutOff = (step: Change): boolean =>
    step.action !== 'create' && !ignoreFreeze && freezeOn(step, facts) !== undefined;
  const planned = new Map(
    secrets.flatMap((step) =>
      isChange(step) && step.secret && !isPutOff(step)
        ? [[keyOf(refsOf(step.secret).signature), step.secret.signature]]
        : [],
    ),
  );
  if (planned.size === 0) return facts;
  return {
    signature: (namespace, name) =>
      planned.get(keyOf(refTo('ConfigMap', namespace, name))) ?? facts.signature(namespace, name),
    override: (id) => facts.override(id),
    isAutoscalingPaused: () => facts.isAutoscalingPaused(),
  };
}

function reasonFor(
  { signature, form }: WantedSecret,
  signed: string | undefined,
  { isAlone }: SecretContext,
): string | undefined {
  if (signed === undefined) return undefined;
  if (signed === signature) return 'Its value is put back.';
  if (form === 'registry' || form === 'tls') return 'A new value, which restarts nothing.';
  return `A new value. Instances whose config sha includes it restart${isAlone ? ' in the next pass' : ''}.`;
}

function obstacleIn(live: LiveObject | undefined, wanted: WantedSecret, mayAdopt = false): string | undefined {
  if (!live) return undefined;
  const label = serviceLabelOf(live);
  const [controller] = live.ownerReferences;
  const say = (what: string): string => `${describeRef(live)} ${what}. Remove it, or rename the secret ${wanted.name}.`;
  if (controller) return say(`belongs to ${controller.kind} ${controller.name}`);
  const otherTree = otherTreeOf(live, wanted);
  if (otherTree) return say(`belongs to the tree ${otherTree}`);
  const cluster = live.labels[ALDENTE_LABEL.cluster] ?? wanted.cluster;
  if (cluster !== wanted.cluster)
    return `${describeRef(live)} is labelled for cluster ${cluster}. Check --cluster and the kubeconfig, or give each cluster its own namespace.`;
  if (label !== undefined && label !== serviceLabel(wanted)) return say(`belongs to the service ${label}`);
  if (wanted.whole && live.labels[ALDENTE_LABEL.instance]) return say('is in manifests/ too');
  // A signature counts by its name, with or without labels.
  if (label === undefined && live.data.signature === undefined && !mayAdopt) {
    if (!wanted.whole || live.type.kind !== 'Secret') return say('was not made by a secret sync');
    return `${describeRef(live)} exists, and was not made by this tree. Give --adopt to take it over, or remove ${wanted.path}.`;
  }
  return live.deletionTimestamp && `${describeRef(live)} is being deleted. Sync again once its finalizers let it go.`;
}

/** The service that already has the Secret keeps it, so that a newcomer can't stop its rotations. */
function collision(secret: WantedSecret, same: readonly WantedSecret[], { snapshot }: SecretContext): Step | undefined {
  const target = refsOf(secret).secret;
  const holder = serviceLabelOf(snapshot.get(target));
  const contenders = holder === serviceLabel(secret) ? same.filter((other) => serviceLabel(other) === holder) : same;
  const rival = contenders.find((other) => other !== secret);
  if (!rival) return undefined;
  const reason = `${secret.path} and ${rival.path} would both be ${describeRef(target)}. Rename one of them.`;
  return { type: 'invalid', subject: 'secret', id: secret.id, target, reason };
}

/** A change waits until the secrets of its new pods are in place, and the certificate of an Ingress that it writes. */
export function needingSecrets(step: Step): Step {
  if (!isChange(step) || !step.bundle) return step;
  const { bundle, action, writes } = step;
  const startsPods = action !== 'scale' && action !== 'related';
  const writesIngress = writes.some(({ ref }) => ref.type.kind === 'Ingress');
  if (!startsPods && !writesIngress) return step;
  const ids = [...bundle.needs.secrets, ...(startsPods ? wholeSecretsNamedBy(bundle).map(secretId) : [])].filter(
    (id) => (useWithId(id).form === 'tls' ? writesIngress : startsPods),
  );
  return { ...step, after: [...(step.after ?? []), ...ids.map((id) => stepKey({ subject: 'secret', id }))] };
}
