import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { ROOT } from '../support/cli.js';
import { docExamples } from '../support/doc-examples.js';
import { edition2Tree, findings, secretFile } from '../support/edition2-tree.js';

const MANUAL = readdirSync(`${ROOT}/docs`, { recursive: true, encoding: 'utf8' }).filter((name) =>
  name.endsWith('.md'),
);
const PAGES = ['README.md', 'CONTRIBUTING.md', ...MANUAL.map((name) => `docs/${name}`)];

/** Examples need these files, and don't show them. */
const EDITION_2 = {
  'other/kubernetes.yaml': 'web: {image: "example/other:1", namespace: shop}\n',
  'aldente.yaml': 'edition: 2\ntree: acme\nclusters: {staging: {}, prod: {}}\nprometheus: {url: "http://prometheus"}\n',
  'shop/app.env': 'A=1\n',
  'shop/nginx.conf': 'events {}\n',
  'shop/scripts/start.sh': '',
  'shop/secrets/db_password.json': secretFile('a', 'staging', 'prod'),
};
const EDITION_1 = { 'aldente.yaml': 'cluster: prod\n' };

/** The YAML that is no part of a tree is run by test/cli/ci-recipes, test/e2e/manifests and test/e2e/namespaced. */
const isTestedElsewhere = (page: string, block: string): boolean =>
  page === 'docs/ci.md' || (block.startsWith('# deploy/') && /install|access|secrets/.test(page));

const examples = PAGES.flatMap((page) => docExamples(page).map((example) => ({ page, ...example })));

describe('a YAML example', () => {
  it.each(examples)('is a tree with no warning, or is tested elsewhere: $page, $heading', async (example) => {
    const { page, heading, files, unnamed } = example;
    expect(unnamed.filter((block) => !isTestedElsewhere(page, block))).toEqual([]);
    if (Object.keys(files).length === 0) return;
    const around = heading === 'Edition 1 and PaaSTA' ? EDITION_1 : EDITION_2;
    expect(await findings(edition2Tree({ ...around, ...files }))).toEqual([]);
  });
});

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(file: string): string[] {
  return Array.from(readFileSync(file, 'utf8').matchAll(/^#+ (.+)$/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w\- ]/g, '')
      .replaceAll(' ', '-'),
  );
}

it.each(PAGES)('the links of %s lead somewhere', (page) => {
  const from = path.join(ROOT, page);
  const links = Array.from(readFileSync(from, 'utf8').matchAll(/\]\((?!https:)([^)]+)\)/g), ([, link]) => link);
  const broken = links.filter((link) => {
    const [file, anchor] = link.split('#');
    const target = file ? path.resolve(path.dirname(from), file) : from;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});
