import { RESOURCES } from '../../kube/resources.js';
import { freezeOn } from '../../reconcile/plan/freeze.js';
import { isRecordOf, ServiceRecord, serviceOfRecord } from '../../reconcile/revisions/record.js';
import { cellOf } from '../../status/clusters/status.js';
import { ATTENTION } from '../../status/fleet.js';
import { reportRevision } from '../../status/history/revisions.js';
import { byCodePoint, groupBy } from '../../values.js';
import type { ActivityPage, InstanceRow, InstancesPage, ServicesPage } from '../api.js';
import type { Picture } from '../board/board.js';
import { byAttention, countsOf } from '../board/board.js';
import { withCountdown } from '../board/rows.js';
import type { Asked } from './request.js';
import { badValue, clusterOf } from './request.js';

export function instances(asked: Asked): InstancesPage {
  const { pictures } = asked;
  const matching = matchingRows(asked);
  const [paged, rows] = asked.page(withAttention(matching, asked));
  const frozen = (row: InstanceRow): InstanceRow =>
    withFreeze(
      row,
      pictures.find((picture) => clusterOf(picture) === row.cluster),
    );
  return { ...paged, counts: countsOf(matching), instances: rows.map(frozen) };
}

export function withFreeze(row: InstanceRow, picture: Picture | undefined): InstanceRow {
  if (!picture) return row;
  return {
    ...withCountdown(row, picture.standing),
    freeze: freezeOn({ subject: 'instance', id: row.id }, picture.standing.pass.input.controls),
  };
}

/** A filter chooses the services. Their cells still count all of their instances. */
export function services(asked: Asked): ServicesPage {
  const [paged, names] = asked.page([
    ...new Set(withAttention(matchingRows(asked), asked).map(({ service }) => service)),
  ]);
  const shown = new Set(names);
  const rows = asked.pictures.flatMap(({ listed }) => listed.filter(({ row }) => shown.has(row.service)));
  const byService = groupBy(
    rows.map(({ row }) => row),
    ({ service }) => service,
  );
  return {
    ...paged,
    clusters: asked.boards.map(({ cluster }) => cluster),
    services: names.map((service) => {
      const byCluster = groupBy(byService.get(service) ?? [], ({ cluster }) => cluster);
      return {
        service,
        clusters: Object.fromEntries(Array.from(byCluster, ([cluster, own]) => [cluster, cellOf(own)])),
      };
    }),
  };
}

export function activity(asked: Asked): ActivityPage {
  const { search } = asked;
  const all = asked.pictures.flatMap((picture) => {
    const { snapshot, target, selection } = picture.standing.pass.input;
    return snapshot.all(RESOURCES.ConfigMap).flatMap((live) => {
      const service = serviceOfRecord(live);
      if (service === undefined || !search(service.toLowerCase())) return [];
      if (live.namespace !== target.stateNamespace || !isRecordOf(live, target) || !selection.mayInclude(service))
        return [];
      const { revisions } = ServiceRecord.of(service, live).history;
      return revisions.map((revision) => ({
        cluster: target.cluster,
        service,
        revision,
        time: Date.parse(revision.time),
      }));
    });
  });
  all.sort(
    (left, right) =>
      right.time - left.time ||
      byCodePoint(left.service, right.service) ||
      right.revision.revision - left.revision.revision,
  );
  const [paged, some] = asked.page(all);
  return {
    ...paged,
    revisions: some.map(({ cluster, service, revision }) => ({ cluster, ...reportRevision(service, revision) })),
  };
}

function matchingRows(asked: Asked): InstanceRow[] {
  const { pictures, search } = asked;
  const [namespace, service] = [asked.text('namespace'), asked.text('service')];
  const rows = pictures
    .flatMap(({ listed }) => listed.filter(({ text }) => search(text)))
    .map(({ row }) => row)
    .filter((row) => row.namespace === (namespace ?? row.namespace) && row.service === (service ?? row.service));
  return pictures.length > 1 ? rows.sort(byAttention) : rows;
}

function withAttention(rows: readonly InstanceRow[], asked: Asked): readonly InstanceRow[] {
  const levels = asked.list('attention');
  const stranger = levels.find((level) => !ATTENTION.some((known) => known === level));
  if (stranger !== undefined) throw badValue('attention', stranger, `some of ${ATTENTION.join(', ')}`);
  return levels.length > 0 ? rows.filter(({ attention }) => levels.includes(attention)) : rows;
}
