import { codedError, unlessMissing } from '../../core/errors.ts';
import { HttpClient } from '../../protocols/http/client.ts';
import type { FileStatus } from '../file-system.ts';
import type { FileSystemOptions, OpenStore } from '../file-system-scheme.ts';
import { hadoopIdentity, homeDirectory } from '../hadoop/identity.ts';
import { StagedFileSystem } from '../staging/staged-file-system.ts';
import type { Upload, UploadStore } from '../staging/upload-store.ts';
import { elements, field, S3Client } from './client.ts';
import { type S3Settings, s3Settings } from './settings.ts';
import { S3Uploader } from './uploader.ts';

export const open: OpenStore = async ({ authority, configuration }, options) => ({
  fileSystem: await StagedFileSystem.open(
    new S3Store(s3Settings(authority, configuration, options.env), options),
    options,
  ),
  workingDirectory: () => homeDirectory(configuration, hadoopIdentity(configuration, options)),
});

/** A folder is there while a key starts with its name and a slash. Hadoop marks an empty one with just that key. */
class S3Store implements UploadStore {
  readonly uri: string;
  readonly #http: HttpClient;
  readonly #client: S3Client;
  readonly #uploader: S3Uploader;

  constructor(settings: S3Settings, { callTimeoutMs, clock, log }: FileSystemOptions) {
    this.uri = `s3a://${settings.bucket}`;
    // Servers take their time over joining the parts of a large object.
    this.#http = new HttpClient({ silenceMs: Math.max(callTimeoutMs ?? 0, 60_000) });
    this.#client = new S3Client(settings, this.#http, clock);
    this.#uploader = new S3Uploader(this.#client, settings, log);
  }

  upload(upload: Upload): Promise<void> {
    return this.#uploader.upload(upload);
  }

  async status(path: string): Promise<FileStatus | undefined> {
    const headers = path !== '/' && (await unlessMissing(this.#client.headers({ method: 'HEAD', path })));
    if (headers) return file(path, headers['content-length'], headers['last-modified']);
    const { entries } = await this.#page(path, 1);
    return entries.length > 0 || path === '/' ? folder(path) : undefined;
  }

  async list(directory: string): Promise<FileStatus[]> {
    const all: FileStatus[] = [];
    let next: string | undefined;
    do {
      const page = await this.#page(directory, 1000, next);
      all.push(...page.entries);
      next = page.next;
    } while (next);
    if (all.length === 0 && directory !== '/') throw codedError('ENOENT', `${this.uri}${directory}: no such folder`);
    return all.filter(({ path }) => !path.endsWith('/'));
  }

  async *read(path: string): AsyncIterable<Buffer> {
    yield* await this.#client.send({ method: 'GET', path });
  }

  async remove(path: string): Promise<void> {
    const status = await this.status(path);
    if (!status) return;
    if (status.isDirectory && (path === '/' || (await this.list(path)).length > 0)) {
      throw codedError('ENOTEMPTY', `${this.uri}${path} is not empty`);
    }
    await this.#client.headers({ method: 'DELETE', path: status.isDirectory ? `${path}/` : path });
  }

  async close(): Promise<void> {
    this.#http.close();
  }

  async #page(path: string, most: number, token?: string): Promise<{ entries: FileStatus[]; next: string }> {
    const prefix = path === '/' ? '' : `${path.slice(1)}/`;
    const query = { 'list-type': 2, delimiter: '/', prefix, 'max-keys': most, 'continuation-token': token };
    const result = await this.#client.xml({ method: 'GET', path, isForBucket: true, query }, 'ListBucketResult');
    const folders = elements(result, 'CommonPrefixes').map((entry) =>
      folder(`/${field(entry, 'Prefix').slice(0, -1)}`),
    );
    const files = elements(result, 'Contents').map((entry) =>
      file(`/${field(entry, 'Key')}`, field(entry, 'Size'), field(entry, 'LastModified')),
    );
    return { entries: [...folders, ...files], next: field(result, 'NextContinuationToken') };
  }
}

function file(path: string, size = '0', modified = ''): FileStatus {
  return { path, isDirectory: false, size: Number(size), modifiedMs: Date.parse(modified) || 0 };
}

function folder(path: string): FileStatus {
  return { path, isDirectory: true, size: 0, modifiedMs: 0 };
}
