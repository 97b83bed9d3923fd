// The tests, the demo and `make traffic` take their queries from the docs, so that what people copy has been run.
import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { type Fields, recordAt } from '../src/values.js';

export const OWN_METRICS = 'A canary, judged by its own metrics';
export const TRAEFIK_METRICS = "A canary, judged by Traefik's metrics";

/** The `checks` of `shop.web` under this heading of docs/recipes.md. */
export function checksInRecipe(heading: string): Fields {
  const page = readFileSync(new URL('../docs/recipes.md', import.meta.url), 'utf8');
  const recipe = page.split('\n## ').find((section) => section.startsWith(`${heading}\n`));
  const file = recipe?.match(/^# services\/shop\/kubernetes\.yaml\n(.*?)^```/ms)?.[1];
  if (file === undefined) throw new Error(`docs/recipes.md has no recipe "${heading}"`);
  return recordAt(load(file), 'web', 'checks');
}
