import type { ProfileName } from '../options.js';
import type { Dialect } from './problem.js';

/** Everything in which the two profiles differ. There is one renderer, and it asks this. */
export interface Profile {
  readonly name: ProfileName;
  readonly dialect: Dialect;
  /** `image`, `desired_state` and `expose` work, and objects carry the `app.kubernetes.io` labels. */
  readonly plainCluster: boolean;
  /** What only Yelp's clusters have is there unasked: the pool selector, `yelp.com` labels, hacheck, `ebs`… */
  readonly yelp: boolean;
  /** PaaSTA's silent defects are reproduced, since mending one would restart pods. */
  readonly defects: boolean;
}

export const PROFILES: Record<ProfileName, Profile> = {
  paasta: { name: 'paasta', dialect: 'python', plainCluster: false, yelp: true, defects: true },
  standalone: { name: 'standalone', dialect: 'as-typed', plainCluster: true, yelp: false, defects: false },
};
