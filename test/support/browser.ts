import axe from 'axe-core';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../../tools/chromium.js';

/** One browser for the file. Gives the function that opens a page with empty storage, for one test. */
export function useBrowser() {
  let launching: Promise<Browser>;
  beforeAll(() => {
    launching = launchChromium();
  });
  afterAll(async () => (await launching).close());

  return async (link: string, options: BrowserContextOptions = {}): Promise<Page> => {
    const context = await (await launching).newContext({
      permissions: ['clipboard-read', 'clipboard-write'],
      ...options,
    });
    context.setDefaultTimeout(60_000);
    const faults: string[] = [];
    context.on('weberror', (error) => faults.push(String(error.error())));
    context.on('console', (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
    context.on(
      'request',
      (request) => new URL(request.url()).origin !== new URL(link).origin && faults.push(request.url()),
    );
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(link);
    return page;
  };
}

/** Polls the text of all that the locator finds, on one line. */
export function expectText(locator: Locator) {
  return expect.poll(async () => (await locator.allInnerTexts()).join(' | ').replace(/\s+/g, ' '));
}

/** axe-core finds no serious fault, and nothing sticks out of the window. */
export async function expectAccessible(page: Page): Promise<void> {
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  const { violations, passes } = await page.evaluate<axe.AxeResults>('axe.run({ resultTypes: ["violations"] })');
  expect(passes.map(({ id }) => id)).toContain('color-contrast');
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
  expect(await page.evaluate('document.documentElement.scrollWidth - innerWidth')).toBeLessThanOrEqual(0);
}
