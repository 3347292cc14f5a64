import { subtle } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { DOMParser, type Element } from '@xmldom/xmldom';
import { AwsV4Signer } from 'aws4fetch';
import { type Clock, sleep } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import { type HttpClient, NoAnswerError, textOf } from '../../protocols/http/client.ts';
import { escapePath, type Query, queryString } from '../../protocols/http/urls.ts';
import type { S3Settings } from './settings.ts';

const RETRY_DELAYS_MS = [100, 500];
const BUSY_STATUSES = [429, 500, 502, 503, 504];
const CODES: Readonly<Record<number, string>> = { 403: 'EACCES', 404: 'ENOENT', 412: 'EEXIST' };
const NO_BYTES = Buffer.alloc(0);

export interface S3Request {
  readonly method: 'GET' | 'HEAD' | 'PUT' | 'POST' | 'DELETE';
  /** What the request is about, for its errors. */
  readonly path: string;
  /** It goes to the bucket, and not to the object at `path`. */
  readonly isForBucket?: boolean;
  readonly query?: Query;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Buffer;
}

export class S3Error extends Error {
  override readonly name = 'S3Error';

  constructor(
    message: string,
    readonly status: number,
    /** Node's code, where one fits. */
    readonly code: string | undefined,
  ) {
    super(message);
  }
}

/** Signed requests to one bucket. */
export class S3Client {
  #region: string;
  readonly #signingKeys = new Map<string, ArrayBuffer>();

  constructor(
    private readonly settings: S3Settings,
    private readonly http: HttpClient,
    private readonly clock: Clock,
  ) {
    this.#region = settings.region;
  }

  /** Throws unless the status is a success. A passing failure is tried again, but not of a POST, which is not repeatable. */
  async send(request: S3Request): Promise<IncomingMessage> {
    for (let attempt = 0; ; attempt++) {
      const region = this.#region;
      try {
        return await this.#sendOnce(request);
      } catch (error) {
        const delayMs = RETRY_DELAYS_MS[attempt];
        const mayPass =
          error instanceof S3Error ? BUSY_STATUSES.includes(error.status) : error instanceof NoAnswerError;
        if (delayMs === undefined || !(region !== this.#region || (mayPass && request.method !== 'POST'))) {
          throw error instanceof S3Error ? error : new Error(this.#about(request, messageOf(error)), { cause: error });
        }
        await sleep(this.clock, delayMs);
      }
    }
  }

  async headers(request: S3Request): Promise<IncomingMessage['headers']> {
    const response = await this.send(request);
    await textOf(response);
    return response.headers;
  }

  /** The root of the answer. Completing an upload can fail after a status of 200, so its name is checked. */
  async xml(request: S3Request, rootName: string): Promise<Element> {
    const root = parseXml(await textOf(await this.send(request)));
    if (root?.localName !== rootName) throw this.#errorOf(request, 200, root);
    return root;
  }

  async #sendOnce(request: S3Request): Promise<IncomingMessage> {
    const { method, path, isForBucket, query = {}, body } = request;
    const url = new URL(this.settings.bucketUrl(this.#region) + (isForBucket ? '/' : escapePath(path)));
    url.search = queryString(query);
    const response = await this.http.send({ method, url, body, headers: await this.#sign(request, url) });
    const status = response.statusCode!;
    if (status >= 200 && status < 300) return response;
    const root = parseXml(await textOf(response));
    const region = response.headers['x-amz-bucket-region'] ?? (root && field(root, 'Region'));
    if ([301, 307, 400].includes(status) && typeof region === 'string' && /^[a-z\d-]+$/.test(region))
      this.#region = region;
    throw this.#errorOf(request, status, root);
  }

  async #sign({ method, headers, body = NO_BYTES }: S3Request, url: URL): Promise<Record<string, string>> {
    // The server checks the body against this. It is worked out off the main thread.
    const digest = Buffer.from(await subtle.digest('SHA-256', body)).toString('hex');
    const all = { ...headers, 'x-amz-content-sha256': digest };
    const { credentials } = this.settings;
    if (!credentials) return all;
    const scope = { service: 's3', region: this.#region, cache: this.#signingKeys };
    const signer = new AwsV4Signer({ ...credentials, ...scope, method, url: url.href, headers: all });
    return Object.fromEntries((await signer.sign()).headers);
  }

  #errorOf(request: S3Request, status: number, root: Element | undefined): S3Error {
    const name = root && field(root, 'Code');
    const bare = status === 403 ? 'access denied; check the keys and the policy' : `unexpected answer (HTTP ${status})`;
    const why = name ? `${name}: ${field(root, 'Message')}` : bare;
    return new S3Error(this.#about(request, why), status, name === 'NoSuchBucket' ? undefined : CODES[status]);
  }

  #about({ path }: S3Request, why: string): string {
    return `s3a://${this.settings.bucket}${path}: ${why}`;
  }
}

function parseXml(text: string): Element | undefined {
  try {
    return new DOMParser({ onError() {} }).parseFromString(text.trim(), 'text/xml').documentElement ?? undefined;
  } catch {
    return undefined;
  }
}

export function elements(parent: Element, name: string): Element[] {
  return [...parent.getElementsByTagName(name)];
}

export function field(parent: Element, name: string): string {
  return elements(parent, name)[0]?.textContent ?? '';
}
