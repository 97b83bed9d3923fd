import { symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { actions, cli } from '../support/cli.js';
import { DISK } from '../support/deploy.js';
import { committed } from '../support/git.js';
import { TestTree } from '../support/tree.js';

type Fleet = Record<string, object>;

function diffOf(before: Fleet, after: Fleet, flags: string[] = [], env = {}) {
  const base = new TestTree().service('shop', before);
  return cli(['diff', ...new TestTree().service('shop', after).flags, '--base', base.soaDir, ...flags], { env });
}

const many = (size: number, keys: (index: number) => object): Fleet =>
  Object.fromEntries(Array.from({ length: size }, (_, index) => [`i${String(index).padStart(3, '0')}`, keys(index)]));

const BEFORE = {
  api: {},
  db: DISK,
  old: {},
  same: {},
  web: { env: { LOG_LEVEL: 'info', OLD: 'x' }, instances: 3 },
  worker: {},
  scaled: { max_instances: 4 },
  forced: {},
};
const AFTER = {
  api: { image: 'registry.example.com/app:2' },
  db: { persistent_volumes: [{ container_path: '/data', size: 2 }] },
  fresh: { expose: { port: 80 } },
  same: {},
  web: { env: { LOG_LEVEL: 'debug', TOKEN: 'SECRET(token)' }, instances: 3, mem: 512, healthcheck_mode: 'tcp' },
  worker: { instances: 5, bounce_margin_factor: 0.5 },
  scaled: { max_instances: 8 },
  forced: { force_bounce: 'now' },
};

describe('diff --base', () => {
  it('says what will happen to each instance, in words', async () => {
    const { status, stdout } = await diffOf(BEFORE, AFTER);
    expect(status).toBe(2);
    expect(stdout).toMatchInlineSnapshot(`
      "+ create  shop.fresh
          creates Deployment, PDB, Service
          image: registry.example.com/app:1
          replicas: 1
      ↑ new code  shop.api  restarts 1 pod
          image: registry.example.com/app:1 → registry.example.com/app:2
      ~ scale  shop.worker  no restart
          strategy.rollingUpdate.maxUnavailable: 5% → 50%
          replicas: 1 → 5
          PDB maxUnavailable: 1 → 50%
      ↻ config bounce  shop.forced  restarts 1 pod
          No field changed: the cause is a rotated secret or a forced bounce.
      ↻ config bounce  shop.web  restarts 3 pods
          env LOG_LEVEL: info → debug
          env TOKEN: added secret token
          env OLD: removed (was x)
          requests.memory: 4096Mi → 512Mi
          limits.memory: 4096Mi → 512Mi
          livenessProbe: added {"tcpSocket":{"port":8888},"initialDelaySeconds":60,"timeoutSeconds":10,"failureThreshold":30}
          readinessProbe: added {"tcpSocket":{"port":8888},"initialDelaySeconds":60,"timeoutSeconds":10,"failureThreshold":30}
      ~ update  shop.scaled  no restart
          HPA maxReplicas: 4 → 8
      - delete  shop.old
          deletes PDB, Deployment
      ! blocked (scale)  shop.db
          StatefulSet paastasvc-shop/shop-db cannot be changed in place (volumeClaimTemplates[pv--slash-data].storage: 1Gi → 2Gi). Undo that, or give --recreate-statefulsets, which keeps pods and claims.
          volume claim pv--slash-data requests.storage: 1Gi → 2Gi

      test: 1 create, 1 new code, 1 scale, 2 config bounce, 1 update, 1 delete, 1 unchanged, 1 blocked
      3 instances restart, 5 pods
      "
    `);
  });

  it('exits 0 for the same and 1 for a change', async () => {
    expect([(await diffOf(BEFORE, BEFORE)).status, (await diffOf({ web: {} }, { web: { mem: 1 } })).status]).toEqual([
      0, 1,
    ]);
  });

  it('shows a change that many share once', async () => {
    const fleet = (level) =>
      many(312, (index) => ({
        instances: 5,
        env: { LOG_LEVEL: level },
        mem: level === 'debug' && index === 7 ? 1 : 64,
      }));
    const { stdout } = await diffOf(fleet('info'), fleet('debug'));
    expect(stdout.match(/env LOG_LEVEL: info → debug/g)).toHaveLength(1);
    expect(stdout).toMatch(/shop\.i007.*\n.*limits\.memory|shop\.i007.*\n.*requests\.memory/);
    expect(stdout).toMatch(/312 instances restart, 1,560 pods\n$/);
  });

  it('has colour only where it is wanted', async () => {
    const coloured = async (env) => (await diffOf({ web: {} }, { web: { mem: 1 } }, [], env)).stdout.includes('\x1b[');
    expect([
      await coloured({}),
      await coloured({ FORCE_COLOR: '1' }),
      await coloured({ FORCE_COLOR: '1', NO_COLOR: '1' }),
    ]).toEqual([false, true, false]);
  });

  it('gives a unified patch with no hash in it', async () => {
    const { stdout } = await diffOf({ web: { env: { A: 'old' } } }, { web: { env: { A: 'new' } } }, ['-o', 'unified']);
    expect(stdout).toContain('--- a/paastasvc-shop/Deployment/shop-web\n+++ b/paastasvc-shop/Deployment/shop-web\n@@');
    expect(stdout.match(/^[-+] .*/gm).map((line) => line.replace(/ +/, ' '))).toEqual(['- value: old', '+ value: new']);
  });

  it('gives JSON', async () => {
    const { json } = await diffOf({ web: { env: { A: 'old' } } }, { web: { env: { A: 'new' } } }, ['-o', 'json']);
    expect(json).toMatchObject({
      ok: true,
      cluster: 'test',
      dryRun: true,
      restarts: { instances: 1, pods: 1 },
      summary: { 'config-bounce': 1 },
    });
    expect(json.instances).toEqual([
      {
        id: 'shop.web',
        action: 'config-bounce',
        object: { kind: 'Deployment', namespace: 'paastasvc-shop', name: 'shop-web' },
        restartsPods: true,
        pods: 1,
        changes: [{ kind: 'Deployment', field: 'env A', before: 'old', after: 'new' }],
        drift: [],
        writes: [{ verb: 'patch', kind: 'Deployment', namespace: 'paastasvc-shop', name: 'shop-web' }],
        problems: [],
      },
    ]);
  });

  it('gives Markdown that fits in a comment, with failures first', async () => {
    const after = { ...many(900, (index) => ({ env: { A: `${index}`.repeat(40) } })), zz: { mem: 'x' } };
    const { stdout } = await diffOf(
      many(900, () => ({})),
      after,
      ['-o', 'markdown'],
    );
    expect(Buffer.byteLength(stdout)).toBeLessThan(65_536);
    expect(stdout).toMatch(
      /^### .*\n\n\*\*failed\*\* `shop\.zz`[\s\S]*do not fit here[\s\S]*\*\*900 instances restart, 900 pods\*\*\n$/,
    );
  });

  it.each(['text', 'unified', 'json', 'markdown'])('shows hostile text as plain data in %s', async (format) => {
    const env = { ['__proto__']: '\x1b[2J\x9b1m', constructor: '```\n</details><img src=x>' };
    const { stdout } = await diffOf({ web: {} }, { web: { env } }, ['-o', format]);
    expect(stdout).toMatch(/proto/);
    expect(stdout.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
    if (format === 'markdown') expect(stdout).not.toMatch(/<\/details>|<img|```/);
  });
});

describe('diff --base-ref', () => {
  it('compares with a commit, system config and links included, and leaves the work tree alone', async () => {
    const tree = new TestTree('paasta')
      .service('shop', { web: {} })
      .service('blog', { web: {} })
      .write('../common.yaml', { mem: 64 });
    symlinkSync('../../common.yaml', tree.path('shop/service.yaml'));
    const git = committed(tree);
    tree.write('../common.yaml', { mem: 128 }).system({ pdb_max_unavailable: 1 });
    const status = git('status', '--porcelain');

    const { json } = await cli(['diff', ...tree.flags, '--base-ref', 'HEAD', '-o', 'json']);
    expect(actions(json)).toEqual({ 'shop.web': 'config-bounce', 'blog.web': 'related' });
    expect(git('status', '--porcelain')).toBe(status);
  });

  it('shows a cluster that the base lacks as new', async () => {
    const tree = new TestTree().write('README.md', 'soon');
    committed(tree);
    const { json } = await cli([
      'diff',
      ...tree.service('shop', { web: {} }).flags,
      '--base-ref',
      'HEAD',
      '-o',
      'json',
    ]);
    expect(actions(json)).toEqual({ 'shop.web': 'create' });
  });

  it.each(['no-such-branch', '--output=x'])('says that %s is no commit', async (ref) => {
    const tree = new TestTree().service('shop', { web: {} });
    committed(tree);
    expect(await cli(['diff', ...tree.flags, `--base-ref=${ref}`])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('git knows no commit'),
    });
  });
});
