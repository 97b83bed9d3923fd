// Preloaded into a measured program: as it exits, writes its peak resident KiB to the file that $PEAK_FILE names.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

const STATUS = '/proc/self/status';

process.on('exit', () => {
  // On Linux, maxRSS starts from the parent's size, and the benchmark is often larger than what it measures.
  const ownPeak = existsSync(STATUS) ? /VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, 'utf8'))?.[1] : undefined;
  writeFileSync(process.env.PEAK_FILE ?? '', ownPeak ?? String(process.resourceUsage().maxRSS));
});
