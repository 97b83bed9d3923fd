import { join } from 'node:path';
import type { TreeOptions } from '../src/options.js';
import type { Fleet } from './fleet.js';
import { COMMON_LISTS, hasDisk, serviceNames, write } from './fleet.js';

/** An edition 2 tree with the same five instances a service as the PaaSTA fleet. Two of them have a Service. */
export class Edition2Fleet implements Fleet {
  readonly services: string[];
  readonly lists = [...COMMON_LISTS, '/apis/batch/v1/cronjobs', '/api/v1/services'];

  constructor(
    private readonly dir: string,
    readonly size: number,
  ) {
    this.services = serviceNames(size);
    write(
      join(dir, 'soa/aldente.yaml'),
      'edition: 2\ntree: bench\nclusters: {bench: {}}\ndefaults: {cpus: 500m, mem: 512Mi}\n',
    );
    for (const name of this.services) {
      this.configure(name, 'info');
      this.release(name, 'first');
    }
  }

  get options(): TreeOptions {
    return { soaDir: join(this.dir, 'soa') };
  }

  get flags(): string[] {
    return ['-d', join(this.dir, 'soa')];
  }

  configure(service: string, logLevel: string): void {
    const served = 'ports: {http: 8888}, readiness: /status, liveness: tcp, expose: {port: 80}';
    const bodies = {
      main: `min_instances: 2, max_instances: 10, ${served}`,
      canary: served,
      worker: 'cmd: bin/worker --queue jobs, min_instances: 1, max_instances: 4',
      mailer: 'env_from: [{secret: smtp}]',
      store: hasDisk(service) ? 'persistent_volumes: [{container_path: /data, size: 10}]' : 'instances: 1',
    };
    const lines = Object.entries(bodies).map(([name, keys]) => `${name}: {env: {LOG_LEVEL: ${logLevel}}, ${keys}}\n`);
    write(join(this.dir, 'soa', service, 'kubernetes.yaml'), lines.join(''));
  }

  release(service: string, version: string): void {
    write(join(this.dir, 'soa', service, 'service.yaml'), `image: registry.example.com/${service}:${version}\n`);
  }
}
