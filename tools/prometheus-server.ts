import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onExit } from 'signal-exit';
import * as z from 'zod';
import { jsonOf, listAt } from '../src/values.js';
import { freePorts } from './cluster/local.js';
import { Processes } from './cluster/processes.js';
import { findPrometheus } from './prometheus.js';

const PATIENCE_MS = 120_000;

const LoggedQuery = z.object({ ts: z.string(), params: z.object({ query: z.string() }) });

export interface Prometheus {
  readonly url: string;
  /** When it first answered this query, by its own log. */
  timeOf(query: string): number | undefined;
  stop(): Promise<void>;
}

/** A real Prometheus on loopback. Resolves once it has scraped each `host:port`, which takes it five seconds. */
export async function startPrometheus(targets: readonly string[], interval: string): Promise<Prometheus> {
  const program = await findPrometheus();
  const dir = mkdtempSync(path.join(tmpdir(), 'aldente-prometheus-'));
  const [config, queryLog] = [path.join(dir, 'config.json'), path.join(dir, 'queries.log')];
  const global = { scrape_interval: interval, query_log_file: queryLog };
  writeFileSync(
    config,
    JSON.stringify({ global, scrape_configs: [{ job_name: 'all', static_configs: [{ targets }] }] }),
  );

  const processes = new Processes(path.dirname(program), dir, false);
  const removeFiles = (): void => rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  const forget = onExit(() => {
    void processes.kill();
    removeFiles();
  });
  const address = `127.0.0.1:${(await freePorts(1))[0]}`;
  processes.start(path.basename(program), {
    'config.file': config,
    'storage.tsdb.path': path.join(dir, 'data'),
    'web.listen-address': address,
  });

  const url = `http://${address}`;
  const deadline = Date.now() + PATIENCE_MS;
  while ((await targetsUp(url)) < targets.length) {
    processes.check();
    if (Date.now() > deadline) throw new Error(`Prometheus could not scrape ${targets.join(', ')}`);
    await sleep(100);
  }
  return {
    url,
    timeOf(query) {
      const first = readFileSync(queryLog, 'utf8')
        .split('\n')
        .flatMap((line) => LoggedQuery.safeParse(jsonOf(line)).data ?? [])
        .find(({ params }) => params.query === query);
      return first && Date.parse(first.ts);
    },
    async stop() {
      await processes.kill();
      removeFiles();
      forget();
    },
  };
}

function targetsUp(url: string): Promise<number> {
  return fetch(`${url}/api/v1/query?${new URLSearchParams({ query: 'up == 1' })}`)
    .then((response) => response.json())
    .then(
      (body) => listAt(body, 'data', 'result').length,
      () => 0,
    );
}
