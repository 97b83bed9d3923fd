import { expect } from 'vitest';
import {
  at,
  BOUNCE,
  DEPLOYS,
  dropJobs,
  JOB,
  OLD_JOB,
  PASSES,
  START_2,
  STARTS,
  WAITS,
} from '../support/before-deploy.js';
import { setAvailable } from '../support/plan.js';
import { claim, conf, EXPOSED, HOSTED, MIGRATED, MOUNTED, shop, signed, tagOf, version, web } from '../support/shop.js';
import { endJobs, hold, jobsIn, release, stories } from '../support/stories.js';

stories('before_deploy runs', {
  'before the first workload, with its namespace, account and config file, and nothing else': [
    {},
    {
      files: { ...at(1, { ...HOSTED, ...MOUNTED, service_account: 'shop' }), ...conf('a') },
      ...STARTS,
      writes: ['create Namespace/shop', 'create ServiceAccount/shop', 'apply ConfigMap/shop-web-#', JOB],
    },
    WAITS,
    { live: endJobs('Complete'), verdicts: { 'shop.web': 'create' } },
  ],
  'for each new image, and the last Job is cleared away': [
    at(1),
    { ...START_2, writes: [OLD_JOB, JOB] },
    WAITS,
    PASSES,
  ],
  'after the claims in manifests': [
    {},
    {
      files: { ...at(1, { mounts: { '/data': { claim: 'data' } } }), 'shop/manifests/a.yaml': claim('data') },
      writes: ['create Namespace/shop', 'apply PersistentVolumeClaim/data', JOB],
    },
  ],
  'after its secrets': [
    at(1),
    {
      files: at(2, { env: { PW: 'SECRET(pw)' } }),
      verdicts: { 'secret shop.pw@shop': 'invalid', 'shop.web': 'before-deploy', 'meanwhile shop.web': 'dependency' },
      writes: [],
    },
    {
      files: signed('pw', 'a'),
      writes: ['create Secret/shop-secret-shop-pw', 'create ConfigMap/shop-secret-shop-pw-signature', OLD_JOB, JOB],
    },
  ],
  'for a CronJob too': [
    at(1, { schedule: '@daily' }),
    { files: at(2, { schedule: '@daily' }), ...STARTS },
    { ...PASSES, writes: ['patch CronJob/shop-web'] },
  ],
  'while the bounce budget is full': [
    at(1),
    { ...START_2, options: { maxBouncing: 0 } },
    { ...PASSES, options: { maxBouncing: 0 } },
  ],
  'one version at a time': [
    at(1),
    START_2,
    { files: at(3), ...WAITS, reasons: { 'shop.web': /of an earlier version is still running/ } },
    { live: endJobs('Complete'), ...STARTS },
    PASSES,
  ],
  'for one instance at a time, if several have it': [
    { ...shop({ web: {}, worker: {} }) },
    { files: shop({ web: { ...MIGRATED, ...version(2) }, worker: { ...MIGRATED, ...version(2) } }), writes: [JOB] },
    { writes: [] },
    { live: endJobs('Complete'), leaves: (live) => expect(jobsIn(live)).toHaveLength(2) },
    {
      live: endJobs('Complete'),
      leaves: (live) => expect(live.items.filter(({ kind }) => kind === 'Deployment').map(tagOf)).toEqual(['2', '2']),
    },
  ],
  'with a changed command, once the pods change too': [
    at(1),
    { files: at(1, { before_deploy: 'other', env: { A: 'a' } }), ...STARTS },
  ],
  'in place of an earlier Job that never started': [
    at(1),
    START_2,
    { files: at(3), pods: { hasStarted: false }, ...STARTS, writes: [OLD_JOB, JOB] },
    { ...PASSES, leaves: (live) => expect(jobsIn(live)).toHaveLength(1) },
  ],
  'before a move that brings new code': [
    at(1),
    { files: at(2, { namespace: 'new' }), ...STARTS },
    { live: endJobs('Complete'), verdicts: { 'shop.web': 'create' } },
    { verdicts: { 'shop.web': 'delete' } },
  ],
  'before a downthenup move stops anything': [
    at(1),
    {
      files: at(2, { namespace: 'new', bounce_method: 'downthenup' }),
      writes: ['create Namespace/new', OLD_JOB, JOB],
    },
  ],
  'for an image that someone has already set by hand': [
    at(1),
    {
      live: (live) => Object.assign(live.find('Deployment', 'shop-web').spec.template.spec.containers[0], version(2)),
      ...START_2,
    },
  ],
  'for an instance that was stopped when its image changed, before its pods start': [
    at(1),
    { files: at(2, { desired_state: 'stop' }) },
    {
      files: at(2),
      leaves: (live) =>
        expect(live.find('Deployment', 'shop-web').spec.template.spec.containers[0]).toMatchObject(version(1)),
    },
    { live: endJobs('Complete'), verdicts: { 'shop.web': 'new-code' } },
  ],
});

