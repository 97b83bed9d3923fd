// Runs idle passes over a very large fleet, one shard after another. Usage: tsx bench/shards.ts INSTANCES

import { post } from './passes.js';
import { printHeading, row } from './results.js';
import { Stand } from './stand.js';

const SHARDS = 10;
const SERVICES_AT_A_TIME = 1000;

await Stand.with(Number(process.argv[2] ?? 100_000), async (stand) => {
  const { services } = stand.fleet;
  for (let start = 0; start < services.length; start += SERVICES_AT_A_TIME) {
    await post(stand, services.slice(start, start + SERVICES_AT_A_TIME));
    console.error(`Created ${Math.min(start + SERVICES_AT_A_TIME, services.length)} of ${services.length} services`);
  }
  printHeading();
  for (let index = 0; index < SHARDS; index++) {
    const shard = `${index}/${SHARDS}`;
    row(`\`--shard ${shard}\` of ${stand.name}`, [await stand.aldente('reconcile', '--no-cache', '--shard', shard)]);
  }
});
