/** Each is loaded when it is first used. An `import()` for every block would cost more than a small block does. */

function once<T>(load: () => Promise<T>): () => Promise<T> {
  let loaded: Promise<T> | undefined;
  return () => {
    loaded ??= load();
    return loaded;
  };
}

export const snappyLibrary = once(() => import('snappy'));
export const lz4Library = once(() => import('lz4-napi'));
export const zstdLibrary = once(async () => {
  const library = await import('@bokuweb/zstd-wasm');
  await library.init();
  return library;
});
