// Bundles the programs and the library into dist/. The package then has no dependencies to install or to load.

import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import packageJson from '../package.json' with { type: 'json' };
import { billOfMaterials, bundledPackages, notices } from './bundled.js';

const programs = Object.keys(packageJson.bin);

/** The cache of one build is of no use to another. */
function sourceDigest(): string {
  const sources = readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));
  const files = ['package.json', ...sources.sort().map((file) => `src/${file}`)];
  return hash('sha256', files.map((file) => readFileSync(file, 'utf8')).join('\0')).slice(0, 16);
}

if (existsSync('dist')) rmSync('dist', { recursive: true });
const { metafile } = await build({
  entryPoints: {
    index: 'src/index.ts',
    ...Object.fromEntries(programs.map((name) => [name, `src/cli/bin/${name}.ts`])),
  },
  outdir: 'dist',
  bundle: true,
  // A command loads only the chunks that it needs.
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  metafile: true,
  define: { BUILD_ID: JSON.stringify(sourceDigest()) },
  // For the dependencies that are CommonJS.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
});

for (const name of programs) {
  const file = `dist/${name}.js`;
  writeFileSync(file, `#!/usr/bin/env node\n${readFileSync(file, 'utf8')}`);
  chmodSync(file, 0o755);
}
const page = await build({
  entryPoints: [
    { in: 'src/ui/page/main.tsx', out: 'app' },
    { in: 'src/ui/page/styles/app.css', out: 'app' },
    { in: 'src/ui/page/index.html', out: 'index' },
    { in: 'src/ui/page/icon.svg', out: 'icon' },
  ],
  outdir: 'dist/ui',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  format: 'esm',
  target: ['chrome120', 'firefox121', 'safari17'],
  minify: true,
  legalComments: 'none',
  metafile: true,
});
const bundled = bundledPackages({ inputs: {}, outputs: { ...metafile.outputs, ...page.metafile.outputs } });
writeFileSync('dist/THIRD-PARTY-NOTICES.md', notices(bundled));
writeFileSync('dist/sbom.cdx.json', `${JSON.stringify(billOfMaterials(packageJson, bundled), null, 2)}\n`);
execFileSync('node_modules/.bin/tsc', ['--project', 'tsconfig.types.json'], { stdio: 'inherit' });
// The library's types reach no further than these.
for (const name of readdirSync('dist/types')) {
  if (!['index.d.ts', 'options.d.ts', 'results.d.ts', 'errors.d.ts'].includes(name))
    rmSync(`dist/types/${name}`, { recursive: true });
}
