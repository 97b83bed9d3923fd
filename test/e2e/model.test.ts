// Random sequences of edits, faults and runs, checked against a model of the trees. Four kinds take turns: edits of
// two trees in one cluster, deploys of commits that may fail, changes whose writes must come in the right order, and
// canaries.
// A sequence that fails prints all that happened in it. To play it again: make soak SEED=2 ONLY=123
import { beforeAll, expect, it } from 'vitest';
import { installGatewayApi } from '../../tools/traffic/rig/gateway-api.js';
import { useCluster } from '../support/cluster.js';
import { canarySequence } from '../support/model/canaries/draws.js';
import { playCanaries } from '../support/model/canaries/sequence.js';
import { EXPECTED } from '../support/model/coverage.js';
import { deploySequence } from '../support/model/deploys/draws.js';
import { playDeploys } from '../support/model/deploys/sequence.js';
import { drawSequences, editSequence } from '../support/model/draws.js';
import { orderSequence } from '../support/model/order/draws.js';
import { playOrder } from '../support/model/order/sequence.js';
import { playSequence } from '../support/model/sequence.js';
import { Tally } from '../support/model/tally.js';

const FROM = Number(process.env.MODEL_FROM ?? 1);
const TO = Number(process.env.MODEL_TO ?? 7);
const SEED = Number(process.env.SEED ?? 1);
const cluster = useCluster({ controllers: false });
beforeAll(() => installGatewayApi(cluster, 80));

const KINDS = [
  { name: 'edits', sequence: editSequence, play: playSequence },
  { name: 'deploys', sequence: deploySequence, play: playDeploys },
  { name: 'order', sequence: orderSequence, play: playOrder },
  { name: 'canaries', sequence: canarySequence, play: playCanaries },
];

for (const [place, { name, sequence, play }] of KINDS.entries()) {
  const tally = new Tally();
  const sequences = drawSequences(sequence, SEED, Math.ceil(TO / KINDS.length))
    .map((drawn, index) => ({ drawn, number: index * KINDS.length + place + 1 }))
    .filter(({ number }) => number >= FROM && number <= TO);

  for (const { drawn, number } of sequences) {
    it(`sequence ${number} of seed ${SEED}, of ${name}, is safe, and converges`, { timeout: 300_000 }, () =>
      play(cluster, drawn, (what) => tally.count(what, number)),
    );
  }

  // A short run can't meet everything.
  if (sequences.length >= 100) {
    it(`has met each operation and each guard in at least one sequence of ${name} in 20`, () => {
      console.log(`${tally}`);
      expect(EXPECTED[name].filter((what) => tally.sequencesWith(what) < sequences.length / 20)).toEqual([]);
    });
  }
}
