import { STATUS_CODES } from 'node:http';
import { messageOf } from '../../core/errors.ts';
import { loadClientTls } from '../../engine/shared/tls.ts';
import type { SinkContext } from '../../engine/sink.ts';
import { type Answer, Poster } from '../../protocols/http/poster.ts';
import { basicAuthorization } from '../../protocols/http/urls.ts';
import { explanationIn, FILTER } from './answers.ts';
import { type ElasticsearchSettings, urlsOf } from './settings.ts';

const MOST_ANSWER_BYTES = 64 << 20;

interface Node {
  readonly origin: string;
  readonly client: Poster;
}

export interface NodeAnswer extends Answer {
  /** For an error message, if the status is no success. */
  describe(): string;
}

/** The bulk API of several nodes. It stays with one for as long as that answers. */
export class Cluster {
  #current = 0;

  private constructor(private readonly nodes: readonly Node[]) {}

  static async open(settings: ElasticsearchSettings, context: SinkContext): Promise<Cluster> {
    const { apiKey, userName, password } = settings;
    const nodeAt = async (base: URL): Promise<Node> => {
      const authorization = apiKey ? `ApiKey ${apiKey}` : basicAuthorization(base, userName, password);
      const url = new URL(base);
      url.pathname = `${base.pathname.replace(/\/$/, '')}/_bulk`;
      url.searchParams.set('filter_path', FILTER);
      const client = new Poster({
        url,
        headers: { 'Content-Type': 'application/x-ndjson', ...(authorization && { Authorization: authorization }) },
        tls: await loadClientTls({ ...settings, ssl: url.protocol === 'https:' }, context),
        connectTimeoutMs: settings.connectTimeout,
        requestTimeoutMs: settings.requestTimeout,
        keptBytes: MOST_ANSWER_BYTES,
        clock: context.clock,
      });
      return { origin: url.origin, client };
    };
    return new Cluster(await Promise.all(urlsOf(settings).map(nodeAt)));
  }

  /** Throws if no node gives an answer, or only one of a server's errors. */
  async bulk(request: Buffer): Promise<NodeAnswer> {
    const failures: string[] = [];
    while (failures.length < this.nodes.length) {
      const { origin, client } = this.nodes[this.#current]!;
      try {
        const { status, body } = await client.post(request);
        const describe = (): string =>
          `${origin} answered ${status} ${STATUS_CODES[status] ?? ''}${explanationIn(body)}`;
        if (status < 500) return { status, body, describe };
        failures.push(describe());
      } catch (error) {
        failures.push(messageOf(error));
      }
      this.#current = (this.#current + 1) % this.nodes.length;
    }
    throw new Error(failures.join('; '));
  }

  close(): void {
    for (const { client } of this.nodes) client.close();
  }
}
