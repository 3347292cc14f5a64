import type { Secrets } from '../config/secrets.ts';
import { HttpClient, textOf } from '../protocols/http/client.ts';
import { basicAuthorization, withoutLogin } from '../protocols/http/urls.ts';

interface Login {
  readonly confUser?: string;
  readonly confPassword?: string;
}

/** A config behind an HTTP address. */
export class RemoteConfig {
  readonly #client = new HttpClient();
  readonly #url: URL;
  readonly #headers: Record<string, string> = {};
  #last: { text: string; condition: Record<string, string> } | undefined;

  /** A login in the address wins over the one in the options. */
  constructor(url: URL, { confUser, confPassword }: Login, secrets: Secrets) {
    const authorization = basicAuthorization(url, url.username ? undefined : confUser, confPassword);
    this.#url = withoutLogin(url);
    if (!authorization) return;
    secrets.add(authorization.replace('Basic ', ''));
    this.#headers.authorization = authorization;
  }

  async read(): Promise<string> {
    const last = this.#last;
    const headers = { ...this.#headers, ...last?.condition };
    const response = await this.#client.send({ method: 'GET', url: this.#url, headers });
    const { statusCode: status = 0 } = response;
    if (status !== 200) {
      response.destroy();
      if (status === 304 && last) return last.text;
      throw new Error(`the server answered ${status}${adviceOn(status)}`);
    }
    const text = await textOf(response);
    const { etag, date, 'last-modified': modified } = response.headers;
    // A time counts whole seconds, so it could hide a second change within the second of this answer.
    const byTime: Record<string, string> = modified && modified !== date ? { 'if-modified-since': modified } : {};
    this.#last = { text, condition: etag ? { 'if-none-match': etag } : byTime };
    return text;
  }
}

function adviceOn(status: number): string {
  if (status === 401 || status === 403) return ': check --conf-user and --conf-password';
  return status >= 300 && status < 400 ? ', and a redirect is not followed: name the final address' : '';
}
