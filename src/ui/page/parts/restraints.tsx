import type { VNode } from 'preact';
import type { Freeze } from '../../../results.js';
import type { Hold } from '../../api.js';
import { serviceLink } from '../address.js';
import { Notice } from './status.js';
import { Left } from './time.js';

function Terms({ by, reason, until }: Hold): VNode {
  return (
    <>
      : <bdi>{reason}</bdi>{' '}
      <span class="terms">
        {'by '}
        <bdi>{by}</bdi> · <Left until={until} />
      </span>
    </>
  );
}

export function FreezeNotice({ freeze, cluster }: { readonly freeze: Freeze; readonly cluster: string }): VNode {
  return (
    <Notice tone="frozen">
      <strong>{freeze.selector ?? `All of ${cluster}`} is frozen</strong>
      {freeze.selector !== undefined && ` in ${cluster}`}
      <Terms {...freeze} />
    </Notice>
  );
}

export function HoldNotice({
  hold,
  id,
  cluster,
}: {
  readonly hold: Hold;
  readonly id: string;
  readonly cluster: string;
}): VNode {
  const [service = id, instance] = id.split('.');
  return (
    <Notice tone="held">
      <strong>
        <a href={serviceLink(service, { cluster, instance })}>{id}</a> is held
      </strong>{' '}
      in {cluster}
      <Terms {...hold} />
    </Notice>
  );
}