stories('while before_deploy runs', {
  'scaling passes': [
    at(1),
    START_2,
    {
      files: at(2, { instances: 3 }),
      verdicts: { 'shop.web': 'before-deploy', 'meanwhile shop.web': 'scale' },
      leaves: (live) => expect(live.find('Deployment', 'shop-web').spec).toMatchObject({ replicas: 3 }),
    },
    PASSES,
  ],
  'a Service that needs the new pods waits': [
    at(1, EXPOSED),
    { files: at(2, { ports: { api: 9000 }, expose: { port: 80 } }), writes: [OLD_JOB, JOB] },
    { ...PASSES, writes: [BOUNCE] },
    { writes: [BOUNCE, 'patch Service/shop-web'] },
  ],
  'the old config file stays': [
    { ...at(1, MOUNTED), ...conf('a') },
    { files: { ...at(2, MOUNTED), ...conf('b') }, writes: ['apply ConfigMap/shop-web-#', OLD_JOB, JOB] },
    WAITS,
    PASSES,
  ],
  'its own config file stays, although the image is put back': [
    { ...at(1, MOUNTED), ...conf('a') },
    { files: { ...at(2, MOUNTED), ...conf('b') } },
    { files: { ...at(1, MOUNTED), ...conf('a') }, writes: [] },
  ],
  'a change of config does not start it again': [
    at(1),
    START_2,
    { files: at(2, { env: { A: 'a' } }), ...WAITS },
    PASSES,
  ],
  'the instance that it replaces stays': [
    shop({ old: {} }),
    { files: at(2), verdicts: { ...STARTS.verdicts, 'shop.old': 'successor' } },
    { live: endJobs('Complete'), verdicts: { 'shop.web': 'create', 'shop.old': 'successor' } },
    { verdicts: { 'shop.old': 'delete' } },
  ],
  'a hold keeps the new code out': [
    at(1),
    START_2,
    { live: hold('shop.web') },
    { live: endJobs('Complete'), verdicts: { 'shop.web': 'hold' }, writes: [] },
    { live: release('shop.web'), ...DEPLOYS },
  ],
  'a Job that has not started goes when the image is put back': [
    at(1),
    START_2,
    { files: at(1), pods: { hasStarted: false }, writes: [OLD_JOB] },
  ],
  'an instance that is removed takes its Job with it': [
    shop({ a: {}, b: {} }),
    { files: shop({ a: {}, b: {}, web: MIGRATED }) },
    { files: shop({ a: {}, b: {} }), live: endJobs('Failed'), writes: [OLD_JOB] },
  ],
});

stories('before_deploy does not run', {
  'for a change of config': [at(1), { files: at(1, { env: { A: 'a' } }), writes: [BOUNCE] }],
  'for a rotated secret': [
    { ...at(1, { env: { PW: 'SECRET(pw)' } }), ...signed('pw', 'a') },
    { files: signed('pw', 'b'), verdicts: { 'secret shop.pw@shop': 'related', 'shop.web': 'config-bounce' } },
  ],
  'for the code that runs when the key is added': [web(), { files: at(1), verdicts: {} }],
  'for the code that runs when the command changes': [
    at(1),
    { files: at(1, { before_deploy: 'other' }), verdicts: {} },
  ],
  'under a hold': [at(1), { files: at(2), live: hold('shop.web'), verdicts: { 'shop.web': 'hold' }, writes: [] }],
  'again, after its Job is deleted': [
    at(1),
    { live: dropJobs, verdicts: {} },
    { files: at(1, { env: { A: 'a' } }), writes: [BOUNCE] },
  ],
  'again, on the way back to an earlier image': [
    at(1),
    START_2,
    PASSES,
    { files: at(1), ...DEPLOYS },
    { files: at(2), ...DEPLOYS },
  ],
  'again, for a version that passed and was overtaken': [
    at(1),
    START_2,
    { files: at(3), live: endJobs('Complete'), ...STARTS },
    PASSES,
    { files: at(2), live: dropJobs, ...DEPLOYS },
  ],
  'again, for a workload that was deleted by hand': [
    at(1),
    { live: (live) => live.remove('Deployment', 'shop-web'), writes: ['create Deployment/shop-web'] },
  ],
  'again, after a StatefulSet is made again': [
    at(1, { kind: 'StatefulSet' }),
    { files: at(2, { kind: 'StatefulSet' }) },
    { live: endJobs('Complete') },
    {
      files: at(2, { kind: 'StatefulSet', workload: { spec: { podManagementPolicy: 'Parallel' } } }),
      options: { recreateStatefulSets: true },
    },
    {
      files: at(1, { kind: 'StatefulSet', workload: { spec: { podManagementPolicy: 'Parallel' } } }),
      ...DEPLOYS,
      writes: ['patch StatefulSet/shop-web'],
    },
  ],
  'again, after a move': [
    at(1),
    START_2,
    PASSES,
    { files: at(2, { namespace: 'new', name: 'store' }), live: dropJobs, verdicts: { 'shop.web': 'create' } },
    { verdicts: { 'shop.web': 'delete' } },
    { files: at(1, { namespace: 'new', name: 'store' }), writes: ['patch Deployment/store'] },
  ],
  'again, when a move is taken back with the image': [
    at(1),
    { files: at(2, { namespace: 'new' }) },
    { live: endJobs('Complete') },
    {
      live: (live) =>
        setAvailable(
          live.items.findLast(({ kind }) => kind === 'Deployment'),
          0,
        ),
    },
    { files: at(1), verdicts: { 'shop.web': 'delete' } },
    { files: at(2), writes: [BOUNCE] },
  ],
  'again, for a renamed instance that keeps its workload': [
    at(1),
    START_2,
    PASSES,
    {
      files: shop({
        site: {
          ...MIGRATED,
          ...version(2),
          name: 'shop-web',
          selector: { 'app.kubernetes.io/name': 'shop', 'app.kubernetes.io/instance': 'shop-web' },
        },
      }),
      leaves: (live) => expect(jobsIn(live).filter(({ status }) => !status)).toEqual([]),
    },
  ],
});
