import type { ClusterColumn, ClustersStatusReport, ServiceCell } from '../../results.js';
import { aligned, errorLines } from './table.js';
import { colorsFor, printable } from './terminal.js';

const MARKS: Partial<Record<ServiceCell['health'], string>> = {
  problem: '✗ ',
  'rolling-out': '↻ ',
  held: '‖ ',
  pending: '… ',
};

export function clustersAsText({ clusters, services }: ClustersStatusReport): string[] {
  const colors = colorsFor(process.stdout);
  const rows = services.map(({ service, clusters: cells }) => [
    service,
    ...clusters.map(({ cluster, status }) => (status ? cellAsText(cells[cluster]) : '?')),
  ]);
  const [head = '', ...lines] = aligned([['SERVICE', ...clusters.map(({ cluster }) => cluster)], ...rows]);
  const problems = clusters.flatMap(({ cluster, status }) =>
    (status?.instances ?? [])
      .filter(({ attention }) => attention === 'problem')
      .map(({ service, instance, state, notes, health, next }) => {
        const [why] = (notes[0] ?? health?.cause ?? next?.reason ?? state).split('\n');
        return colors.red(printable(`✗ ${service}.${instance} in ${cluster}: ${why}`));
      }),
  );
  const columns = clusters.map((column) => ({ ...column, error: column.error ?? column.status?.error_message }));
  const notes = [...problems, ...columnNotes(columns)];
  return [colors.dim(head), ...lines, ...(notes.length > 0 ? ['', ...notes] : [])];
}

function cellAsText(cell: ServiceCell | undefined): string {
  if (!cell) return '-';
  const { health, versions, ready, wanted } = cell;
  const words = [
    versions.join(', '),
    health.replace('-', ' '),
    ready < wanted && versions.length > 0 && `${ready}/${wanted}`,
  ];
  return `${MARKS[health] ?? ''}${words.filter(Boolean).join(' ')}`;
}

/** Which clusters are really one, and which could not be read. */
export function columnNotes(columns: readonly ClusterColumn[]): string[] {
  const shared = columns.flatMap(({ cluster, context, sharesContextWith: others }) =>
    others ? printable(`${[cluster, ...others].sort().join(' and ')} have the same context, "${context}".`) : [],
  );
  const colors = colorsFor(process.stdout);
  return [
    ...new Set(shared),
    ...columns.flatMap(({ cluster, error }) => errorLines(error && `${cluster}: ${error}`, colors)),
  ];
}
