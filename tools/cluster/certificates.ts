import { isIP } from 'node:net';
import { generate } from 'selfsigned';

/** Both are in PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

type Options = NonNullable<Parameters<typeof generate>[1]>;

/** Makes a root certificate, or with a `parent` an intermediate one. */
export function createAuthority(parent?: KeyPair): Promise<KeyPair> {
  return issue([{ name: 'commonName', value: parent ? 'aldente-test-intermediate' : 'aldente-test-ca' }], {
    ...(parent && { ca: parent }),
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, critical: true },
    ],
  });
}

export function serverCertificate(ca: KeyPair, hosts: readonly string[]): Promise<KeyPair> {
  return issue([{ name: 'commonName', value: 'aldente-test-server' }], {
    ca,
    extensions: [
      { name: 'extKeyUsage', serverAuth: true },
      {
        name: 'subjectAltName',
        altNames: hosts.map((host) => (isIP(host) ? { type: 7, ip: host } : { type: 2, value: host })),
      },
    ],
  });
}

export function clientCertificate(ca: KeyPair, user: string, group: string): Promise<KeyPair> {
  const subject = [
    { name: 'commonName', value: user },
    { name: 'organizationName', value: group },
  ];
  return issue(subject, { ca, extensions: [{ name: 'extKeyUsage', clientAuth: true }] });
}

async function issue(subject: { name: string; value: string }[], options: Options): Promise<KeyPair> {
  const pems = await generate(subject, { keyType: 'ec', algorithm: 'sha256', ...options });
  return { cert: pems.cert, key: pems.private };
}
