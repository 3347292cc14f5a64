import { randomUUID } from 'node:crypto';
import { posix } from 'node:path';
import { BLOCK_BYTES } from '../../core/blocks.ts';
import { codedError, hasCode } from '../../core/errors.ts';
import { type HttpClient, textOf } from '../../protocols/http/client.ts';
import type { Query } from '../../protocols/http/urls.ts';
import type { FileStatus } from '../file-system.ts';
import type { Upload, UploadStore } from '../staging/upload-store.ts';
import type { WebHdfsClient } from './client.ts';

interface RemoteStatus {
  readonly pathSuffix: string;
  readonly type: string;
  readonly length: number;
  readonly modificationTime: number;
}

/**
 * A file is uploaded as a draft in a hidden folder, and renamed. The draft is remembered between the two steps, so one
 * that is remembered and gone has been renamed.
 *
 * A busy DataNode may carry out a request long after its sender has died. So each attempt has a draft of its own, and
 * no draft can be created once the folder is gone.
 */
export class WebHdfsStore implements UploadStore {
  constructor(
    readonly uri: string,
    private readonly client: WebHdfsClient,
    private readonly http: HttpClient,
    /** The replication and block size of new files. */
    private readonly layout: Query,
  ) {}

  async upload(upload: Upload): Promise<void> {
    const folder = posix.join(posix.dirname(upload.path), `.millrace-${upload.id}`);
    const hasArrived = (await this.#resume(upload)) || (await this.#send(upload, folder));
    await this.#removeAll(folder);
    if (!hasArrived) throw codedError('EEXIST', `${this.uri}${upload.path} exists already`);
  }

  async status(path: string): Promise<FileStatus | undefined> {
    try {
      const call = { method: 'GET', path, query: { op: 'GETFILESTATUS' } } as const;
      return statusOf(path, (await this.client.json<{ FileStatus: RemoteStatus }>(call)).FileStatus);
    } catch (error) {
      if (hasCode(error, 'ENOENT')) return undefined;
      throw error;
    }
  }

  async list(path: string): Promise<FileStatus[]> {
    const call = { method: 'GET', path, query: { op: 'LISTSTATUS' } } as const;
    const { FileStatuses } = await this.client.json<{ FileStatuses: { FileStatus: RemoteStatus[] } }>(call);
    return FileStatuses.FileStatus.map((status) => statusOf(path, status));
  }

  async *read(path: string): AsyncIterable<Buffer> {
    yield* await this.client.transfer({ method: 'GET', path, query: { op: 'OPEN' } });
  }

  async remove(path: string): Promise<void> {
    await this.client.json({ method: 'DELETE', path, query: { op: 'DELETE', recursive: 'false' } });
  }

  async home(): Promise<string> {
    return (await this.client.json<{ Path: string }>({ method: 'GET', path: '/', query: { op: 'GETHOMEDIRECTORY' } }))
      .Path;
  }

  async close(): Promise<void> {
    this.http.close();
  }

  async #resume(upload: Upload): Promise<boolean> {
    return upload.memo !== undefined && this.#finish(upload.memo, upload);
  }

  /** False if the name is taken. */
  async #send(upload: Upload, folder: string): Promise<boolean> {
    const { path } = upload;
    if (await this.status(path)) return false;
    const draft = posix.join(folder, randomUUID());
    try {
      await this.client.json({ method: 'PUT', path: folder, query: { op: 'MKDIRS' } });
      await this.#create(draft, upload);
    } catch (error) {
      await this.#removeAll(folder).catch(() => {});
      throw error;
    }
    await upload.remember(draft);
    if (await this.#finish(draft, upload)) return true;
    if (!(await this.status(path))) throw new Error(`${this.uri}${path}: the NameNode refused the rename`);
    return false;
  }

  async #removeAll(path: string): Promise<void> {
    await this.client.json({ method: 'DELETE', path, query: { op: 'DELETE', recursive: 'true' } });
  }

  async #create(path: string, { size, read }: Upload): Promise<void> {
    async function* chunks(): AsyncIterable<Buffer> {
      for (let at = 0; at < size; at += BLOCK_BYTES) yield await read(at, Math.min(BLOCK_BYTES, size - at));
    }
    // The local copy is about to go, so the DataNodes must sync theirs.
    const query = { op: 'CREATE', createparent: 'false', createflag: 'create,sync_block', ...this.layout };
    await textOf(await this.client.transfer({ method: 'PUT', path, query }, { size, chunks: chunks() }));
    const stored = (await this.status(path))?.size ?? 0;
    if (stored !== size) throw new Error(`${this.uri}${path} holds ${stored} of the ${size} bytes that were sent`);
  }

  /** Whether the draft has the final name now, by this rename or by an earlier one whose answer was lost. */
  async #finish(draft: string, { path, size, remember }: Upload): Promise<boolean> {
    const rename = { method: 'PUT', path: draft, query: { op: 'RENAME', destination: path } } as const;
    // A rename onto a folder would move the file into it.
    if (!(await this.status(path)) && (await this.client.json<{ boolean: boolean }>(rename)).boolean) return true;
    if (!(await this.status(draft)) && (await this.status(path))?.size === size) return true;
    // The draft is about to be removed, which must not pass for a rename.
    await remember(undefined);
    return false;
  }
}

function statusOf(parent: string, { pathSuffix, type, length, modificationTime }: RemoteStatus): FileStatus {
  return {
    path: posix.join(parent, pathSuffix),
    isDirectory: type === 'DIRECTORY',
    size: length,
    modifiedMs: modificationTime,
  };
}
