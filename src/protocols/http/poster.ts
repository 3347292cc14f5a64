import type { OutgoingHttpHeaders } from 'node:http';
import { HttpClient, type HttpClientOptions, NoAnswerError, type Send } from './client.ts';
import { withoutLogin } from './urls.ts';

export interface PosterOptions extends Omit<HttpClientOptions, 'silenceMs'> {
  readonly connectTimeoutMs: number;
  readonly requestTimeoutMs: number;
  readonly url: URL;
  readonly headers: OutgoingHttpHeaders;
  /** How much of each answer's body is kept. By default, none. */
  readonly keptBytes?: number;
}

export interface Answer {
  readonly status: number;
  /** It may be cut short. */
  readonly body: Buffer;
}

/** Posts to one URL, at least once. */
export class Poster {
  readonly #client: HttpClient;
  readonly #send: Send;

  constructor(private readonly options: PosterOptions) {
    this.#client = new HttpClient({ ...options, silenceMs: 0 });
    this.#send = this.#client.prepare({ method: 'POST', url: withoutLogin(options.url), headers: options.headers });
  }

  async post(body: Buffer): Promise<Answer> {
    const { keptBytes = 0 } = this.options;
    try {
      const response = await this.#send(body);
      const kept: Buffer[] = [];
      let room = keptBytes;
      response.on('data', (chunk: Buffer) => {
        room -= chunk.length;
        if (room >= 0) kept.push(chunk);
      });
      // The status stands even if the body breaks off.
      await new Promise((resolve) => response.on('close', resolve));
      return { status: response.statusCode!, body: Buffer.concat(kept) };
    } catch (error) {
      if (error instanceof NoAnswerError && error.wasStale) return this.post(body);
      throw error;
    }
  }

  close(): void {
    this.#client.close();
  }
}
