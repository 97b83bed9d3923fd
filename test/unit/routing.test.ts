import { describe, expect, it } from 'vitest';
import { nextRouting, podStateOf, routingOf, successorsOf } from '../../src/reconcile/plan/traffic/routing.js';
import type { Json } from '../support/api.js';

const APP = { app: 'web' };
const OWNER = 'Deployment/web';
const ofHash = (hash: string) => ({ ...APP, 'pod-template-hash': hash });

/** Each port is `NAME:NUMBER`, or a number alone. */
function face(ports: string, labels: object = APP): Json {
  const parse = (text: string) => ({
    name: text.includes(':') ? text.split(':')[0] : undefined,
    port: Number(text.split(':').at(-1)),
    protocol: 'TCP',
  });
  return { labels, ports: ports.split(' ').filter(Boolean).map(parse) };
}

function pod(hash: string, ports: string, { labels, ...more }: Json = {}): Json {
  const state = { name: hash, owner: OWNER, isReady: true, isGone: false };
  return { ...face(ports, { ...ofHash(hash), ...labels }), ...state, ...more };
}

function coming(ports: string, { labels, ...more }: Json = {}): Json {
  const template = face(ports, { ...APP, ...labels });
  return { owner: OWNER, template, selector: APP, isSettled: false, isInterrupted: false, ...more };
}

/** The Service's ports are 80, 81 and so on. */
function to(targets: Json, selector: object = APP): Json {
  const ports = [targets].flat().map((targetPort, index) => ({ name: `p${index}`, port: 80 + index, targetPort }));
  return routingOf({ spec: { selector, ports } });
}

const UNREADY = { isReady: false };
const SETTLED = { isSettled: true };
const TIER = { tier: 'a' };
const is = (state: string) => ({ state });
const bridged = (routing: Json) => ({ state: 'bridged', routing });
const kept = (routing: Json, replacing = [OWNER]) => ({ state: 'kept', routing, replacing });

type Row = [live: Json, wanted: Json, pods: Json[], workloads: Json[], next: Json];

// biome-ignore format: a table
const ROWS: Record<string, Row> = {
  'no pod is ready': [to(8080), to('http'), [pod('old', '8080', UNREADY)], [coming('http:8080')], is('harmless')],
  'the only ready pod is being deleted': [to(8080), to(9090), [pod('old', '8080', { isGone: true })], [coming('9090')], is('harmless')],
  'the config asks for a gap': [to(8080), to(9090), [pod('old', '8080')], [coming('9090', { isInterrupted: true })], is('harmless')],
  'the selector goes': [to(8080), to(8080, {}), [pod('old', '8080')], [coming('8080')], is('harmless')],

  'a name becomes its number': [to('http'), to(8080), [pod('old', 'http:8080')], [coming('8080')], is('fitting')],
  'the selector gets a label that the pods have': [to(8080), to(8080, TIER), [pod('old', '8080', { labels: TIER })], [coming('8080', { labels: TIER })], is('fitting')],
  'a port is added that the pods have': [to('http'), to(['http', 'admin']), [pod('old', 'http:1 admin:2')], [coming('http:1 admin:2')], is('fitting')],
  'a port goes': [to(['http', 'admin']), to('http'), [pod('old', 'http:1 admin:2')], [coming('http:1')], is('fitting')],

  'a number gets a name': [to(8080), to('http'), [pod('old', '8080')], [coming('http:8080')], bridged(to(8080))],
  'a number gets a name, and some new pods are ready': [to(8080), to('http'), [pod('old', '8080'), pod('new', 'http:8080')], [coming('http:8080')], bridged(to(8080))],
  'a number has got a name': [to(8080), to('http'), [pod('new', 'http:8080')], [coming('http:8080', SETTLED)], is('fitting')],
  'a name changes': [to('http'), to('web'), [pod('old', 'http:8080')], [coming('web:8080')], bridged(to(8080))],
  'a number changes under one name': [to(8080), to(9090), [pod('old', 'http:8080')], [coming('http:9090')], bridged(to('http'))],
  'one name changes, and another number': [to(['a', 2]), to(['b', 3]), [pod('old', 'a:1 x:2')], [coming('b:1 x:3')], bridged(to([1, 'x']))],
  'a port is added that only new pods have': [to('http'), to(['http', 'admin']), [pod('old', 'http:1')], [coming('http:1 admin:2')], bridged(to('http'))],
  'the selector gets a new label': [to(8080), to(8080, TIER), [pod('old', '8080')], [coming('8080', { labels: TIER })], bridged(to(8080))],
  'the value of a selected label changes': [to(8080, TIER), to(8080, { tier: 'b' }), [pod('old', '8080', { labels: TIER })], [coming('8080', { labels: { tier: 'b' } })], bridged(to(8080))],

  'an unnamed number changes': [to(8080), to(9090), [pod('old', '8080')], [coming('9090')], kept(to(8080, ofHash('old')))],
  'the name and the number change': [to('http'), to('web'), [pod('old', 'http:8080')], [coming('web:9090')], kept(to('http'))],
  'nothing fits both, and no new pod is ready': [to(8080, ofHash('old')), to(9090), [pod('old', '8080'), pod('new', '9090', UNREADY)], [coming('9090')], kept(to(8080, ofHash('old')))],
  'nothing fits both, and only some new pods are ready': [to('http'), to('web'), [pod('old', 'http:1'), pod('old', 'http:1'), pod('new', 'web:2'), pod('new', 'web:2', UNREADY)], [coming('web:2')], kept(to('http'))],
  'nothing fits both, and the new pods are ready': [to('http'), to('web'), [pod('old', 'http:1'), pod('new', 'web:2')], [coming('web:2')], is('ready')],
  'the new pods are ready, and old ones would get requests for their number': [to(8080, ofHash('old')), to(9090), [pod('old', '8080'), pod('new', '9090')], [coming('9090')], { state: 'narrowed', selector: ofHash('new') }],
  'the old pods have gone': [to(9090, ofHash('new')), to(9090), [pod('old', '8080', { isGone: true }), pod('new', '9090')], [coming('9090', SETTLED)], is('fitting')],
  'a revert finds unready pods of the abandoned port': [to(8080, ofHash('old')), to(8080), [pod('old', '8080'), pod('new', '9090', UNREADY)], [coming('8080')], is('fitting')],
  'a revert finds ready ones': [to(8080, ofHash('old')), to(8080), [pod('old', '8080'), pod('new', '9090')], [coming('8080')], { state: 'narrowed', selector: ofHash('old') }],
  'another workload takes over, and is not ready': [to(1), to(1, { app: 'green' }), [pod('old', '1')], [coming('1', { owner: 'Deployment/green', labels: { app: 'green' }, selector: { app: 'green' } })], kept(to(1), [])],
  'another workload takes over, and has rolled out': [to(1), to(1, { app: 'green' }), [pod('old', '1'), pod('new', '1', { owner: 'Deployment/green', labels: { app: 'green' } })], [coming('1', { owner: 'Deployment/green', labels: { app: 'green' }, ...SETTLED })], is('ready')],

  'a misspelt port': [to('http'), to('htpp'), [pod('old', 'http:1')], [coming('http:1', SETTLED)], is('unserved')],
  'a misspelt selector': [to(1), to(1, { app: 'wbe' }), [pod('old', '1')], [coming('1', SETTLED)], is('unserved')],
  "a selector for someone else's ready pods": [to(1), to(1, { app: 'x' }), [pod('old', '1'), pod('x', '1', { owner: 'Deployment/x', labels: { app: 'x' } })], [], is('ready')],
};

