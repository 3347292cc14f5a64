import { sleep, systemClock } from '../core/clock.ts';
import { messageOf } from '../core/errors.ts';
import { retryDelayMs } from '../core/retry.ts';
import type { JsonChange } from '../formats/changes/json-change.ts';
import { HttpClient, textOf } from '../protocols/http/client.ts';
import { queryString } from '../protocols/http/urls.ts';
import { CHANGES_PATH, LONGEST_WAIT_MS, PAGE_HEADERS, type PageFacts } from '../protocols/relay.ts';
import { type CheckpointStore, checkpointFile } from './checkpoints.ts';

export interface ConsumerOptions {
  /** The relay, as in `http://127.0.0.1:11115`. */
  readonly url: string;
  readonly token?: string | undefined;
  /** The path of a file, or the application's own store. */
  readonly checkpoint: string | CheckpointStore;
  /** Names such as `shop.item` or `shop.order_*`. By default, all. */
  readonly tables?: readonly string[];
  /** One share of the keys. `index` counts from 0. */
  readonly partition?: { readonly index: number; readonly count: number };
  /** Where a consumer without a checkpoint begins. By default it is bootstrapped. */
  readonly from?: 'bootstrap' | 'earliest' | 'latest' | number;
  /** Ends the consumer, after the page that is being handled. */
  readonly signal?: AbortSignal;
  /** Hears of each failure that is followed by another attempt. */
  readonly onRetry?: (error: Error) => void;
}

/** An event of a change source. `Row` is what its tables' rows look like; any column but the key's may be missing. */
export type Change<Row = NonNullable<JsonChange['after']>> = Omit<JsonChange, 'before' | 'after'> & {
  readonly before?: Partial<Row>;
  readonly after?: Partial<Row>;
};

export interface Page<Row = NonNullable<JsonChange['after']>> extends PageFacts {
  /** In commit order. There may be none, if only the checkpoint has moved. */
  readonly changes: readonly Change<Row>[];
}

/** The relay will not serve this consumer, however often it asks. */
export class RelayRefusal extends Error {
  override readonly name = 'RelayRefusal';

  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/**
 * Hands a relay's pages to `handle`, one at a time, and saves the checkpoint after each. It waits out a relay that is
 * down. Resolves once `signal` has aborted; rejects with a `RelayRefusal`, or with what `handle` or the store throws.
 */
export async function consume<Row = NonNullable<JsonChange['after']>>(
  options: ConsumerOptions,
  handle: (page: Page<Row>) => unknown,
): Promise<void> {
  const { signal, onRetry } = options;
  const base = urlOf(options);
  const store = typeof options.checkpoint === 'string' ? checkpointFile(options.checkpoint) : options.checkpoint;
  if (typeof store?.load !== 'function') throw new TypeError('checkpoint is a path, or an object with load()');
  const http = new HttpClient({ silenceMs: 2 * LONGEST_WAIT_MS });
  const close = (): void => http.close();
  signal?.addEventListener('abort', close);
  try {
    let checkpoint = (await store.load()) ?? undefined;
    for (let failures = 0; !signal?.aborted; ) {
      const page = await fetchPage<Row>(http, base, options, checkpoint).catch(async (error: Error) => {
        if (error instanceof RelayRefusal) throw error;
        if (!signal?.aborted) onRetry?.(error);
        await sleep(systemClock, retryDelayMs(failures++), signal);
      });
      if (!page || signal?.aborted) continue;
      failures = 0;
      if (page.checkpoint === checkpoint) continue;
      await handle(page);
      await store.save?.(page.checkpoint);
      checkpoint = page.checkpoint;
    }
  } finally {
    signal?.removeEventListener('abort', close);
    close();
  }
}

function urlOf({ url, token }: ConsumerOptions): URL {
  if (!URL.canParse(url) || !/^https?:/i.test(url)) throw new TypeError('url is like http://127.0.0.1:11115');
  if (token !== undefined && /[^!-~]/.test(token)) throw new TypeError('token has only ASCII characters, and no space');
  const base = new URL(url);
  base.pathname = base.pathname.replace(/\/?$/, CHANGES_PATH);
  return base;
}

async function fetchPage<Row>(
  http: HttpClient,
  base: URL,
  { token, tables, partition, from }: ConsumerOptions,
  checkpoint: string | undefined,
): Promise<Page<Row>> {
  const query = queryString({
    checkpoint,
    from,
    tables: tables?.join(','),
    partition: partition && `${partition.index}/${partition.count}`,
    wait: LONGEST_WAIT_MS,
  });
  const headers = token === undefined ? undefined : { authorization: `Bearer ${token}` };
  const response = await http.send({ method: 'GET', url: new URL(`?${query}`, base), headers });
  const text = await textOf(response).catch((error: unknown) => {
    throw new Error(`no whole answer from ${base.origin}: ${messageOf(error)}`);
  });
  const status = response.statusCode!;
  const fact = (name: keyof PageFacts) => response.headers[PAGE_HEADERS[name]] as string;
  if (status !== 200 || !fact('checkpoint')) {
    const message = `${base.origin} answered ${status}: ${status === 200 ? 'it is no relay' : text.trim().slice(0, 300)}`;
    throw status >= 500 || status === 408 || status === 429 ? new Error(message) : new RelayRefusal(status, message);
  }
  return {
    changes: JSON.parse(`[${text.slice(0, -1).replaceAll('\n', ',')}]`),
    checkpoint: fact('checkpoint'),
    phase: fact('phase') as PageFacts['phase'],
    reset: fact('reset') === 'true',
    consistent: fact('consistent') === 'true',
    behind: Number(fact('behind')),
  };
}
