import { quoted } from '../../../values.js';
import type { ServiceDetail } from '../../api.js';
import { type Address, type Query, servicePath, withQuery } from '../address.js';

export interface TabProps {
  readonly detail: ServiceDetail;
  readonly address: Address;
}

/** The path under /api/v1 of a part of the service, such as `events`. */
export function pathOf({ service, cluster }: ServiceDetail, part: string, query: Query = {}): string {
  return withQuery(`${servicePath(service)}/${part}`, { cluster, ...query });
}

/** A command for the service's cluster, quoted for a shell. */
export function commandIn({ cluster, eks }: ServiceDetail, command: string, ...args: readonly string[]): string {
  return ['aldente', command, '--cluster', cluster, ...(eks ? ['--eks'] : []), ...args].map(quoted).join(' ');
}
