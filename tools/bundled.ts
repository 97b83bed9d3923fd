// What the bundle has taken from other packages. Scanners can't see that in package.json, so we ship a list.
import { readdirSync, readFileSync } from 'node:fs';
import type { Metafile } from 'esbuild';
import * as z from 'zod';

const Manifest = z.object({ name: z.string(), version: z.string(), license: z.string().optional() });

export type BundledPackage = z.infer<typeof Manifest> & { readonly folder: string };

/** The packages that have code in the output, and not those that were only read and then shaken out. */
export function bundledPackages({ outputs }: Metafile): BundledPackage[] {
  const files = Object.values(outputs).flatMap(({ inputs }) =>
    Object.entries(inputs).flatMap(([file, { bytesInOutput }]) => (bytesInOutput > 0 ? file : [])),
  );
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  return [...folders]
    .sort()
    .map((folder) => ({ ...Manifest.parse(JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'))), folder }));
}

/** The licences of what is bundled ask to be shipped with it. */
export function notices(packages: readonly BundledPackage[]): string {
  const texts = packages.map(({ name, folder }) => {
    const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
    return `## ${name}\n\n${licence ? readFileSync(`${folder}/${licence}`, 'utf8') : ''}`;
  });
  return texts.join('\n');
}

/** A CycloneDX bill of materials. It has no timestamp, so one commit always builds the same file. */
export function billOfMaterials(own: z.infer<typeof Manifest>, packages: readonly BundledPackage[]): object {
  const componentOf = ({ name, version, license }: z.infer<typeof Manifest>, type: string) => {
    const purl = `pkg:npm/${name.replace('@', '%40')}@${version}`;
    return { type, 'bom-ref': purl, name, version, purl, licenses: license ? [{ expression: license }] : undefined };
  };
  const component = componentOf(own, 'application');
  const components = new Map(packages.map((each) => componentOf(each, 'library')).map((each) => [each.purl, each]));
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: { component },
    components: [...components.values()],
    dependencies: [{ ref: component.purl, dependsOn: [...components.keys()] }],
  };
}
