// What must have been done: by a run that nothing disturbed, and by the end of a sequence.

import { expect } from 'vitest';
import type { Json } from '../api.js';
import { leftBehind, maySucceed } from './claims.js';
import { imageOf } from './files.js';
import { containerOf, idOf, keyOf, plaintextOf, type Snapshot, variableOf } from './live.js';
import { type Effect, idsOf } from './safety.js';
import type { Scene } from './scene.js';
import { type Instance, kindOf, placeOf, serviceOf, type Tree } from './tree.js';

/** One instance's trouble stops no other, and scaling passes while a bounce waits. */
export function checkProgress({ scene, tree, flags, after, old }: Effect): void {
  for (const instance of tree.deployable.filter(({ id }) => !tree.holds.has(id))) {
    const { id, usesSecret, flaw } = instance;
    const workload = after.get(placeOf(instance));
    if (workload && scene.live.ownerOf(workload) !== tree) continue;
    if (!workload && leftBehind(tree, old).some((former) => maySucceed(instance, former))) continue;
    if (!flags.force && hasBlockedExposure(id, after)) continue;
    if (workload) checkReplicas(scene, instance, workload);

    const lacksSecret = usesSecret && !(flags.hasKey && tree.secretOf(serviceOf(id)));
    const isMoving = !workload && idsOf(old).includes(id);
    if (lacksSecret || flaw === 'without its secret' || isMoving) continue;
    expect(workload, `${id} was not created`).toBeDefined();
    checkImage(scene, instance, workload);
    if (flags.maxBouncing === undefined) checkVariables(scene, tree, instance, workload);
  }
}

/** Nothing of a change goes ahead while the kill threshold keeps a Service or an Ingress that it would delete. */
function hasBlockedExposure(id: string, objects: Snapshot): boolean {
  return [...objects.values()].some(
    (object) =>
      /^(Service|Ingress)$/.test(object.kind) &&
      idOf(object) === id &&
      object.metadata.annotations?.['aldente.dev/delete-blocked'],
  );
}

/** The cluster has exactly what the trees ask for. */
export function checkConverged(scene: Scene): void {
  const wanted = scene.trees.flatMap((tree) => tree.deployable.flatMap((instance) => objectsOf(tree, instance)));
  const found = [...scene.now.keys()].filter((key) => !/^(Secret|ConfigMap) /.test(key));
  expect(found.sort(), 'something has leaked, or is missing').toEqual(wanted.sort());

  const files = [...scene.now.values()].filter(({ kind, immutable }) => kind === 'ConfigMap' && immutable);
  const isOfWorkload = ({ metadata }: Json) =>
    ['Deployment', 'StatefulSet'].some((kind) =>
      scene.now.has(`${kind} ${metadata.namespace}/${metadata.name.replace(/-\w+$/, '')}`),
    );
  expect(files.filter((file) => !isOfWorkload(file)).map(keyOf), 'config files have outlived their workloads').toEqual(
    [],
  );

  for (const tree of scene.trees) {
    for (const instance of tree.deployable) {
      const workload = scene.now.get(placeOf(instance));
      checkReplicas(scene, instance, workload);
      checkImage(scene, instance, workload);
      checkVariables(scene, tree, instance, workload);
      const hpa = scene.now.get(placeOf(instance, 'HorizontalPodAutoscaler'));
      if (hpa) expect(hpa.spec.scaleTargetRef.kind, `the target of ${instance.id}'s HPA`).toBe(kindOf(instance));
      const service = scene.now.get(placeOf(instance, 'Service'));
      if (service)
        expect(service.spec.clusterIP === 'None', `${instance.id} is headless`).toBe(
          instance.stateful && tree.profile === 'standalone',
        );
    }
  }
}

function objectsOf({ profile }: Tree, instance: Instance): string[] {
  const { autoscaled, stopped, exposed, stateful } = instance;
  const kinds = [kindOf(instance), 'PodDisruptionBudget'];
  // PaaSTA gives a StatefulSet no HPA.
  if (autoscaled && !stopped && !(stateful && profile === 'paasta')) kinds.push('HorizontalPodAutoscaler');
  if (profile === 'standalone' && (exposed || stateful)) kinds.push('Service');
  if (profile === 'edition 2' && exposed) kinds.push('Service', 'Ingress');
  return kinds.map((kind) => placeOf(instance, kind));
}

/** An autoscaled instance that was scaled by hand is left to its HPA. */
function checkReplicas({ handEdits }: Scene, { stopped, autoscaled, replicas }: Instance, workload: Json): void {
  const byHand = handEdits.get(workload.metadata.uid)?.replicas;
  const allowed = stopped ? [0] : autoscaled ? [1, 2, byHand] : [replicas];
  expect(allowed, `the replicas of ${idOf(workload)}`).toContain(workload.spec.replicas);
}

/** An image that was set by hand is drift, and stays until the next bounce. */
function checkImage({ handEdits }: Scene, instance: Instance, workload: Json): void {
  const allowed = [imageOf(instance), handEdits.get(workload.metadata.uid)?.image];
  expect(allowed, `the image of ${instance.id}`).toContain(containerOf(workload).image);
}

function checkVariables(scene: Scene, tree: Tree, instance: Instance, workload: Json): void {
  const service = serviceOf(instance.id);
  const secret = instance.usesSecret ? tree.secretOf(service) : undefined;
  const found = {
    level: variableOf(workload, 'LEVEL')?.value,
    shared: variableOf(workload, 'SHARED')?.value,
    secret: variableOf(workload, 'DB') && plaintextOf(scene.now.get(tree.secretKeyOf(instance))),
    secretInPods: variableOf(workload, 'DB') && scene.secretsInUse.get(workload.metadata.uid),
  };
  const shared = tree.damage.get(service) === 'service.yaml gone' ? undefined : `${tree.sharedDefault}`;
  const wanted = { level: `${instance.level}`, shared, secret, secretInPods: secret };
  expect(found, `the variables of ${instance.id}`).toEqual(wanted);
}
