// What the library takes and returns, and what `-o json` prints. These shapes only ever gain fields.

export type ProfileName = 'paasta' | 'standalone';

export interface TreeOptions {
  /** Default: the `cluster` setting. */
  readonly cluster?: string | undefined;
  /** Default: `/nail/etc/services` if it exists, else `./services`. */
  readonly soaDir?: string | undefined;
  readonly systemConfig?: string | undefined;
  /** Read `eks-<cluster>.yaml` and not `kubernetes-<cluster>.yaml`. */
  readonly eks?: boolean | undefined;
  /** Default: `paasta` if there is a system config directory, else `standalone`. */
  readonly profile?: ProfileName | undefined;
}

/** Something wrong in a config file. */
export interface Problem {
  /** An unknown key fails `validate`, and is only a warning elsewhere. */
  readonly severity: 'error' | 'unknown-key' | 'warning';
  readonly file: string;
  readonly line?: number;
  readonly column?: number;
  readonly message: string;
  readonly fix: string;
}
