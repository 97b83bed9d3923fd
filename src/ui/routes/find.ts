import { serviceOf } from '../../config/selector.js';
import type { KubeClient } from '../../kube/client.js';
import type { Picture } from '../board/board.js';
import type { Prepared } from '../board/service.js';
import { prepare } from '../board/service.js';
import type { Asked } from './request.js';
import { HttpError, notRead } from './request.js';

/** One service in one cluster. */
export interface Found extends Prepared {
  readonly service: string;
  readonly picture: Picture;
  readonly client: KubeClient;
}

export function findIn(picture: Picture, service: string): Found | undefined {
  const planned = picture.standing.services.get(service);
  return planned && { ...prepare(picture.standing, planned), service, picture, client: picture.clientFor(service) };
}

export function findService(asked: Asked, service: string): Found {
  const picture = asked.pictures.find(({ standing }) => standing.services.has(service));
  const found = picture && findIn(picture, service);
  if (!found) {
    const loading = asked.boards.find(({ condition }) => condition.state === 'loading');
    if (loading) throw notRead(loading);
    const clusters = asked.boards.map(({ cluster }) => cluster).join(' or ');
    const owner = serviceOf(service);
    const isId = owner !== service && asked.clustersWith(owner).length > 0;
    throw new HttpError(
      404,
      `There is no service ${JSON.stringify(service)} in cluster ${clusters}`,
      isId ? `An instance is shown with its service, which is ${owner}.` : 'The fleet lists those that there are.',
    );
  }
  if (found.hidden > 0 && found.selected.instances.length === 0)
    throw new HttpError(
      403,
      `You may not read the namespace of ${service}`,
      'Ask for "list" and "watch" on its workloads.',
    );
  return found;
}