describe('nextRouting', () => {
  it.each(Object.entries(ROWS))('%s', (_, [live, wanted, pods, workloads, next]) => {
    expect(nextRouting(live, wanted, { pods, workloads, owners: [OWNER] })).toEqual(next);
  });
});

describe('successorsOf', () => {
  const routing = (ports: string) => routingOf({ spec: { ports: face(ports).ports } });
  it.each([
    ['by number first', 'a:1 b:2', 'b:1 a:2', ['1→1', '2→2']],
    ['then by name', 'a:1 b:2', 'b:4 a:3', ['1→3', '2→4']],
    ['then takes one that is new', 'a:1 b:2', 'b:2 c:3', ['1→3', '2→2']],
    ['gives none to a port that goes', 'a:1 b:2', 'b:2', ['2→2']],
    ['leaves out a port that is added', 'a:1', 'b:2 a:1', ['1→1']],
  ])('%s', (_, live, wanted, pairs) => {
    const found = [...successorsOf(routing(live), routing(wanted))].map(([old, next]) => `${old.port}→${next.port}`);
    expect(found.sort()).toEqual(pairs);
  });

  it('tells TCP from UDP on one number', () => {
    const [tcp, udp] = ['TCP', 'UDP'].map((protocol) => ({ port: 53, protocol }));
    const pairs = successorsOf(routingOf({ spec: { ports: [tcp, udp] } }), routingOf({ spec: { ports: [udp, tcp] } }));
    expect([...pairs].map((pair) => pair.map(({ protocol }) => protocol).join())).toEqual(['TCP,TCP', 'UDP,UDP']);
  });
});

it("a pod has its Deployment as its owner, and a native sidecar's ports but no other init container's", () => {
  const container = (containerPort: number, more = {}) => ({ name: 'a', ports: [{ containerPort }], ...more });
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'web-abc', uid: '1' }];
  const state = podStateOf({
    metadata: { name: 'web-abc-0', namespace: 'shop', uid: '2', labels: ofHash('abc'), ownerReferences },
    spec: { containers: [container(1)], initContainers: [container(2), container(3, { restartPolicy: 'Always' })] },
    status: { phase: 'Failed' },
  });
  expect(state).toMatchObject({ owner: OWNER, isReady: false, isGone: true, ports: [{ port: 1 }, { port: 3 }] });
});
