// Preloaded into a measured program. As that exits, it writes its peak KiB and CPU seconds to $PEAK_FILE.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

const STATUS = '/proc/self/status';

process.on('exit', () => {
  // On Linux, maxRSS starts from the parent's size, and the benchmark is often larger than what it measures.
  const ownPeak = existsSync(STATUS) ? /VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, 'utf8'))?.[1] : undefined;
  const { user, system } = process.cpuUsage();
  writeFileSync(process.env.PEAK_FILE ?? '', `${ownPeak ?? process.resourceUsage().maxRSS} ${(user + system) / 1e6}`);
});
