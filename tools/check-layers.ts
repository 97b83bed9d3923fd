// Fails if an import points the wrong way, or goes round in a circle. `make lint` runs it, and docs/architecture.md describes the
// layers.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';

/** A folder of `src` may import only from itself and from the folders before it. */
const LAYERS = [
  'config',
  'hash',
  'secrets',
  'format',
  'kube',
  'diff',
  'wrappers',
  'reconcile',
  'offline',
  'import',
  'install',
  'metrics',
  'daemon',
  'status',
  'ops',
  'ui',
  'cli',
];

/** The planner and what it is built on know nothing of PaaSTA's dialect, or of a renderer. */
const PLANNER = /^(diff|wrappers|reconcile\/(plan|admit|apply|rollout|revisions|engine))\//;
const DIALECTS = /^(hash|config\/(paasta|edition2)|format\/(frozen|edition2))\//;

function complaintAbout(file: string, imported: string): string | undefined {
  if (PLANNER.test(file) && DIALECTS.test(imported)) return 'the planner and the wrappers see only bundles';
  if (!file.includes('/') || !imported.includes('/') || imported.startsWith('..')) return undefined;
  const [from = '', to = ''] = [file, imported].map((name) => name.split('/')[0]);
  if (!LAYERS.includes(from)) return `${from} is not one of the layers in tools/check-layers.ts`;
  return LAYERS.indexOf(to) > LAYERS.indexOf(from) ? `${from} comes before ${to}` : undefined;
}

/** They ask a `Convention` instead. */
const DIALECT_TEST = /\bedition\s*[!=]==|\.edition\b|isEdition|\bprofile(\.| [!=]==)|\.profile\b/;

function complain(message: string): void {
  console.error(message);
  process.exitCode = 1;
}

const imports = new Map<string, string[]>();
const files = readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((file) => /\.tsx?$/.test(file));
const sourceOf = (imported: string): string => {
  const source = imported.replace(/\.js$/, '.ts');
  return files.includes(`${source}x`) ? `${source}x` : source;
};
for (const file of files) {
  const text = readFileSync(path.join('src', file), 'utf8');
  const specifiers = Array.from(text.matchAll(/(?:from |import\(?\s?)'(\.[^']+)'/g), ([, specifier = '']) => specifier);
  imports.set(
    file,
    specifiers.map((specifier) => sourceOf(path.join(path.dirname(file), specifier))),
  );
  for (const imported of imports.get(file) ?? []) {
    const complaint = complaintAbout(file, imported);
    if (complaint) complain(`src/${file} may not import src/${imported}: ${complaint}.`);
  }
  const code = text.replace(/\/\*.*?\*\/|\/\/[^\n]*|^import [^;]*;/gms, '');
  if (PLANNER.test(file) && DIALECT_TEST.test(code))
    complain(`src/${file} tests an edition or a profile. Ask a Convention.`);
}

/** Imports of types count too: they tie files together for a reader, if not for Node. */
const visited = new Set<string>();
function findCircles(file: string, way: readonly string[]): void {
  if (way.includes(file)) complain(`A circle of imports: ${[...way.slice(way.indexOf(file)), file].join(' → ')}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const imported of imports.get(file) ?? []) findCircles(imported, [...way, file]);
}
for (const file of files) findCircles(file, []);
