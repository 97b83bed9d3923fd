import { UserError } from '../../errors.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { describeRef, RESOURCES } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { Conflict, perform } from '../../kube/write.js';
import { ownerOf } from '../../secrets/file.js';
import { openProvider } from '../../secrets/providers/open.js';
import type { Provider, ProviderName, ProviderOptions } from '../../secrets/providers/provider.js';
import { providerOf } from '../../secrets/providers/provider.js';
import type { WantedSecret } from '../../secrets/wanted.js';
import { at } from '../../values.js';
import { emptySecret, withCommit, withValue } from '../../wrappers/secret.js';
import type { Pass } from '../pass.js';

// This is the only place where a pass holds a secret's value.

const STAND_IN = Buffer.from('stand-in');
/** A provider that takes longer than this is not waited for by the changes that don't need its secret. */
const SLOW_MS = 250;

/** This decrypts secrets on demand, each once however many namespaces get it. */
export class SecretWriter {
  private readonly providers = new Map<ProviderName, Promise<Provider>>();
  private readonly values = new Map<string, Promise<Buffer>>();

  constructor(
    private readonly client: KubeClient,
    private readonly plan: Pick<Pass, 'sources' | 'input'>,
    private readonly options: ProviderOptions,
  ) {}

  /** This decrypts the secret, and gives a function that sends the writes of its change. */
  async open(secret: WantedSecret, onSlow: (() => void) | undefined): Promise<(write: Write) => Promise<unknown>> {
    const opening = this.values.get(secret.path) ?? this.decrypt(secret);
    this.values.set(secret.path, opening);
    const timer = setTimeout(() => onSlow?.(), SLOW_MS);
    const value = await opening.finally(() => clearTimeout(timer));
    const { sources, input } = this.plan;
    const commit = await sources.checkout.commit();
    return (write) => {
      if (write.ref.type === RESOURCES.Secret) return this.writeValue(write, secret, value);
      return perform(this.client, withCommit(write, input.snapshot.get(write.ref), commit));
    };
  }

  private async decrypt({ ciphertext, owner, path }: WantedSecret): Promise<Buffer> {
    try {
      const name = providerOf(ciphertext);
      if (!name) throw new UserError('its format is unknown', 'Set it again with "aldente secrets set".');
      const provider = this.providers.get(name) ?? openProvider(name, this.options);
      this.providers.set(name, provider);
      return await (await provider).decrypt(ciphertext, ownerOf(this.plan.sources.root, owner));
    } catch (error) {
      throw error instanceof UserError ? new UserError(`Could not decrypt ${path}: ${error.message}`) : error;
    }
  }

  /**
   * A webhook or a policy may quote the object in any encoding, so the server's answer to a write with a value is never
   * shown. The server is asked again, in a dry run with a stand-in, and that answer is shown.
   */
  private async writeValue(write: Write, secret: WantedSecret, value: Buffer): Promise<unknown> {
    const { ref } = write;
    try {
      return { metadata: at(await perform(this.client, withValue(write, secret, value)), 'metadata') };
    } catch (error) {
      if (error instanceof Conflict) throw new Conflict(`${describeRef(ref)} keeps changing`);
      if (!(error instanceof ApiError) || error.isForbiddenByRbac) throw error;
    }
    await perform(this.client, withValue({ verb: 'dry-run-create', ref, body: emptySecret(secret) }, secret, STAND_IN));
    throw new UserError(
      `Could not write ${describeRef(ref)}. The server's answer is withheld, since it may quote the value`,
      'Check that the Secret is not immutable, and the admission policies and webhooks for Secrets.',
    );
  }
}
