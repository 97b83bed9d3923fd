// Plays the chosen edits through the chosen tools, and then the canaries. `main.ts` starts it, in a network namespace.
import { count } from '../../src/values.js';
import { playCanaries } from './canary/play.js';
import { type CanaryResult, describeCanaries, describeCanaryFault, faultsOf } from './canary/result.js';
import { Case } from './cases.js';
import { chosen } from './choice.js';
import { describeFault, describeResults, isFault } from './report.js';
import { playRound, type Result } from './round.js';

const choice = chosen(process.env);
const results: Result[] = [];
for (const tool of choice.tools) {
  for (const pods of choice.pods) {
    // One kind of route at a time, or Traefik falls seconds behind on two cores.
    for (const route of choice.routes) {
      console.error(`Playing ${count(choice.edits.length, 'edit')} through ${tool}, by ${route}, with ${pods} pods`);
      const round = await playRound(
        tool,
        pods,
        choice.edits.map((edit) => new Case(edit, route)),
      );
      for (const fault of round.filter(isFault)) console.log(`${describeFault(fault)}\n`);
      results.push(...round);
    }
  }
}
if (results.length > 0) console.log(`${describeResults(choice, results)}\n`);

const canaries: CanaryResult[] = [];
for (const route of choice.hasCanaries ? choice.routes : []) {
  console.error(`Playing a bad canary and a good one, by ${route}`);
  canaries.push(...(await playCanaries(route)));
}
const faulty = canaries.filter((result) => faultsOf(result).length > 0);
for (const result of faulty) console.log(`${describeCanaryFault(result)}\n`);
if (canaries.length > 0) console.log(describeCanaries(canaries));
process.exitCode = results.some(isFault) || faulty.length > 0 ? 1 : 0;
