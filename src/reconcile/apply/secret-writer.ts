import { UserError } from '../../errors.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { describeRef, RESOURCES } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { Conflict, perform, unlessRefused } from '../../kube/write.js';
import type { Sealed } from '../../secrets/file.js';
import { ownerOf } from '../../secrets/file.js';
import type { SecretData } from '../../secrets/forms.js';
import { dataOf } from '../../secrets/forms.js';
import { Keyring } from '../../secrets/keyring.js';
import type { ProviderOptions } from '../../secrets/providers/provider.js';
import { isImported } from '../../secrets/signature.js';
import type { WantedSecret } from '../../secrets/wanted.js';
import { at } from '../../values.js';
import type { DataMode } from '../../wrappers/secret.js';
import { emptySecret, withCommit, withData } from '../../wrappers/secret.js';
import type { Pass } from '../pass.js';

// The only place where a pass holds a secret's value.

/** JSON, as a registry's Secret needs. */
const STAND_IN = Buffer.from('{"stand-in":true}');
/** A provider that takes longer than this is not waited for by the changes that don't need its secret. */
const SLOW_MS = 250;

/** Decrypts secrets on demand, each once however many namespaces get it. */
export class SecretWriter {
  private readonly keyring: Keyring;
  private readonly values = new Map<string, Promise<Buffer>>();

  constructor(
    private readonly client: KubeClient,
    private readonly plan: Pick<Pass, 'sources' | 'input'>,
    options: ProviderOptions,
  ) {
    this.keyring = new Keyring(options);
  }

  /** Decrypts the secret, and gives a function that sends the writes of its change. */
  async open(secret: WantedSecret, onSlow: (() => void) | undefined): Promise<(write: Write) => Promise<unknown>> {
    const opening = Promise.all(
      Object.entries(secret.values).map(
        async ([key, sealed]) => [key, await this.decrypt(secret, key, sealed)] as const,
      ),
    );
    const timer = setTimeout(() => onSlow?.(), SLOW_MS);
    const values = Object.fromEntries(await opening.finally(() => clearTimeout(timer)));
    const data = dataOf(secret.form, values, secret.path);
    const { sources, input } = this.plan;
    const commit = await sources.checkout.commit();
    return (write) => {
      if (write.ref.type === RESOURCES.Secret) return this.writeData(write, secret, data);
      return perform(this.client, withCommit(write, input.snapshot.get(write.ref), commit));
    };
  }

  private decrypt({ owner, path }: WantedSecret, key: string, sealed: Sealed): Promise<Buffer> {
    const id = `${path} ${key}`;
    const value = this.values.get(id) ?? this.keyring.open(sealed, ownerOf(this.plan.sources.root, owner), path);
    this.values.set(id, value);
    return value;
  }

  /**
   * A webhook or a policy may quote the object in any encoding, so the server's answer to a write with a value is never
   * shown. The server is asked again, in a dry run with a stand-in, and that answer is shown.
   */
  private async writeData(
    write: Write,
    secret: WantedSecret,
    data: SecretData,
    mode = modeOf(secret),
  ): Promise<unknown> {
    const { ref } = write;
    try {
      return { metadata: at(await perform(this.client, withData(write, data, mode)), 'metadata') };
    } catch (error) {
      if (error instanceof Conflict) {
        if (mode === 'test' && (await this.isAsPlanned(write))) throw otherValues(write, secret);
        if (mode === 'merge' && (await this.isAsPlanned(write))) return this.writeData(write, secret, data, 'fill');
        throw new Conflict(`${describeRef(ref)} keeps changing`);
      }
      if (!(error instanceof ApiError) || error.isForbiddenByRbac) throw error;
    }
    const standIns = Object.fromEntries(Object.keys(data).map((key) => [key, STAND_IN]));
    await perform(this.client, withData({ verb: 'dry-run-create', ref, body: emptySecret(secret) }, standIns, mode));
    throw new UserError(
      `Could not write ${describeRef(ref)}. The server's answer is withheld, since it may quote the value`,
      'Check that the Secret is not immutable, and the admission policies and webhooks for Secrets.',
    );
  }

  /** Whether the patch's own tests pass, so that only the operations on the data can have failed. */
  private async isAsPlanned(write: Write): Promise<boolean> {
    if (write.verb !== 'patch') return false;
    const operations = write.operations.filter(({ op }) => op === 'test');
    return (await unlessRefused(perform(this.client, { ...write, operations }))) !== undefined;
  }
}

/** A chart draws new passwords each time that it is rendered, and those must not replace the ones in use. */
function modeOf({ whole, signature, isAdoption }: WantedSecret): DataMode {
  if (!whole) return 'replace';
  return isAdoption && isImported(signature) ? 'test' : 'merge';
}

function otherValues({ ref }: Write, { path, owner, cluster, environment }: WantedSecret): UserError {
  const live = `kubectl get secret ${ref.name} -n ${ref.namespace} -o yaml`;
  return new UserError(
    `${describeRef(ref)} has other values than were imported, and is left as it is`,
    `Remove ${environment} from ${path}, and run "${live} | aldente import --secrets - -c ${cluster} --service ${owner}".`,
  );
}
