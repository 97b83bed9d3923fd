// Writes a model tree's files.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { dump } from 'js-yaml';
import { DISK } from '../deploy.js';
import { seal } from '../secrets.js';
import { TestTree } from '../tree.js';
import { type Instance, instanceOf, namespaceOf, serviceOf, type Tree } from './tree.js';

const REGISTRY = 'registry.example.com';
const INSTANCE_FILE = 'kubernetes-test.yaml';

const dockerImage = ({ repository, version }: Instance) => `${repository}:paasta-${version}`;
const controlOf = ({ stopped }: Instance) => ({ desired_state: stopped ? 'stop' : 'start' });
export const imageOf = (instance: Instance) => `${REGISTRY}/${dockerImage(instance)}`;

/** Changes only the files that differ, and all in one turn, so a daemon in this process sees the tree change at once. */
export async function writeFiles(tree: Tree): Promise<void> {
  const { files } = tree;
  const wanted = new Map<string, string>();
  const add = (name: string, text: string | undefined) => text !== undefined && wanted.set(files.path(name), text);
  add(tree.profile === 'paasta' ? path.join(files.systemConfig, 'paasta.json') : 'aldente.yaml', settingsOf(tree));
  // A tree with no instance file at all is refused outright, and would never reach the guards.
  add(`idle/${INSTANCE_FILE}`, '{}');
  for (const service of tree.services)
    for (const [name, text] of Object.entries(await filesOf(tree, service))) add(`${service}/${name}`, text);

  for (const name of readdirSync(files.dir, { recursive: true, encoding: 'utf8' })) {
    const found = path.join(files.dir, name);
    const isNeeded = [...wanted.keys()].some((file) => file === found || file.startsWith(found + path.sep));
    if (!isNeeded && found !== files.soaDir && found !== files.systemConfig)
      rmSync(found, { recursive: true, force: true });
  }
  for (const [file, text] of wanted)
    if (!existsSync(file) || readFileSync(file, 'utf8') !== text) files.write(file, text);
}

function settingsOf({ name, profile, settingsDamage }: Tree): string | undefined {
  if (settingsDamage) return settingsDamage === 'settings empty' ? '' : undefined;
  if (profile === 'edition 2')
    return JSON.stringify({ edition: 2, tree: name, clusters: { test: null }, state_namespace: 'paasta' });
  const required = profile === 'paasta' && { volumes: [], hacheck_sidecar_volumes: [] };
  return JSON.stringify({ tree: name, docker_registry: REGISTRY, ...required });
}

async function filesOf(tree: Tree, service: string): Promise<Record<string, string | undefined>> {
  const instances = tree.instancesOf(service);
  const secret = tree.secretOf(service);
  const whole = {
    [INSTANCE_FILE]: dump(Object.fromEntries(instances.map((each) => [instanceOf(each.id), keysOf(tree, each)]))),
    'service.yaml': dump({ env: { SHARED: `${tree.sharedDefault}` } }),
    'deployments.json':
      tree.profile === 'standalone' ? undefined : deploymentsOf(tree.profile === 'paasta' ? instances : []),
    'app.conf': tree.profile === 'edition 2' ? `shared = ${tree.sharedDefault}` : undefined,
    [`secrets/${tree.label}.json`]: secret && (await sealed(service, secret)),
  };
  const damage = tree.damage.get(service);
  if (damage === 'folder gone') return {};
  if (damage === 'folder empty') return { '.gitkeep': '' };
  if (damage === 'instance file set aside')
    return { ...whole, [INSTANCE_FILE]: undefined, [`${INSTANCE_FILE}.bak`]: whole[INSTANCE_FILE] };
  if (damage === 'instance file gone') return { ...whole, [INSTANCE_FILE]: undefined };
  if (damage === 'instance file empty') return { ...whole, [INSTANCE_FILE]: '' };
  if (damage === 'instance file garbled') return { ...whole, [INSTANCE_FILE]: 'a: [' };
  if (damage === 'service.yaml gone') return { ...whole, 'service.yaml': undefined };
  return whole;
}

function keysOf(tree: Tree, instance: Instance): object {
  const { flaw } = instance;
  const isStandalone = tree.profile !== 'paasta';
  return {
    ...(isStandalone && flaw !== 'skipped' && { image: imageOf(instance) }),
    ...(isStandalone && instance.exposed && { expose: { port: 80 } }),
    ...(tree.profile === 'edition 2' && edition2KeysOf(instance)),
    namespace: namespaceOf(instance),
    env: {
      LEVEL: `${instance.level}`,
      ...(instance.usesSecret && { DB: `SECRET(${tree.label})` }),
      ...(flaw === 'without its secret' && { MISSING: 'SECRET(missing)' }),
      ...(flaw === 'never ready' && { CRASH: 'yes' }),
    },
    ...(isStandalone && controlOf(instance)),
    bounce_method: instance.downthenup ? 'downthenup' : 'crossover',
    ...(instance.autoscaled ? { max_instances: 2 } : { instances: instance.replicas }),
    ...(instance.stateful && DISK),
    ...(flaw === 'broken' && { mem: 'plenty' }),
  };
}

/** An exposed instance also has an Ingress and a config file. */
function edition2KeysOf({ id, exposed }: Instance): object {
  const served = {
    ports: { http: 8080 },
    expose: { port: 80, host: `${id}.example.com` },
    mounts: { '/app.conf': { file: 'app.conf' } },
  };
  return { cpus: 1, ...(exposed && served) };
}

function deploymentsOf(instances: Instance[]): string {
  const v2 = { deployments: {}, controls: {} };
  for (const instance of instances.filter(({ flaw }) => flaw !== 'skipped')) {
    const group = `test.${instanceOf(instance.id)}`;
    v2.deployments[group] = { docker_image: dockerImage(instance), git_sha: `${instance.version}` };
    v2.controls[`${serviceOf(instance.id)}:${group}`] = controlOf(instance);
  }
  return JSON.stringify({ v2 });
}

const sealedFiles = new Map<string, string>();

/** A value is sealed once for each service, since sealing it again would be a rotation. */
async function sealed(service: string, value: string): Promise<string | undefined> {
  const key = `${service} ${value}`;
  if (!sealedFiles.has(key)) {
    const { file } = await seal(new TestTree().service(service, {}), service, 'secret', value);
    sealedFiles.set(key, readFileSync(file, 'utf8'));
  }
  return sealedFiles.get(key);
}
