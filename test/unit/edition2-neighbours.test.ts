import { expect, it } from 'vitest';
import { findings, rendered, webTree } from '../support/edition2-tree.js';

it('puts the annotations of before_deploy on its pod alone, and keeps the name of the Job', async () => {
  const own = 'annotations: {inject: enabled, team: shop}';
  const plain = await rendered(webTree(`${own}, before_deploy: migrate`));
  const { Job, sha } = await rendered(webTree(`${own}, before_deploy: {cmd: migrate, annotations: {inject: "no"}}`));
  expect(Job.spec.template.metadata.annotations).toEqual({ inject: 'no', team: 'shop' });
  expect([Job.metadata.name, sha]).toEqual([plain.Job.metadata.name, plain.sha]);
});

it("targets a native sidecar's port by number, and the others by name", async () => {
  const proxy = '{ports: {proxy: 15001}, container: {restartPolicy: Always}}';
  const { Service } = await rendered(webTree(`ports: {http: 8080}, init: {proxy: ${proxy}}, expose: true`));
  expect(Service.spec.ports).toEqual([
    { name: 'http', port: 8080, targetPort: 'http' },
    { name: 'proxy', port: 15001, targetPort: 15001 },
  ]);
});

const TARGET = 'scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop-web}';
const keda = (metadata: string) =>
  `{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: a, ${metadata}}, spec: {${TARGET}}}`;
const hpa = (min: number) =>
  `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {${TARGET}, minReplicas: ${min}, maxReplicas: 3}}`;
const PAUSE = 'would start shop-web again. Give it the annotation autoscaling.keda.sh/paused-replicas: "0"';

it.each([
  [keda(''), [PAUSE]],
  [keda('annotations: {autoscaling.keda.sh/paused-replicas: "2", autoscaling.keda.sh/paused: "true"}'), [PAUSE]],
  [keda('annotations: {autoscaling.keda.sh/paused-replicas: "0"}'), []],
  [keda('annotations: {autoscaling.keda.sh/paused: "true"}'), []],
  [keda('namespace: other'), []],
  [hpa(1), []],
  [hpa(0), ['Set its minReplicas to 1']],
])('a stop beside %s is refused with %j', async (scaler, messages) => {
  const found = await findings(webTree('desired_state: stop', { 'shop/manifests/scaler.yaml': scaler }));
  expect(found.filter((each) => each.startsWith('error shop/kubernetes.yaml:2 '))).toEqual(
    messages.map((message) => expect.stringContaining(message)),
  );
});
