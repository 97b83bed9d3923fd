// The page in Chromium, served by `aldente ui` from a real control plane.
import { expect, it } from 'vitest';
import { checksInRecipe, OWN_METRICS } from '../../tools/recipes.js';
import { expectAccessible, expectText, useBrowser } from '../support/browser.js';
import { useShop, WAIT } from '../support/edition2-world.js';
import { committed } from '../support/git.js';
import { startLogServer } from '../support/log-server.js';
import { usePrometheus } from '../support/prometheus.js';
import { settings, tagOf } from '../support/shop.js';

const open = useBrowser();
const prometheus = usePrometheus();
const world = useShop();
const { cluster } = world;

const TOKEN = 'a-token-for-the-tests-of-the-page';
const MARKUP = '<img src=x onerror=alert(1)> & "so on"';
const PHONE = { viewport: { width: 360, height: 740 }, colorScheme: 'dark' } as const;
const service = (name: string, tag: string, keys = {}) => ({
  [`${name}/kubernetes.yaml`]: { web: { image: `${name}:${tag}`, ...keys } },
});

async function serve({ kubeconfig = cluster.kubeconfig, listen = '127.0.0.1:0' } = {}) {
  const started = world.start(['ui', '--no-open', '--listen', listen], {
    kubeconfig,
    env: { ALDENTE_UI_TOKEN: TOKEN },
  });
  await expect.poll(() => started.output.stdout).toContain('\n');
  const { origin, host } = new URL(started.output.stdout.trim());
  const link = (path = '/') => `${origin}${path}${path.includes('?') ? '&' : '?'}token=${TOKEN}`;
  return { ...started, origin, host, link };
}

it('shows the fleet with its problems first, follows it, and works by keyboard', async () => {
  world.runPods((pod) => (tagOf(pod) === 'bad' ? 'broken' : 'fine'));
  world.write({ ...service('blog', '1'), ...service('docs', '1'), ...service('shop', '1') });
  await world.deploy(WAIT);
  await world.cli(['hold', 'docs.web', '--for', '2h', '--reason', MARKUP]);
  await world.cli(['freeze', 'blog', '--for', '2h', '--reason', 'audit']);
  const page = await open((await serve()).link());
  const names = page.locator('tbody th');
  await expectText(names).toBe('docs.web | blog.web | shop.web');
  await expectText(page.locator('.restraints')).toContain('blog is frozen in test: audit');
  await expectText(page.locator('.restraints')).toContain(`docs.web is held in test: ${MARKUP}`);

  await page.keyboard.press('Tab');
  await expectText(page.locator(':focus')).toBe('Skip to the content');
  await page.getByRole('link', { name: 'shop.web' }).focus();
  world.write(service('shop', 'bad'));
  await world.deploy();
  await expectText(page.locator('tbody tr').first()).toMatch(/^Problem shop.web .* 1 → bad .*CrashLoopBackOff/);
  await expectText(page.locator(':focus')).toBe('shop.web');
  await expectAccessible(page);

  await page.keyboard.press('/');
  await page.keyboard.type('blo');
  await expectText(names).toBe('blog.web');
  await page.reload();
  await expectText(names).toBe('blog.web');
  await page.getByRole('link', { name: /Held$/ }).click();
  await page.getByRole('link', { name: 'Clear the search and the filters' }).click();
  await page.getByRole('link', { name: '1 Problem' }).click();
  await expectText(names).toBe('shop.web');

  await page.setViewportSize(PHONE.viewport);
  await page.emulateMedia({ colorScheme: 'dark' });
  await expectAccessible(page);
  await page.getByRole('link', { name: 'shop.web' }).click();
  await expectText(page.locator('tbody tr').first()).toMatch(/CrashLoopBackOff.*exited/);
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Services' }).click();
  await expectText(page.locator('tbody tr')).toMatch(/^shop Problem bad, 1 .* \| docs Held 1 .* \| blog Healthy 1 /);
  await expectAccessible(page);
});

