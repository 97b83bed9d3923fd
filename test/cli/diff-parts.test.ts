// What an offline diff prints about secrets and custom resources.
import { describe, expect, it } from 'vitest';
import { cli } from '../support/cli.js';
import { committed } from '../support/git.js';
import { withFlinks } from '../support/resources.js';
import { RECIPIENT, readJson, seal } from '../support/secrets.js';
import { TestTree } from '../support/tree.js';

async function committedShop() {
  const tree = new TestTree().service('shop', { web: { env: { DB: 'SECRET(db)' }, instances: 3 }, api: {} });
  await seal(withFlinks(tree, 'shop', { job: { slots: 1 }, old: {} }), 'shop', 'db', 'first-value');
  committed(tree);
  return { tree, diff: (...flags: string[]) => cli(['diff', ...tree.flags, '--base-ref', 'HEAD', ...flags]) };
}

describe('diff --base-ref', () => {
  it('shows the restarts that secrets set will cause, with or without --sync-secrets', async () => {
    const { tree, diff } = await committedShop();
    expect((await diff('--sync-secrets', '--sync-resources')).status).toBe(0);
    const set = ['secrets', 'set', ...tree.flags, '--recipient', RECIPIENT, 'shop', 'db'];
    expect((await cli(set, { input: 'second-value' })).status).toBe(0);

    for (const flags of [[], ['--sync-secrets']]) {
      const { status, stdout } = await diff(...flags);
      expect([status, stdout]).toEqual([1, expect.stringContaining('config bounce  shop.web  restarts 3 pods')]);
      expect(stdout.includes('shop.db@paastasvc-shop')).toBe(flags.length > 0);
    }
  });

  it('takes a change to a custom resource for a difference only with --sync-resources', async () => {
    const { tree, diff } = await committedShop();
    withFlinks(tree, 'shop', { job: { slots: 1 } });
    expect([(await diff()).status, (await diff('--sync-resources')).status]).toEqual([0, 1]);
  });

  async function shown(format: string) {
    const { tree, diff } = await committedShop();
    const signature = () => readJson(tree.path('shop/secrets/db.json')).environments.test.signature;
    const first = signature();
    await seal(withFlinks(tree, 'shop', { job: { slots: 2 } }), 'shop', 'db', 'second-value');
    const { status, stdout } = await diff('--sync-secrets', '--sync-resources', '-o', format);
    expect(status).toBe(1);
    return stdout.replaceAll(first, 'FIRST').replaceAll(signature(), 'SECOND');
  }

  it('shows all three parts as text', async () => {
    expect(await shown('text')).toMatchInlineSnapshot(`
      "~ rotate  2 secrets
          shop.db@paasta-flinks, shop.db@paastasvc-shop
          A new value. Instances whose config sha includes it restart.
          signature: FIRST → SECOND

      test secrets: 2 rotate

      ↻ config bounce  shop.job
          slots: 1 → 2
      - delete  shop.old
          deletes Flink

      test resources: 1 config bounce, 1 delete

      ↻ config bounce  shop.web  restarts 3 pods
          No field changed: the cause is a rotated secret or a forced bounce.

      test: 1 config bounce, 1 unchanged
      1 instance restarts, 3 pods
      "
    `);
  });

  it('shows all three parts as Markdown', async () => {
    expect(await shown('markdown')).toMatchInlineSnapshot(`
      "### aldente diff for \`test\`

      **delete resource** \`shop.old\`

      - \`deletes Flink\`

      **rotate secret** 2 secrets: \`shop.db@paasta-flinks\`, \`shop.db@paastasvc-shop\`

      - \`A new value. Instances whose config sha includes it restart.\`
      - \`signature: FIRST → SECOND\`

      **config bounce** \`shop.web\` (restarts 3 pods)

      - \`No field changed: the cause is a rotated secret or a forced bounce.\`

      **config bounce resource** \`shop.job\`

      - \`slots: 1 → 2\`

      Secrets: 2 rotate

      Resources: 1 config bounce, 1 delete

      1 config bounce, 1 unchanged

      **1 instance restarts, 3 pods**
      "
    `);
  });

  it('shows all three parts as a unified diff', async () => {
    expect(await shown('unified')).toMatchInlineSnapshot(`
      "# rotate secret: shop.db@paasta-flinks, shop.db@paastasvc-shop
      #     A new value. Instances whose config sha includes it restart.
      # config bounce: shop.web (restarts 3 pods)
      #     No field changed: the cause is a rotated secret or a forced bounce.
      # config bounce resource: shop.job
      # delete resource: shop.old
      --- a/paasta-flinks/ConfigMap/paasta-flinks-secret-shop-db-signature
      +++ b/paasta-flinks/ConfigMap/paasta-flinks-secret-shop-db-signature
      @@ -1,1 +1,1 @@
      -signature: FIRST
      +signature: SECOND
      --- a/paastasvc-shop/ConfigMap/paastasvc-shop-secret-shop-db-signature
      +++ b/paastasvc-shop/ConfigMap/paastasvc-shop-secret-shop-db-signature
      @@ -1,1 +1,1 @@
      -signature: FIRST
      +signature: SECOND
      --- a/paasta-flinks/Flink/shop-job
      +++ b/paasta-flinks/Flink/shop-job
      @@ -7,4 +7,4 @@
           yelp.com/paasta_instance: job
           yelp.com/paasta_service: shop
       spec:
      -  slots: 1
      +  slots: 2
      --- a/paasta-flinks/Flink/shop-old
      +++ /dev/null
      @@ -1,11 +0,0 @@
      -metadata:
      -  labels:
      -    paasta.yelp.com/cluster: test
      -    paasta.yelp.com/instance: old
      -    paasta.yelp.com/service: shop
      -    yelp.com/paasta_cluster: test
      -    yelp.com/paasta_instance: old
      -    yelp.com/paasta_service: shop
      -  name: shop-old
      -  namespace: paasta-flinks
      -spec: {}
      # Secrets: 2 rotate
      # Resources: 1 config bounce, 1 delete
      # 1 config bounce, 1 unchanged
      # 1 instance restarts, 3 pods
      "
    `);
  });
});
