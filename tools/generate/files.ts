import { edition2Reference } from './edition2-reference.js';
import { edition2Schemas } from './edition2-schemas.js';
import { fieldTable } from './fields.js';
import { instanceFileSchema, settingsSchema } from './json-schema.js';
import { manifestFiles } from './manifests.js';
import { edition1Reference, paastaReference } from './reference.js';

/** Indented JSON in which the innermost lists and mappings have one line each. */
function withShortLines(schema: object): string {
  const joined = (text: string): string => text.replace(/\n */g, ' ');
  return `${JSON.stringify(schema, null, 2)
    .replace(/\[\n[^[\]{}]*\]/g, joined)
    .replace(/\{\n[^{}]*\}/g, joined)}\n`;
}

/** The committed files that are made from the config schema, the table of kinds or Kubernetes' models, by path. */
export function generatedFiles(): Record<string, string> {
  return {
    'schema/instances.schema.json': `${JSON.stringify(instanceFileSchema(), null, 2)}\n`,
    'schema/settings.schema.json': `${JSON.stringify(settingsSchema(), null, 2)}\n`,
    ...Object.fromEntries(
      Object.entries(edition2Schemas()).map(([name, schema]) => [`schema/edition2/${name}`, withShortLines(schema)]),
    ),
    'docs/edition-2-reference.md': edition2Reference(),
    'docs/paasta/edition-1-reference.md': edition1Reference(),
    'docs/paasta/paasta-reference.md': paastaReference(),
    ...manifestFiles(),
    'src/config/fields/models.ts': fieldTable(),
  };
}
