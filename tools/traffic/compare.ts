// Plays the chosen edits through the chosen tools. `main.ts` starts it, in a network namespace.
import { count } from '../../src/values.js';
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
console.log(describeResults(choice, results));
process.exitCode = results.some(isFault) ? 1 : 0;
