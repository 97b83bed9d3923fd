import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, it } from 'vitest';

const read = (file: string) => readFileSync(`dist/${file}`, 'utf8');

it("loads the page's server only on demand, and its view library only in the browser", () => {
  const scripts = readdirSync('dist', { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.js'));
  const having = (text: string) => scripts.filter((file) => read(file).includes(text));
  const [server = '', ...others] = having('content-security-policy');

  expect([basename(server), others]).toEqual([expect.stringMatching(/^ui-/), []]);
  expect(having(`${basename(server)}"`)).toEqual(having(`${basename(server)}")`));
  expect(having('dangerouslySetInnerHTML')).toEqual(['ui/app.js']);
});

it("ships the view library's licence", () => {
  expect(read('THIRD-PARTY-NOTICES.md')).toMatch(/^## preact\n\nThe MIT License/m);
});
