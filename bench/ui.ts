// The page in a real browser. The clusters run no pods, so the figures leave out what those would cost the server.

import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser, Page } from 'playwright-core';
import { numberAt } from '../src/values.js';
import { launchChromium } from '../tools/chromium.js';
import { figure, median, repeat } from './results.js';
import type { Stand } from './stand.js';

const ROWS = 'table.instances tbody tr';
const RUNS = 7;
const PATIENCE_MS = 300_000;
const OPEN_SECONDS = 10;

/** Gives the link to a view. */
type Links = (path?: string) => string;

async function withUi<T>(stand: Stand, use: (linkTo: Links) => Promise<T>): Promise<T> {
  const started = performance.now();
  const child = stand.start(process.execPath, stand.aldenteArgs(['ui', '--no-open']), 'ignore', 'pipe');
  const ended = once(child, 'exit');
  try {
    if (!child.stdout) throw new Error('The server has no output');
    const [line] = await once(createInterface(child.stdout), 'line', { signal: AbortSignal.timeout(PATIENCE_MS) });
    const { origin, search } = new URL(String(line));
    const linkTo: Links = (path = '/') => `${origin}${path}${path.includes('?') ? search.replace('?', '&') : search}`;
    // While a large fleet is planned for the first time, a kept connection may time out.
    const total = async (): Promise<number | undefined> =>
      numberAt(await (await fetch(linkTo('/api/v1/instances')).catch(() => undefined))?.json(), 'total');
    while ((await total()) !== stand.fleet.size) {
      if (performance.now() - started > PATIENCE_MS) throw new Error('The server never had the whole fleet');
      await sleep(200);
    }
    figure(`Page, ${stand.name}: the server has read everything in`, (performance.now() - started) / 1000, ' s');
    return await use(linkTo);
  } finally {
    child.kill();
    await ended;
  }
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Playwright's own waits look less and less often, which would round the times up. */
function untilRow(page: Page, text = ''): Promise<unknown> {
  const [rows, wanted] = [ROWS, text].map((each) => JSON.stringify(each));
  return page.evaluate(`new Promise((resolve, reject) => {
    const look = () => document.querySelector(${rows})?.textContent.includes(${wanted}) && resolve();
    new MutationObserver(look).observe(document, { childList: true, characterData: true, subtree: true });
    setTimeout(() => reject(new Error('No first row has ' + ${wanted})), 60000);
    look();
  })`);
}

/** With an empty cache. */
async function firstRows(browser: Browser, link: string): Promise<{ ms: number; bytes: number }> {
  const page = await browser.newPage();
  const ms = await timed(async () => {
    await page.goto(link, { waitUntil: 'commit' });
    await untilRow(page);
  });
  const bytes = await page.evaluate(
    'performance.getEntries().reduce((sum, each) => sum + (each.transferSize ?? 0), 0)',
  );
  await page.close();
  return { ms, bytes: Number(bytes) };
}

async function searchAndChange(browser: Browser, stand: Stand, linkTo: Links): Promise<void> {
  const { fleet, cluster, name } = stand;
  const page = await browser.newPage();
  await page.goto(linkTo());
  await untilRow(page);
  const runs = await repeat(RUNS, async (run) => {
    const service = fleet.services.at(-1 - run) ?? '';
    const answer = await timed(async () => (await fetch(linkTo(`/api/v1/instances?q=${service}`))).json());
    const search = await timed(async () => {
      await page.fill('input[type=search]', `${service}.mailer`);
      await untilRow(page, service);
    });
    const saved = await timed(() => {
      fleet.release(service, 'second');
      return untilRow(page, 'second');
    });
    const args = ['delete', 'deployments', '--all-namespaces', '--field-selector', `metadata.name=${service}-mailer`];
    await stand.newRequests();
    const [shownAt] = await Promise.all([
      untilRow(page, 'not in the cluster').then(Date.now),
      once(stand.start(cluster.kubectl, args), 'exit'),
    ]);
    const deleted = (await stand.newRequests()).find(({ verb }) => verb === 'delete');
    return { answer, search, saved, deleted: shownAt - (deleted?.at ?? Number.NaN) };
  });
  await page.close();
  figure(`Page, ${name}: the API answers a search in`, median(runs.map(({ answer }) => answer)), ' ms');
  figure(`Page, ${name}: a search shows its row in`, median(runs.map(({ search }) => search)), ' ms');
  figure(`Page, ${name}: a saved file shows in`, median(runs.map(({ saved }) => saved)) / 1000, ' s');
  figure(`Page, ${name}: a deleted workload shows in`, median(runs.map(({ deleted }) => deleted)) / 1000, ' s');
}

async function tenPages(browser: Browser, stand: Stand, linkTo: Links): Promise<void> {
  const tabs = ['', '', '?tab=events', '?tab=logs', '?tab=diff', '?tab=history'];
  const ofServices = tabs.map((tab, index) => `/services/${stand.fleet.services[index]}${tab}`);
  const context = await browser.newContext();
  await stand.newRequests();
  for (const path of ['/', '/?attention=problem', '/services', '/activity', ...ofServices])
    await (await context.newPage()).goto(linkTo(path));
  // Each page reads its view again after a change.
  stand.fleet.configure(stand.fleet.services[0] ?? '', 'debug');
  await sleep(OPEN_SECONDS * 1000);
  const lists = (await stand.newRequests()).filter(({ verb }) => verb === 'list');
  await context.close();
  figure(`Page, ${stand.name}: list requests while ten pages open, and for ${OPEN_SECONDS} s after`, lists.length, '');
}

export async function page(small: Stand, large: Stand): Promise<void> {
  const browser = await launchChromium();
  const measure = async (ofSmall: Links, ofLarge: Links): Promise<void> => {
    await firstRows(browser, ofSmall());
    const turns = await repeat(RUNS, async () => ({
      few: await firstRows(browser, ofSmall()),
      many: await firstRows(browser, ofLarge()),
    }));
    figure(`Page, ${large.name}: the first rows show in`, median(turns.map(({ many }) => many.ms)) / 1000, ' s');
    figure(`The same, against ${small.name}`, median(turns.map(({ few, many }) => many.ms / few.ms)), ' times');
    figure(`Page, ${large.name}: transferred until then`, median(turns.map(({ many }) => many.bytes)) / 1000, ' kB');
    await searchAndChange(browser, large, ofLarge);
    await tenPages(browser, large, ofLarge);
  };
  await withUi(small, (ofSmall) => withUi(large, (ofLarge) => measure(ofSmall, ofLarge))).finally(() =>
    browser.close(),
  );
}
