import { load } from 'js-yaml';
import { expect, it } from 'vitest';
import { strategicMerge } from '../../src/format/edition2/strategic-merge.js';

it.each([
  ['merges mappings', 'a: {b: 1, c: 2}', 'a: {c: 3, d: 4}', 'a: {b: 1, c: 3, d: 4}'],
  ['removes for null', 'a: {b: 1, c: 2}', '{a: {b: null}, d: {e: null}}', '{a: {c: 2}, d: {}}'],
  ['replaces a plain list', 'args: [a, b]', 'args: [c]', 'args: [c]'],
  [
    'replaces a list that has no merge key',
    'tolerations: [{key: a}]',
    'tolerations: [{key: b}]',
    'tolerations: [{key: b}]',
  ],
  [
    'merges items in place, and adds new ones last',
    'containers: [{name: a}, {name: b}]',
    'containers: [{name: c}, {name: a, tty: true}]',
    'containers: [{name: a, tty: true}, {name: b}, {name: c}]',
  ],
  [
    'merges mounts by path',
    'volumeMounts: [{name: a, mountPath: /a}]',
    'volumeMounts: [{mountPath: /a, readOnly: true}]',
    'volumeMounts: [{name: a, mountPath: /a, readOnly: true}]',
  ],
  [
    "merges a Service's ports by number",
    'ports: [{port: 80, targetPort: http}, {port: 90}]',
    'ports: [{port: 80, appProtocol: h2c}, {port: 70}]',
    'ports: [{port: 80, targetPort: http, appProtocol: h2c}, {port: 90}, {port: 70}]',
  ],
  [
    "deletes a Service's port",
    'ports: [{port: 80}, {port: 90}]',
    'ports: [{port: 80, $patch: delete}]',
    'ports: [{port: 90}]',
  ],
  [
    "replaces a Service's ports if told to",
    'ports: [{port: 80}]',
    'ports: [{$patch: replace}, {port: 90}]',
    'ports: [{port: 90}]',
  ],
  [
    "finds a Service's UDP port by its number",
    'ports: [{port: 53, protocol: UDP}]',
    'ports: [{port: 53, name: a}]',
    'ports: [{port: 53, protocol: UDP, name: a}]',
  ],
  [
    "tells a Service's ports of one number apart",
    'ports: [{port: 53}, {port: 53, protocol: UDP}]',
    'ports: [{port: 53, protocol: UDP, nodePort: 30053}]',
    'ports: [{port: 53}, {port: 53, protocol: UDP, nodePort: 30053}]',
  ],
  [
    "adds a Service's port for a second protocol",
    'ports: [{port: 53, name: a}]',
    'ports: [{port: 53, name: b, protocol: UDP}]',
    'ports: [{port: 53, name: a}, {port: 53, name: b, protocol: UDP}]',
  ],
  [
    'tells ports apart by protocol',
    'ports: [{containerPort: 53}]',
    'ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, name: a}]',
    'ports: [{containerPort: 53, name: a}, {containerPort: 53, protocol: UDP}]',
  ],
  [
    'deletes an item',
    'env: [{name: A}, {name: B}]',
    'env: [{name: A, $patch: delete}, {name: C, $patch: delete}]',
    'env: [{name: B}]',
  ],
  ['replaces a list on request', 'env: [{name: A}]', 'env: [{name: B}, {$patch: replace}]', 'env: [{name: B}]'],
  ['replaces a mapping on request', 'a: {b: 1}', 'a: {$patch: replace, c: 2}', 'a: {c: 2}'],
  ['deletes a mapping on request', '{a: {b: 1}, c: 2}', 'a: {$patch: delete}', 'c: 2'],
  [
    "replaces a variable's value",
    'env: [{name: A, value: a}]',
    'env: [{name: A, valueFrom: {fieldRef: {}}}]',
    'env: [{name: A, valueFrom: {fieldRef: {}}}]',
  ],
  [
    "replaces a variable's source",
    'valueFrom: {fieldRef: {}}',
    'valueFrom: {secretKeyRef: {}}',
    'valueFrom: {secretKeyRef: {}}',
  ],
  [
    "replaces a probe's action",
    'livenessProbe: {exec: {}, periodSeconds: 1}',
    'livenessProbe: {grpc: {}}',
    'livenessProbe: {periodSeconds: 1, grpc: {}}',
  ],
  [
    "replaces a volume's source",
    'volumes: [{name: a, emptyDir: {}}]',
    'volumes: [{name: a, nfs: {}}]',
    'volumes: [{name: a, nfs: {}}]',
  ],
  [
    'drops rollingUpdate for Recreate',
    'strategy: {rollingUpdate: {}}',
    'strategy: {type: Recreate}',
    'strategy: {type: Recreate}',
  ],
  [
    'takes no label for a field',
    'labels: {exec: a, value: b}',
    'labels: {grpc: c, valueFrom: d}',
    'labels: {exec: a, value: b, grpc: c, valueFrom: d}',
  ],
])('%s', (_, base, patch, expected) => {
  const untouched = load(base);
  expect(strategicMerge(untouched, load(patch))).toEqual(load(expected));
  expect(untouched).toEqual(load(base));
});
