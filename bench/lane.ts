import { readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { accessLog } from './input.ts';

const LINES_A_PAGE = 1000;
/** A sink still syncs a folder after its last file has appeared, so emptied ones stay for a while. */
const KEPT_FOLDERS = 24;

/** A prime number of them, so that no rhythm of the feeding meets the same page each time. */
const PAGES = Array.from({ length: 17 }, (_, seed) => {
  return Buffer.from(`${Array.from({ length: LINES_A_PAGE }, accessLog(seed + 1)).join('\n')}\n`);
});

/**
 * An endless text that has to arrive whole and in order: pages of log lines, each behind a numbered line. Neither
 * making it nor checking it looks at a line, so the benchmark keeps up with an agent at a fraction of its CPU time.
 */
export class Lane {
  fedEvents = 0;
  fedBytes = 0;
  checkedBytes = 0;
  #fedPages = 0;
  #checkedPages = 0;
  /** What the output has to go on with. */
  #expected: Buffer[] = [];
  readonly #emptied: string[] = [];
  readonly #pagesToFeed: readonly Buffer[];

  /** `envelope` comes before each line that is fed, and is not expected back. */
  constructor(
    readonly name: string,
    private readonly envelope = '',
  ) {
    this.#pagesToFeed = envelope
      ? PAGES.map((page) => Buffer.from(`${page}`.replace(/.+\n/g, `${envelope}$&`)))
      : PAGES;
  }

  get bytesUnderWay(): number {
    return this.fedBytes - this.checkedBytes;
  }

  /** The next pages, with at least so many bytes. */
  next(bytes: number): Buffer[] {
    const chunks: Buffer[] = [];
    for (const goal = this.fedBytes + bytes; this.fedBytes < goal; this.#fedPages++) {
      const [title, page] = [this.#titleOf(this.#fedPages), this.#fedPages % PAGES.length];
      chunks.push(Buffer.from(this.envelope + title), this.#pagesToFeed[page]!);
      this.fedBytes += title.length + PAGES[page]!.length;
      this.fedEvents += 1 + LINES_A_PAGE;
    }
    return chunks;
  }

  /**
   * Checks and deletes the published files in the folders of `root`, up to the first that is still open. The names of
   * the folders and the files have to rise with time.
   */
  async consume(root: string): Promise<void> {
    // The newest is listed first: by the time a file is published, all before it exist.
    const folders = readdirSync(root)
      .map((name) => join(root, name))
      .filter((path) => !this.#emptied.includes(path));
    const listed = folders
      .sort()
      .reverse()
      .map((folder) => ({ folder, files: readdirSync(folder).sort() }));
    const passed: string[] = [];
    for (const { folder, files } of listed.reverse()) {
      for (const path of files.map((name) => join(folder, name))) {
        if (path.endsWith('.tmp')) return;
        const content = await readFile(path);
        this.#check(path.endsWith('.gz') ? gunzipSync(content, { chunkSize: 1 << 20 }) : content, path);
        unlinkSync(path);
        this.#emptied.push(...passed.splice(0));
        while (this.#emptied.length > KEPT_FOLDERS) rmdirSync(this.#emptied.shift()!);
      }
      passed.push(folder);
    }
  }

  #check(content: Buffer, path: string): void {
    if (content.length > this.bytesUnderWay) throw new Error(`wrong output: ${path} has more than was sent`);
    for (let at = 0; at < content.length; ) {
      if (this.#expected.length === 0) {
        const page = this.#checkedPages++;
        this.#expected = [Buffer.from(this.#titleOf(page)), PAGES[page % PAGES.length]!];
      }
      const expected = this.#expected.shift()!;
      const found = content.subarray(at, at + expected.length);
      if (!found.equals(expected.subarray(0, found.length))) {
        const [wanted, got] = [expected, found].map((bytes) => JSON.stringify(bytes.toString('latin1', 0, 160)));
        throw new Error(`wrong output after byte ${at} of ${path}\n  expected ${wanted}\n  found    ${got}`);
      }
      if (found.length < expected.length) this.#expected.unshift(expected.subarray(found.length));
      at += found.length;
    }
    this.checkedBytes += content.length;
  }

  #titleOf(page: number): string {
    return `page ${page} of ${this.name}\n`;
  }
}
