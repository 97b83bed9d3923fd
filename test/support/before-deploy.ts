import { MIGRATED, version, web } from './shop.js';
import { endJobs, type Turn } from './stories.js';

// The turns that the stories of `before_deploy` share.

export const at = (tag: number, keys = {}) => web({ ...MIGRATED, ...version(tag), ...keys });
export const JOB = 'create Job/shop-web-before-#';
export const OLD_JOB = 'delete Job/shop-web-before-#';
export const BOUNCE = 'patch Deployment/shop-web';
export const STARTS = { verdicts: { 'shop.web': 'before-deploy', 'meanwhile shop.web': 'related' } };
export const WAITS = { verdicts: { 'shop.web': 'before-deploy' }, writes: [] };
export const DEPLOYS = { verdicts: { 'shop.web': 'new-code' }, writes: [BOUNCE] };
export const PASSES = { live: endJobs('Complete'), ...DEPLOYS };
export const FAILS = { live: endJobs('Failed'), verdicts: { 'shop.web': 'before-deploy-failed' }, writes: [] };
export const START_2: Turn = { files: at(2), ...STARTS };
export const dropJobs = (live) => {
  live.items = live.items.filter(({ kind }) => kind !== 'Job');
};
