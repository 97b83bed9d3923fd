// A case is one edit behind one kind of route. It has a service, a host and a namespace of its own.
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { type Fields, recordAt } from '../../src/values.js';
import type { Edit } from './edits.js';
import { GATEWAY } from './rig/gateway-api.js';

export const ROUTES = ['Ingress', 'HTTPRoute'] as const;
export type Route = (typeof ROUTES)[number];

/** What becomes of the new pods. It is also the tag of their image. */
export const PODS = ['good', 'never-ready'] as const;
export type Pods = (typeof PODS)[number];
export type Version = 'old' | Pods;

/** When a tool that is asked to roll back gives up on pods that never get ready. */
export const ROLLBACK_AFTER = '10s';

/** How a service differs from the plain one. `null` leaves a key out. */
export interface Config {
  readonly web?: Fields | null;
  readonly expose?: Fields | null;
  /** The instance's key, in place of `web`. */
  readonly key?: string;
  readonly isInNewFolder?: boolean;
  readonly hasOtherRoute?: boolean;
  readonly files?: Readonly<Record<string, string>>;
  readonly manifests?: (site: Site) => readonly object[];
}

/** What a config is filled in with. */
export interface Site {
  readonly id: string;
  readonly host: string;
  readonly route: Route;
  readonly image: string;
}

export class Case {
  readonly id: string;
  readonly url: URL;
  /** Its folders and its namespaces, before and after any move. */
  readonly names: readonly [string, string];

  constructor(
    readonly edit: Edit,
    readonly route: Route,
  ) {
    this.id = `${edit.name}-${route.toLowerCase()}`;
    this.url = new URL(`http://${this.id}.test/shop/cart`);
    this.names = [this.id, `${this.id}-new`];
  }

  image(version: Version): string {
    return `example.test/${this.id}:${version}`;
  }

  runs(image: string): boolean {
    return image.startsWith(`example.test/${this.id}:`);
  }

  rollsBack(version: Version): boolean {
    return version === 'never-ready' && this.edit.rollsBack === true;
  }

  /** By their paths in the tree. */
  files(version: Version): [string, string][] {
    const config = (version === 'old' ? this.edit.before : this.edit.after) ?? {};
    const route = ROUTES.find((each) => config.hasOtherRoute && each !== this.route) ?? this.route;
    const site = { id: this.id, host: this.url.host, route, image: this.image(version) };
    const rollback = this.rollsBack(version) ? { on_failure: 'rollback', rollout_timeout: ROLLBACK_AFTER } : {};
    const instances = { [config.key ?? 'web']: { ...instanceOf(config, site), ...rollback } };
    const manifests = config.manifests?.(site).map((object) => JSON.stringify(object));
    const files = {
      ...config.files,
      ...(config.web !== null && { 'kubernetes.yaml': JSON.stringify(instances, withoutNull) }),
      ...(manifests && { 'manifests/objects.yaml': manifests.join('\n---\n') }),
    };
    const folder = this.names[config.isInNewFolder ? 1 : 0];
    return Object.entries(files).map(([name, text]) => [path.join(folder, name), text]);
  }
}

function instanceOf({ web, expose }: Config, { host, route, image }: Site): Fields {
  const ingress = { ...recordAt(expose, 'ingress'), ...(route === 'HTTPRoute' && { gateway: GATEWAY }) };
  return {
    image,
    instances: 2,
    ports: { http: 8080 },
    readiness: '/healthz',
    expose: expose === null ? null : { port: 80, host, ...expose, ingress },
    ...web,
  };
}

function withoutNull(_key: string, value: unknown): unknown {
  return value ?? undefined;
}

export function writeFiles(folder: string, files: readonly (readonly [string, string])[]): string {
  for (const [name, text] of files) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), text);
  }
  return folder;
}

export function writeTree(folder: string, cases: readonly Case[], version: Version): string {
  const settings = JSON.stringify({ edition: 2, tree: 'traffic', clusters: { local: {} } });
  return writeFiles(folder, [['aldente.yaml', settings], ...cases.flatMap((each) => each.files(version))]);
}
