/** The thread that runs compressors written in JavaScript or WebAssembly. An error ends it. */
import { createRequire } from 'node:module';
import { parentPort } from 'node:worker_threads';
import { zstdLibrary } from './libraries.ts';
import { compressLzo } from './lzo.ts';

/** The result has a buffer of its own. */
type Compressor = (data: Uint8Array) => Uint8Array;

interface Bzip2Library {
  compressBZ2(data: Uint8Array, level: number, workFactor: number): { error: number; output: Uint8Array };
  _free(address: number): void;
}

const LOADERS = {
  lzo: async () => compressLzo,
  async zstd() {
    const { compress } = await zstdLibrary();
    return (data) => compress(data, 3);
  },
  bzip2: () =>
    new Promise((resolve) => {
      // The library passes itself to its own `then`, so awaiting it would never end.
      createRequire(import.meta.url)('libbzip2-wasm')().then((library: Bzip2Library) => {
        resolve((data) => compressBzip2(library, data));
      });
    }),
} satisfies Record<string, () => Promise<Compressor>>;

function compressBzip2(library: Bzip2Library, data: Uint8Array): Uint8Array {
  const { error, output } = library.compressBZ2(data, 9, 30);
  if (error !== 0) throw new Error(`bzip2 failed with code ${error}`);
  const copy = output.slice();
  // The output is a view of memory that the library allocates and never frees.
  library._free(output.byteOffset);
  return copy;
}

export type Algorithm = keyof typeof LOADERS;

export interface Job {
  readonly algorithm: Algorithm;
  readonly data: Uint8Array<ArrayBuffer>;
}

const loaded = new Map<Algorithm, Compressor>();

parentPort!.on('message', async ({ algorithm, data }: Job) => {
  if (!loaded.has(algorithm)) loaded.set(algorithm, await LOADERS[algorithm]());
  const compressed = loaded.get(algorithm)!(data);
  parentPort!.postMessage(compressed, [compressed.buffer as ArrayBuffer]);
});
