import { expect, it } from 'vitest';
import { assertNoSlip, warningAbout } from '../../src/ops/rollback-slips.js';

const HEAD = { revision: 3, outcome: 'healthy' } as const;

it.each([
  ['shpo', undefined, undefined, 'Did you mean shop?'],
  ['shop', 3, HEAD, 'shop is at revision 3 already'],
])('refuses a rollback of %s to %s', (service, to, head, says) => {
  expect(() => assertNoSlip({ service, to }, head, ['blog', 'shop'])).toThrow(says);
});

it.each([
  ['an earlier revision', 'shop', 2, HEAD],
  ['a service that has a record and no folder', 'shops', undefined, HEAD],
  ['a service that has a folder and no record', 'shop', undefined, undefined],
])('sees no slip in %s', (_, service, to, head) => {
  expect(() => assertNoSlip({ service, to }, head, ['blog', 'shop'])).not.toThrow();
});

it.each([
  ['failed', expect.stringContaining('Revision 2 of shop failed')],
  ['rolled-back', expect.stringContaining('Revision 2 of shop was rolled back')],
  ['healthy', undefined],
  ['superseded', undefined],
] as const)('warns of going back to a revision by its outcome: %s', (outcome, warning) => {
  expect(warningAbout('shop', { revision: 2, outcome })).toEqual(warning);
});
