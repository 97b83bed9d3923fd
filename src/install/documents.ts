import { dump } from 'js-yaml';
import type { KubeObject } from '../format/bundle.js';

/** An object to print, and the comment above it. */
export interface Document {
  readonly object: KubeObject & Readonly<Record<string, unknown>>;
  readonly comment?: string | undefined;
}

export function documentsAsYaml(documents: readonly Document[]): string {
  const texts = documents.map(({ object, comment }) => {
    // A role's lists read best on one line each.
    const flowLevel = 'rules' in object ? 3 : -1;
    const yaml = dump(JSON.parse(JSON.stringify(object)), { flowLevel, lineWidth: -1, quoteStyle: 'double' });
    return `---\n${comment ? `# ${comment}\n` : ''}${yaml}`;
  });
  return texts.join('');
}
