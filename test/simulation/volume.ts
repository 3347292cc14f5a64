import { basename, dirname } from 'node:path';

const SECTOR_BYTES = 64;
const ZEROS = Buffer.alloc(1 << 20);

export const failure = (code, path) => Object.assign(new Error(`${code}: simulated, '${path}'`), { code });

/** A file's content at one moment. It never changes, and its zeros at the end take no memory: journals reserve many. */
class Image {
  constructor(bytes, size = bytes.length) {
    this.bytes = bytes;
    this.size = size;
  }

  read(into, position) {
    const length = Math.max(0, Math.min(into.length, this.size - position));
    into.fill(0, position < this.bytes.length ? this.bytes.copy(into, 0, position) : 0, length);
    return length;
  }

  with(bytes, position) {
    const end = position + bytes.length;
    const size = Math.max(this.size, end);
    if (position >= this.bytes.length && bytes.equals(ZEROS.subarray(0, bytes.length)))
      return new Image(this.bytes, size);
    const changed = Buffer.concat([this.bytes], Math.max(this.bytes.length, end));
    changed.set(bytes, position);
    return new Image(changed, size);
  }
}

const EMPTY = new Image(Buffer.alloc(0));

class Inode {
  image = EMPTY;
  durable = EMPTY;
  openCount = 0;
  #syncs = { begun: 0, done: 0 };

  constructor(number, modifiedMs) {
    this.number = number;
    this.modifiedMs = modifiedMs;
  }

  get content() {
    return Buffer.concat([this.image.bytes], this.image.size);
  }

  /** Returns the step that makes the present content durable, unless a later sync has overtaken it. */
  beginSync() {
    const [covered, number] = [this.image, ++this.#syncs.begun];
    return () => {
      if (number > this.#syncs.done) [this.durable, this.#syncs.done] = [covered, number];
    };
  }
}

/**
 * A disk that promises no more than POSIX does. A power cut keeps any subset of the sectors and of the changes of name
 * that were not synced. Inode numbers are used again.
 */
export class Volume {
  files = new Map();
  directories = new Set(['/']);
  /** What may still be written; `Infinity` unless the disk is being filled. */
  room = Number.POSITIVE_INFINITY;
  watchers = new Set();
  /** The files that were made shorter. */
  cuts = [];
  changedAt = 0;
  #durableFiles = new Map();
  #unsyncedNames = [];
  #inodes = new Set();

  constructor(world) {
    this.world = world;
  }

  makeDirectory(path) {
    for (let each = path; !this.directories.has(each); each = dirname(each)) this.directories.add(each);
  }

  create(path) {
    if (!this.directories.has(dirname(path))) throw failure('ENOENT', path);
    const live = new Set([...this.files.values(), ...this.#durableFiles.values()]);
    for (const inode of this.#inodes) if (!live.has(inode) && inode.openCount === 0) this.#inodes.delete(inode);
    const taken = new Set([...this.#inodes].map(({ number }) => number));
    let number = 2n ** 60n;
    while (taken.has(number)) number++;
    const inode = new Inode(number, this.world.now);
    this.#inodes.add(inode);
    this.#changeNames([[path, inode]]);
    return inode;
  }

  write(path, inode, bytes, position) {
    const fitting = Math.max(0, Math.min(bytes.length, inode.image.size - position + this.room));
    this.#setImage(path, inode, inode.image.with(bytes.subarray(0, fitting), position));
    if (fitting < bytes.length) throw failure('ENOSPC', path);
  }

  truncate(path, inode, size) {
    if (size < inode.image.size) this.cuts.push(path);
    this.#setImage(path, inode, new Image(inode.image.bytes.subarray(0, size), size));
  }

  rename(from, to) {
    const inode = this.files.get(from);
    if (!inode) throw failure('ENOENT', from);
    this.room += this.files.get(to)?.image.size ?? 0;
    this.#changeNames([
      [from, undefined],
      [to, inode],
    ]);
  }

  remove(path) {
    if (!this.files.has(path)) return;
    this.room += this.files.get(path).image.size;
    this.#changeNames([[path, undefined]]);
  }

  /** Returns the step that makes the directory's present names durable. */
  beginDirectorySync(directory) {
    const covered = this.#unsyncedNames.filter((change) => change.some(([path]) => dirname(path) === directory));
    return () => {
      for (const change of covered) if (this.#unsyncedNames.includes(change)) apply(this.#durableFiles, change);
      this.#unsyncedNames = this.#unsyncedNames.filter((change) => !covered.includes(change));
    };
  }

  get hasUnsynced() {
    return this.#unsyncedNames.length > 0 || [...this.files.values()].some(({ image, durable }) => image !== durable);
  }

  cutPower() {
    const survival = this.world.pick([0, 0.5, 0.9]);
    for (const change of this.#unsyncedNames) if (this.world.chance(survival)) apply(this.#durableFiles, change);
    this.#unsyncedNames = [];
    this.files = new Map(this.#durableFiles);
    for (const inode of this.files.values()) {
      const { image, durable } = inode;
      if (image === durable) continue;
      const { size } = this.world.pick([image, image, durable]);
      const left = Buffer.concat([durable.bytes], Math.min(size, Math.max(image.bytes.length, durable.bytes.length)));
      for (let at = 0; at < left.length; at += SECTOR_BYTES) {
        if (this.world.chance(survival)) image.read(left.subarray(at, at + SECTOR_BYTES), at);
      }
      inode.image = new Image(left, size);
      inode.beginSync()();
    }
  }

  /** `change` alters the file's bytes, as a failing medium would. */
  damage(path, change) {
    const inode = this.files.get(path);
    const { content } = inode;
    change(content);
    inode.image = new Image(content);
    inode.beginSync()();
  }

  pathsBelow(directory) {
    return [...this.files.keys()].filter((path) => path.startsWith(`${directory}/`)).sort();
  }

  /** Another program's doing: durable at once, and never short of room. */
  append(path, text) {
    const inode = this.files.get(path) ?? this.create(path);
    const { room } = this;
    this.#setImage(path, inode, inode.image.with(Buffer.from(text), inode.image.size));
    this.room = room;
    inode.beginSync()();
    this.beginDirectorySync(dirname(path))();
  }

  #setImage(path, inode, image) {
    this.room -= image.size - inode.image.size;
    inode.image = image;
    inode.modifiedMs = this.world.now;
    this.#announce(path, 'content');
  }

  #changeNames(change) {
    apply(this.files, change);
    this.#unsyncedNames.push(change);
    for (const [path] of change) this.#announce(path, 'name');
  }

  #announce(path, what) {
    this.changedAt = this.world.now;
    for (const { directory, changed } of this.watchers) if (directory === dirname(path)) changed(basename(path), what);
  }
}

function apply(files, change) {
  for (const [path, inode] of change) {
    if (inode) files.set(path, inode);
    else files.delete(path);
  }
}
