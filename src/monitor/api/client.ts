import type { IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { HttpClient, textOf } from '../../protocols/http/client.ts';
import { type Query, queryString } from '../../protocols/http/urls.ts';
import type { ApiAddress } from './address-file.ts';
import type { Failure, Status, TappedEvent } from './shapes.ts';

/** An open tap sends a line each second, so this much silence always means trouble. */
const SILENCE_MS = 5000;

/** Calls an agent's API. */
export class ApiClient {
  readonly #http = new HttpClient({ silenceMs: SILENCE_MS });

  constructor(readonly address: ApiAddress) {}

  status(): Promise<Status> {
    return this.get('status');
  }

  async get<Shape>(name: string, query: Query = {}): Promise<Shape> {
    return JSON.parse(await textOf(await this.#accepted(name, query)));
  }

  /** Ends when the agent does. */
  async *tap(query: { from: string; to: string; rate?: number | undefined }): AsyncGenerator<TappedEvent> {
    const input = await this.#accepted('tap', query);
    try {
      for await (const line of createInterface({ input })) if (line) yield JSON.parse(line);
    } finally {
      input.destroy();
    }
  }

  /** The answer as it comes, whatever its status. */
  send(method: string, name: string, query: Query): Promise<IncomingMessage> {
    const { url, token } = this.address;
    const headers: Record<string, string> = token === undefined ? {} : { authorization: `Bearer ${token}` };
    return this.#http.send({ method, url: new URL(`api/${name}?${queryString(query)}`, url), headers });
  }

  close(): void {
    this.#http.close();
  }

  async #accepted(name: string, query: Query): Promise<IncomingMessage> {
    const response = await this.send('GET', name, query);
    if (response.statusCode === 200) return response;
    const text = await textOf(response);
    const isJson = response.headers['content-type']?.startsWith('application/json');
    const why = isJson ? (JSON.parse(text) as Failure).error : 'it is no Millrace dashboard';
    throw new Error(`${this.address.url} answered ${response.statusCode}: ${why}`);
  }
}
