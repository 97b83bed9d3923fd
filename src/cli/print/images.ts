import { describeCluster } from '../../offline/clusters.js';
import type { ImageChange, ImageReport } from '../../results.js';
import { count, groupBy } from '../../values.js';
import { printable } from './terminal.js';

export function imagesAsText({ instances, files, dryRun }: ImageReport): string[] {
  const describeValue = ({ file, line, before, after }: ImageChange): string =>
    `${file}:${line}: ${before === after ? `${after} already` : `${before} → ${after}`}`;
  const lines = [...groupBy(instances, describeValue)].flatMap(([value, users]) => [
    value,
    ...Array.from(
      groupBy(users, describeCluster),
      ([cluster, some]) => `    ${cluster}: ${[...new Set(some.map(({ id }) => id))].join(', ')}`,
    ),
  ]);
  const written = `${dryRun ? 'Would write' : 'Wrote'} ${count(files.length, 'file')}.`;
  return [...lines, files.length > 0 ? written : 'Nothing to write.'].map(printable);
}
