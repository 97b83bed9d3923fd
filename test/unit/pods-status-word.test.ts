import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { statusWord } from '../../src/kube/pod-status.js';
import { parsePod } from '../../src/kube/pods.js';
import type { Json } from '../support/api.js';
import { ROOT } from '../support/cli.js';

const cases: Json[] = JSON.parse(readFileSync(path.join(ROOT, 'test/cases/other/pods/status-words.json'), 'utf8'));

test('all 19 recorded pods are there', () => {
  expect(cases).toHaveLength(19);
});

test.each(cases)('$case is $kubectl, as kubectl says', ({ kubectl, pod }) => {
  const metadata = { ...pod.metadata, name: 'pod', namespace: 'default' };
  expect(statusWord(parsePod({ ...pod, metadata }))).toBe(kubectl);
});
