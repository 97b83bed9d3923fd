import { readFileSync } from 'node:fs';
import { fillTemplate } from '../../config/paasta/python.js';
import type { SettingKeys } from '../../config/schema/setting-keys.js';
import { UserError } from '../../errors.js';
import { httpUrl } from '../../values.js';
import { labelFor } from './locations.js';

export type Address = (host: string) => URL;

const SERVICES_FILE = '/etc/services';
/** Has nothing that could end a URL's host, or make it the userinfo. */
const HOST_NAME = /^[a-z0-9]([\w.-]*[a-z0-9])?$/i;

export function envoyAddress(keys: SettingKeys): Address {
  const template = keys.envoy_admin_endpoint_format;
  const port = template.includes('{port') ? (keys.envoy_admin_port ?? portNamed(keys.envoy_admin_domain_name)) : 0;
  return addressFrom('envoy_admin_endpoint_format', template, { port: String(port), endpoint: 'clusters?format=json' });
}

export function haproxyAddress(keys: SettingKeys, registration: string): Address {
  // The round trip replaces a lone surrogate, which can't be encoded.
  const values = { port: String(keys.synapse_port), scope: encodeURIComponent(Buffer.from(registration).toString()) };
  return addressFrom('synapse_haproxy_url_format', keys.synapse_haproxy_url_format, values);
}

export function portNamed(name: string, file = SERVICES_FILE): number {
  for (const line of linesOf(file)) {
    const [service, port = '', ...aliases] = line.replace(/#.*/, '').trim().split(/\s+/);
    if (/^\d+\/tcp$/.test(port) && [service, ...aliases].includes(name)) return Number.parseInt(port, 10);
  }
  throw new UserError(`${file} has no TCP port named ${JSON.stringify(name)}`, 'Set envoy_admin_port.');
}

function linesOf(file: string): string[] {
  try {
    return readFileSync(file, 'utf8').split('\n');
  } catch {
    return [];
  }
}

/** The template is never quoted in an error: it may hold a password. */
function addressFrom(setting: string, template: string, values: Record<string, string>): Address {
  const urlFor = (host: string): URL | undefined => httpUrl(fillTemplate(template, { ...values, host }) ?? '');
  if (urlFor('host') === undefined) {
    const fields = ['host', ...Object.keys(values)].map((name) => `{${name}}`).join(', ');
    throw new UserError(
      `the setting ${setting} makes no http or https URL`,
      `Write one, with no fields but ${fields}.`,
    );
  }
  return (host) => {
    const url = HOST_NAME.test(host) ? urlFor(host) : undefined;
    if (url) return url;
    throw new UserError(`${JSON.stringify(host)} is not a host name`, `Correct the node's ${labelFor('hostname')}.`);
  };
}
