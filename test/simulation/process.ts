import { basename, dirname } from 'node:path';
import { Log } from '../../dist/core/log.js';
import { failure } from './volume.ts';

/** One life of an agent: its view of the volume and the clock. Once it is killed, nothing it began ever finishes. */
export class SimulatedProcess {
  isAlive = true;
  /** The chance that a write or a sync fails. */
  errorRate = 0;
  /** Hears of each call on the disk just before it takes effect, and again if it is answered late. It may `kill`. */
  onStep = (_operation) => {};
  #cleanups = new Set();

  constructor(world, volume, logged = []) {
    this.world = world;
    this.volume = volume;
    this.host = {
      disk: this.#disk(),
      clock: { now: () => Math.floor(world.now), after: (delayMs, action) => this.#after(delayMs, action) },
      log: new Log('info', ({ level, subject, message }) =>
        logged.push(`${world.now} ${level} [${subject}] ${message}`),
      ),
      env: {},
      systemProperties: new Map([['user.home', '/home']]),
      confDirectory: undefined,
    };
  }

  kill() {
    this.isAlive = false;
    for (const cleanUp of this.#cleanups) cleanUp();
  }

  #after(delayMs, action) {
    return this.world.after(delayMs, () => this.isAlive && action());
  }

  /** A call takes effect at one moment and may be answered at a later one, so calls overtake each other. */
  #call(operation, effect, slowestMs = 1) {
    const step = (action) =>
      this.#after(this.world.below(slowestMs * 8) / 16, () => {
        this.onStep(operation);
        if (this.isAlive) action();
      });
    return new Promise((resolve, reject) => {
      step(() => {
        try {
          const result = effect();
          if (this.world.chance(0.25)) step(() => resolve(result));
          else resolve(result);
        } catch (error) {
          reject(error);
        }
      });
    });
  }

  #mayFail(path) {
    if (this.world.chance(this.errorRate)) throw failure('EIO', path);
  }

  /** Returns the way to clean up earlier. */
  whileAlive(cleanUp) {
    this.#cleanups.add(cleanUp);
    return () => this.#cleanups.delete(cleanUp) && cleanUp();
  }

  #infoOf(inode) {
    const links = [...this.volume.files.values()].includes(inode) ? 1 : 0;
    const { image, number, modifiedMs } = inode;
    return { kind: 'file', size: image.size, inode: number, device: 1n, links, modifiedMs: Math.floor(modifiedMs) };
  }

  #open(path, mode) {
    const { volume } = this;
    if (mode === 'read' && !volume.files.has(path)) throw failure('ENOENT', path);
    if (mode === 'create' && volume.files.has(path)) throw failure('EEXIST', path);
    const inode = volume.files.get(path) ?? volume.create(path);
    inode.openCount++;
    const close = this.whileAlive(() => inode.openCount--);
    return {
      read: (into, at) => this.#call('read', () => inode.image.read(into, at)),
      write: (chunks, at) =>
        this.#call('write', () => {
          const bytes = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
          const isFailing = this.world.chance(this.errorRate);
          volume.write(path, inode, isFailing ? bytes.subarray(0, this.world.below(bytes.length)) : bytes, at);
          if (isFailing) throw failure('EIO', path);
        }),
      truncate: (size) => this.#call('truncate', () => volume.truncate(path, inode, size)),
      sync: () => {
        const finish = inode.beginSync();
        return this.#call('sync', () => this.#mayFail(path) ?? finish(), 8);
      },
      stat: () => this.#call('stat', () => this.#infoOf(inode)),
      close: () => this.#call('close', close),
    };
  }

  #list(directory) {
    const { files, directories } = this.volume;
    if (!directories.has(directory)) throw failure('ENOENT', directory);
    const within = (paths, kind) =>
      [...paths]
        .filter((path) => path !== '/' && path.startsWith(directory) && dirname(path) === directory)
        .map((path) => ({ name: basename(path), kind }));
    return [...within(files.keys(), 'file'), ...within(directories, 'directory')];
  }

  #disk() {
    const { volume } = this;
    const folder = { kind: 'directory', size: 0, inode: 1n, device: 1n, links: 1 };
    return {
      open: (path, mode) => this.#call('open', () => this.#open(path, mode)),
      stat: (path) =>
        this.#call('stat', () => {
          if (volume.directories.has(path)) return { ...folder, modifiedMs: Math.floor(this.world.now) };
          return volume.files.has(path) ? this.#infoOf(volume.files.get(path)) : undefined;
        }),
      list: (directory) => this.#call('list', () => this.#list(directory)),
      makeDirectory: (directory) => this.#call('makeDirectory', () => volume.makeDirectory(directory)),
      syncDirectory: (directory) => this.#call('syncDirectory', volume.beginDirectorySync(directory), 8),
      rename: (from, to) => this.#call('rename', () => volume.rename(from, to)),
      remove: (path) => this.#call('remove', () => volume.remove(path)),
      freeBytes: () => this.#call('freeBytes', () => volume.room),
      lock: () => this.#call('lock', () => async () => {}),
      watch: (directory, changed) => {
        const watcher = { directory, changed: (...news) => this.#after(0.25, () => changed(...news)) };
        volume.watchers.add(watcher);
        return this.whileAlive(() => volume.watchers.delete(watcher));
      },
    };
  }
}
