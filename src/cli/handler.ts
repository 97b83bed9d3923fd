/** What the command line gave: flags by their camel-case names, still unchecked. */
export interface Invocation {
  readonly args: readonly string[];
  readonly flags: Readonly<Record<string, unknown>>;
}

export type Handler = (invocation: Invocation) => Promise<number>;