it("shows a service's diff, canary, events, logs and history, with users' text as text", async () => {
  world.runPods((pod) => {
    prometheus.pods.count(pod, 200);
    return 'fine';
  });
  const keys = { canary: ['manual', '50%'], observe: '20s', checks: { errors: checksInRecipe(OWN_METRICS).errors } };
  world.write({
    ...settings({ clusters: { test: { prometheus: { url: await prometheus.url() } } } }),
    ...service('shop', '1', keys),
  });
  const git = committed(world.tree);
  await world.deploy(WAIT);
  const [pod] = (await cluster.get('/api/v1/namespaces/shop/pods')).items;
  const log = await (await startLogServer(cluster))(pod, 'listening');
  world.write(service('shop', '2', keys));
  git('commit', '-am', MARKUP);

  const page = await open((await serve()).link('/services/shop?tab=diff'));
  const tab = (name: string) => page.getByRole('link', { name, exact: true }).click();
  await expectText(page.locator('del, ins')).toBe('− shop:1 | + shop:2');
  await expectAccessible(page);

  await tab('Overview');
  const plot = page.getByRole('img', { name: /^errors, max 0.01: 0\b/ });
  await expect.poll(async () => (await world.deploy()) && plot.count(), { interval: 1000 }).toBe(1);
  await expectText(page.locator('.trial')).toMatch(/Canary step 1 of 2 .*waits for approval.* errors Passes/);
  await expectText(page.locator('.facts')).toContain('Version 1 → 2');
  await expectText(page.locator('[aria-current=step]')).toBe('Approval');
  await page.getByRole('button', { name: /Approve/ }).click();
  await expect
    .poll(() => page.evaluate('navigator.clipboard.readText()'))
    .toBe('aldente approve --cluster test shop.web');
  await expectAccessible(page);

  await page.getByRole('link', { name: pod.metadata.name }).click();
  await expectText(page.getByRole('log')).toContain('listening');
  log.write(MARKUP);
  await expectText(page.getByRole('log')).toContain(MARKUP);
  await page.getByRole('searchbox').fill('LISTEN');
  await expectText(page.getByRole('log').locator('bdi')).toBe('listening');
  await expectAccessible(page);

  await tab('Events');
  await expectText(page.locator('main li')).toContain('ScalingReplicaSet Deployment/shop-web');
  await expectAccessible(page);

  await tab('Activity');
  await expectText(page.locator('main li').first()).toContain(`Rolling out shop #2 ${MARKUP} web: 1 → 2`);
  await expectAccessible(page);
  await tab('shop #2');
  await expectText(page.locator('del, ins')).toBe('− shop:1 | + shop:2');
  await page.emulateMedia({ colorScheme: 'dark' });
  await expectAccessible(page);
  await tab('Revision 1');
  await expectText(page.locator('.command code')).toBe('aldente rollback --cluster test shop --to 1 --reason WHY');
  expect(await page.locator('main img').count()).toBe(0);

  await world.cli(['rollback', 'shop', '--to', '1', '--reason', 'slow']);
  await tab('Overview');
  await expect
    .poll(() => page.locator('.command code').first().textContent())
    .toBe('aldente release --cluster test shop');
});

it('keeps the token out of the address, asks for it, and marks what is stale while the server is away', async () => {
  world.write(service('shop', '1'));
  const server = await serve();
  const page = await open(`${server.origin}/?q=shop`, PHONE);
  await expectText(page.locator('h1')).toBe('A token is needed');
  await expectAccessible(page);
  await page.getByLabel('Token or link').fill('wrong → token');
  await page.keyboard.press('Enter');
  await expectText(page.locator('main')).toContain('was refused');
  await page.getByLabel('Token or link').fill(server.link());
  await page.keyboard.press('Enter');
  await expectText(page.locator('tbody th')).toBe('shop.web');

  await page.evaluate('localStorage.clear()');
  await page.goto(server.link('/services/none'));
  await expectText(page.locator('main')).toContain('There is no service "none"');
  expect(page.url()).toBe(`${server.origin}/services/none`);
  const other = await page.context().newPage();
  await page.close();
  await other.goto(server.origin);
  await expectText(other.locator('tbody th')).toBe('shop.web');

  server.child.kill();
  await server.done;
  await expectText(other.locator('main')).toMatch(/^The connection is lost.* stale.*shop.web/);
  await expectAccessible(other);
  world.write(service('blog', '1'));
  await serve({ listen: server.host });
  await expectText(other.locator('tbody th')).toBe('blog.web | shop.web');
  await expectText(other.locator('.liveness')).toBe('Live');
});

it('says that the tree is empty, or broken', async () => {
  const page = await open((await serve()).link());
  await expectText(page.locator('main')).toContain('The tree has no instances');
  await expectAccessible(page);
  world.write({ 'shop/kubernetes.yaml': 'web: [' });
  await expectText(page.locator('main')).toMatch(/not valid YAML.*1 Problem.*shop.*Bad config/);
  expect(await page.getByText('not valid YAML').isVisible()).toBe(true);
});

it('says which right is missing', async () => {
  world.write(service('shop', '1'));
  const kubeconfig = cluster.kubeconfigFor({ token: await cluster.serviceAccountToken('default', 'no-rights') });
  const page = await open((await serve({ kubeconfig })).link());
  await expectText(page.locator('main')).toMatch(/A right is missing in test.*list.*– Problems.*The cause is above/);
  await expectAccessible(page);
});
