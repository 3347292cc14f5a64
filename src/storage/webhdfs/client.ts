import type { IncomingMessage } from 'node:http';
import { codedError, hasCode, messageOf } from '../../core/errors.ts';
import { type HttpClient, NoAnswerError, textOf } from '../../protocols/http/client.ts';
import { escapePath, type Query, queryString } from '../../protocols/http/urls.ts';
import { initiateContext, type KerberosIdentity } from '../../protocols/kerberos/login.ts';

const CODES = new Map([
  ['FileNotFoundException', 'ENOENT'],
  ['FileAlreadyExistsException', 'EEXIST'],
  ['ParentNotDirectoryException', 'ENOTDIR'],
  ['PathIsNotEmptyDirectoryException', 'ENOTEMPTY'],
  ['AccessControlException', 'EACCES'],
  ['SecurityException', 'EACCES'],
  ['DSQuotaExceededException', 'ENOSPC'],
  ['NSQuotaExceededException', 'ENOSPC'],
  ['StandbyException', 'ESTANDBY'],
]);

export interface WebHdfsSettings {
  readonly uri: string;
  /** Of each NameNode, such as `http://host:9870`. */
  readonly origins: readonly string[];
  readonly user: string;
  readonly proxyUser: string | undefined;
  readonly kerberos: KerberosIdentity;
}

interface Call {
  readonly method: 'GET' | 'PUT' | 'DELETE';
  readonly path: string;
  readonly query: Query & { readonly op: string };
}

interface Content {
  readonly size: number;
  readonly chunks: AsyncIterable<Buffer>;
}

/** Calls to the active NameNode, and to the DataNodes that it names. */
export class WebHdfsClient {
  #active = 0;
  /** Known from the server's first challenge. */
  #needsKerberos = false;

  constructor(
    private readonly settings: WebHdfsSettings,
    private readonly http: HttpClient,
  ) {}

  json<T>(call: Call): Promise<T> {
    return this.#naming(call, async () => {
      const answer = parseJson(await textOf(await this.#callActive(call)));
      if (answer === undefined) throw new Error("the answer is not JSON; is this the NameNode's HTTP port?");
      return answer as T;
    });
  }

  /** The NameNode answers a call that moves data with the address where to make it. */
  transfer(call: Call, content?: Content): Promise<IncomingMessage> {
    return this.#naming(call, async () => {
      const first = await this.#callActive(call);
      const { location } = first.headers;
      // A gateway sends a file's content itself.
      if (first.statusCode === 200 && !content) return first;
      await textOf(first);
      const url = location ? URL.parse(location) : null;
      if (first.statusCode !== 307 || !url) throw new Error('the NameNode named no DataNode');
      if (this.settings.uri.startsWith('swebhdfs:') && url.protocol !== 'https:') {
        throw new Error(`the NameNode sends the data to ${url.origin}, which is not encrypted`);
      }
      // The address of a DataNode carries a token, so only a gateway, which names itself, needs the login.
      const headers = {
        ...(url.origin === this.settings.origins[this.#active] && (await this.#login(url))),
        ...(content && { 'content-type': 'application/octet-stream', 'content-length': `${content.size}` }),
      };
      const response = await accepted(
        await this.http.send({ method: call.method, url, headers, body: content?.chunks }),
      );
      if (response.statusCode! < 300) return response;
      response.destroy();
      throw new Error(`${url.origin} redirects the data again`);
    });
  }

  async #callActive(call: Call): Promise<IncomingMessage> {
    const { origins } = this.settings;
    const first = this.#active;
    const failures: string[] = [];
    for (let step = 0; step < origins.length; step++) {
      const index = (first + step) % origins.length;
      try {
        const response = await this.#call(origins[index]!, call);
        this.#active = index;
        return response;
      } catch (error) {
        if (!(error instanceof NoAnswerError || hasCode(error, 'ESTANDBY'))) throw error;
        failures.push(error instanceof NoAnswerError ? error.message : `${origins[index]} is on standby`);
      }
    }
    throw new Error(failures.join('; '));
  }

  async #call(origin: string, call: Call): Promise<IncomingMessage> {
    const { user, proxyUser } = this.settings;
    const withKerberos = this.#needsKerberos;
    const url = new URL(`${origin}/webhdfs/v1${escapePath(call.path)}`);
    url.search = queryString({ ...call.query, 'user.name': withKerberos ? undefined : user, doas: proxyUser });
    const response = await this.http.send({ method: call.method, url, headers: await this.#login(url) });
    const isChallenge =
      response.statusCode === 401 && /\bnegotiate\b/i.test(response.headers['www-authenticate'] ?? '');
    if (withKerberos || !isChallenge) return accepted(response);
    await textOf(response);
    this.#needsKerberos = true;
    return this.#call(origin, call);
  }

  async #login({ hostname }: URL): Promise<Record<string, string>> {
    if (!this.#needsKerberos) return {};
    const context = await initiateContext(this.settings.kerberos, { service: 'HTTP', host: hostname });
    return { authorization: `Negotiate ${(await context.step()).toString('base64')}` };
  }

  async #naming<T>({ path }: Call, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      const message = `${this.settings.uri}${path}: ${messageOf(error)}`;
      const code = [...CODES.values()].find((known) => hasCode(error, known));
      throw code ? codedError(code, message) : new Error(message);
    }
  }
}

async function accepted(response: IncomingMessage): Promise<IncomingMessage> {
  const status = response.statusCode!;
  if (status < 400) return response;
  const answer = parseJson(await textOf(response)) as { RemoteException?: Record<string, string | null> } | undefined;
  const { exception, message } = answer?.RemoteException ?? {};
  if (!exception) {
    if (status === 401 || status === 403) throw codedError('EACCES', `the login was refused (HTTP ${status})`);
    throw new Error(`unexpected answer (HTTP ${status}); is this the NameNode's HTTP port, with WebHDFS enabled?`);
  }
  // A stack trace may follow. A standby that cannot check a token wraps its exception in another.
  const line = (message ?? exception).split('\n', 1)[0]!;
  const code = CODES.get(line.includes('StandbyException') ? 'StandbyException' : exception);
  throw code ? codedError(code, line) : new Error(line);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
