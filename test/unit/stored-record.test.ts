import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ERRORS, Trials } from '../support/canary.js';
import { ROOT } from '../support/cli.js';
import { MINUTE } from '../support/simulation.js';

it('takes over a canary from a record of version 1, and goes back to what that has stored', async () => {
  const world = await Trials.with({ canary: ['10%', '50%'], ...ERRORS });
  const stored = readFileSync(`${ROOT}/test/cases/record-1.jsonl`, 'utf8').trim().split('\n');
  world.live.items.splice(0, Infinity, ...stored.map((line) => JSON.parse(line)));
  world.commit = 3;
  world.write(world.at(3)).wait(MINUTE);

  const report = await world.pass();
  expect([report.writes, report.of().warnings ?? [], world.canary()]).toEqual([[], [], '3 × 1']);

  for (let tick = 0; tick < 8; tick++) await world.after(5 * MINUTE);
  expect([world.tag(), world.outcomes()]).toEqual(['3', ['1 healthy', '2 rolled-back', '3 healthy', '4 healthy']]);

  await world.rollBack('shop', 1);
  await world.pass();
  expect(world.tag()).toBe('1');
});
