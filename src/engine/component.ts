import { homedir } from 'node:os';
import type { ComponentKind, Declaration } from '../config/declaration.ts';
import type { Planned } from '../config/plan.ts';
import type { Properties, Settings } from '../config/property.ts';
import type { Batch } from '../core/batch.ts';
import type { Platform } from '../core/platform.ts';
import type { Counters } from './counters.ts';
import type { Evidence } from './evidence.ts';
import type { Probe } from './probe.ts';

/** What the process around the agent provides. */
export interface Host extends Platform {
  /** The environment, with what `flume-env.sh` exported. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The `-Dname=value` options. */
  readonly systemProperties: ReadonlyMap<string, string>;
  /** The `-c` folder, which need not exist. */
  readonly confDirectory: string | undefined;
}

/** The user's home, which Flume's scripts move with `-Duser.home`. */
export function homeOf({ systemProperties }: Pick<Host, 'systemProperties'>): string {
  return systemProperties.get('user.home') ?? homedir();
}

export interface ComponentContext extends Host {
  readonly name: string;
  /** The component's own folder under the agent's state. It is not created for it. */
  readonly stateDirectory: string;
  readonly counters: Counters;
  readonly probe: Probe;
}

/** Sets events aside as dead letters. The reason is shown to the operator, so it quotes no body. */
export type Reject = (events: Batch, reason: string) => void;

/** The files that a sink would write the events to, with `*` for what only the writing decides. */
export type Preview = (batch: Batch, reject: Reject) => string[];

export interface Component<Kind extends ComponentKind, Context, Instance, P extends Properties = Properties>
  extends Declaration<P> {
  readonly kind: Kind;
  /** Imports what it needs here, so that a component that no config uses costs nothing. */
  create(settings: Settings<P>, context: Context): Instance | Promise<Instance>;
  /** For a source whose state is all in its streams: under another name, but with the same identity, it keeps them. */
  identity?(settings: Settings<P>): string;
  /** For a sink that writes files. It opens none, and calls no peer. */
  preview?(settings: Settings<P>, context: ComponentContext): Preview | Promise<Preview>;
  /** For a channel that keeps files. It takes no lock and writes nothing. */
  examine?(settings: Settings<P>, context: ComponentContext): AsyncIterable<Evidence>;
}

/** Makes the `define...` function of one kind, which infers a component's settings from its properties. */
export function definer<Kind extends ComponentKind, Context, Instance>(kind: Kind) {
  return <P extends Properties>(
    component: Omit<Component<Kind, Context, Instance, P>, 'kind'>,
  ): Component<Kind, Context, Instance, P> => ({ kind, ...component });
}

/** The config loader knows a component only as a `Declaration`, and has matched its kind to its place in the plan. */
export async function create<C extends Component<ComponentKind, never, unknown>>(
  { declaration, settings }: Pick<Planned, 'declaration' | 'settings'>,
  context: Parameters<C['create']>[1],
): Promise<Awaited<ReturnType<C['create']>>> {
  return (await (declaration as C).create(settings, context as never)) as Awaited<ReturnType<C['create']>>;
}
