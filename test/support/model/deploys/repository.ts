// An edition 2 tree in git, and the model of what each commit asks for.
import type { Json } from '../../api.js';
import { committed } from '../../git.js';
import { settings, writeFiles } from '../../shop.js';
import { TestTree } from '../../tree.js';
import { picked } from '../draws.js';

/** The instances of a service share its image. */
export const INSTANCES = { shop: ['web', 'worker'], mail: ['web'] };
export const SERVICES = Object.keys(INSTANCES);

export interface Service {
  readonly image: string;
  /** A variable in the service's own file. */
  readonly level: number;
  readonly replicas: number;
  readonly onFailure: 'rollback' | 'stay';
  readonly migrates: boolean;
}

export interface Commit {
  readonly number: number;
  readonly services: Record<string, Service>;
  /** A variable in the tree's defaults. */
  readonly shared: number;
}

const imageFor = (service: string, number: number, fate: string) => `registry.example.com/${service}:${number}-${fate}`;
export const fateOf = (image: string) => image.replace(/.*:\d+-/, '');
export const isBad = (image: string) => ['crashes', 'hangs'].includes(fateOf(image));

/** Each gives what it changes of the drawn service. */
const CHANGES: Record<string, (old: Service, draw: Json, commits: Commit[]) => Partial<Service>> = {
  'new image': (_, { service, fate }, commits) => ({ image: imageFor(service, commits.length, fate) }),
  'earlier image': (_, { service, pick }, commits) => ({ image: picked(commits, pick)?.services[service].image }),
  'own config': ({ level }) => ({ level: level + 1 }),
  scale: ({ replicas }) => ({ replicas: 3 - replicas }),
};
export const COMMITS = [...Object.keys(CHANGES), 'shared default', 'unrelated'];

export class Repository {
  readonly files = new TestTree();
  readonly commits: Commit[] = [];
  checkout: Commit;
  private readonly git: (...args: string[]) => string;

  constructor(policies: Json) {
    const first = (name: string) => ({ image: imageFor(name, 0, 'works'), level: 0, replicas: 1, ...policies[name] });
    const services = Object.fromEntries(SERVICES.map((name) => [name, first(name)]));
    this.checkout = { number: 0, shared: 0, services };
    this.write();
    this.git = committed(this.files);
    this.git('branch', '-M', 'main');
  }

  /** Gives the words for what it did. */
  commit(draw: Json): string {
    const { number, shared, services } = this.checkout;
    const change = CHANGES[draw.do]?.(services[draw.service], draw, this.commits);
    this.checkout = {
      number: number + 1,
      shared: shared + Number(draw.do === 'shared default'),
      services: { ...services, ...(change && { [draw.service]: { ...services[draw.service], ...change } }) },
    };
    this.write();
    this.git('commit', '--all', '--allow-empty', '-qm', `${number + 1}`);
    return `commit ${number + 1}: ${draw.do} ${change ? `${draw.service} ${JSON.stringify(change)}` : ''}`;
  }

  async at(commit: Commit, action: () => Promise<unknown>): Promise<void> {
    const tip = this.checkout;
    this.git('checkout', '-q', `main~${tip.number - commit.number}`);
    this.checkout = commit;
    await action();
    this.git('checkout', '-q', 'main');
    this.checkout = tip;
  }

  private write(): void {
    const { services, shared } = this.checkout;
    this.commits.push(this.checkout);
    writeFiles(this.files, settings({ defaults: { cpus: '100m', mem: '64Mi', env: { SHARED: `${shared}` } } }));
    for (const [name, { image, level, replicas, onFailure, migrates }] of Object.entries(services)) {
      const keys = { image, instances: replicas, env: { LEVEL: `${level}` }, on_failure: onFailure };
      const web = { ports: { http: 8080 }, expose: { port: 80 }, ...(migrates && { before_deploy: 'migrate' }) };
      const instances = INSTANCES[name].map((each) => [each, { ...keys, ...(each === 'web' && web) }]);
      this.files.write(`${name}/kubernetes.yaml`, Object.fromEntries(instances));
    }
  }
}
