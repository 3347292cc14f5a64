import { randomUUID } from 'node:crypto';
import { lstat, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Argument, Command } from 'commander';
import { FatalError, messageOf } from '../../core/errors.ts';
import type { FileStatus, FileSystem } from '../../storage/file-system.ts';
import { childrenOf, matching } from '../../storage/find.ts';
import { openFileSystem } from '../../storage/open-file-system.ts';
import { removeTree } from '../../storage/remove-tree.ts';
import { parseCommandLine } from '../command-line.ts';
import { putAll } from '../fs/put.ts';
import { createHost } from '../host.ts';
import { print, printable, printError } from '../output.ts';

interface Options {
  readonly recursive?: true;
  readonly R?: true;
  readonly json?: true;
  readonly principal?: string;
  readonly keytab?: string;
  readonly proxyUser?: string;
}

type Action = (fileSystem: FileSystem, file: FileStatus, options: Options) => Promise<void>;

const ACTIONS: Readonly<Record<string, Action>> = { ls, cat, rm: remove };

class OutputClosed extends Error {}

export default async function fs(args: string[]): Promise<number> {
  // As `hadoop fs` spells them.
  const words = args.map((word) => word.replace(/^-(?=(ls|cat|rm|put)$)/, ''));
  const { options, operands, ...launch } = parseCommandLine<Options>(fsCommand(), words);
  const [action = '', ...locations] = operands;
  const sources = action === 'put' ? locations.splice(0, locations.length - 1) : undefined;
  if (sources?.length === 0) throw new FatalError('put takes one or more local files, or -, and then where they go');
  const access = {
    ...(await createHost(launch)),
    // Made only if a pipe has to be staged for an upload.
    stateDirectory: join(tmpdir(), `millrace-fs-${randomUUID()}`),
    kerberosPrincipal: options.principal,
    kerberosKeytab: options.keytab,
    proxyUser: options.proxyUser,
  };

  let status = 0;
  const report = (error: unknown): void => {
    if (error instanceof OutputClosed) return;
    printError(`millrace fs ${action}: ${messageOf(error)}`);
    status = 1;
  };
  const runAt = async (location: string): Promise<void> => {
    const { fileSystem, path } = await openFileSystem(location, access);
    try {
      if (sources) return await putAll(sources, { fileSystem, path, isFolder: location.endsWith('/') }, access, report);
      for (const file of await matching(fileSystem, path)) {
        await ACTIONS[action]!(fileSystem, file, { ...options, ...(options.R && { recursive: true }) }).catch(report);
      }
    } finally {
      await fileSystem.close();
    }
  };
  for (const location of locations) await runAt(location).catch(report);
  await rm(access.stateDirectory, { recursive: true, force: true });
  return status;
}

function fsCommand(): Command {
  return new Command('millrace fs')
    .description('Lists, shows, stores or removes files wherever the hdfs sink can write.')
    .addArgument(new Argument('<action>').choices([...Object.keys(ACTIONS), 'put']))
    .argument('<location...>', 'as in hdfs.path, with * ? [] {} as wildcards; put takes local files or - before it')
    .option('-r, --recursive', 'ls and rm: take folders with all that is in them')
    .option('-R', 'the same')
    .option('--json', 'ls: print one JSON object per line')
    .option('--principal <name>', 'the Kerberos principal; by default, whoever ran kinit')
    .option('--keytab <file>', 'its keytab')
    .option('--proxy-user <name>', 'the user to act as');
}

async function output(chunk: string | Buffer): Promise<void> {
  if (!(await print(chunk))) throw new OutputClosed();
}

async function ls(fileSystem: FileSystem, file: FileStatus, options: Options): Promise<void> {
  let lines = '';
  for (const entry of file.isDirectory ? await childrenOf(fileSystem, file.path) : [file]) {
    const { isDirectory, size, modifiedMs } = entry;
    const location = fileSystem.uri + entry.path;
    const modified = modifiedMs ? new Date(modifiedMs).toISOString().replace(/\.\d+/, '') : null;
    const columns = `${(isDirectory ? 'folder' : `${size}`).padStart(12)}  ${(modified ?? '-').padEnd(20)}  ${location}`;
    lines += `${printable(options.json ? JSON.stringify({ location, isDirectory, size, modified }) : columns)}\n`;
    if (isDirectory && options.recursive && !(await isLink(fileSystem, entry.path))) {
      await output(lines);
      lines = '';
      await ls(fileSystem, entry, options);
    }
  }
  await output(lines);
}

async function cat(fileSystem: FileSystem, { path, isDirectory }: FileStatus): Promise<void> {
  if (isDirectory) throw new Error(`${fileSystem.uri}${path} is a folder; add /* to show its files`);
  for await (const chunk of fileSystem.read(path)) await output(chunk);
}

async function remove(fileSystem: FileSystem, { path, isDirectory }: FileStatus, options: Options): Promise<void> {
  if (path === '/') throw new Error(`${fileSystem.uri}/ is the root, which is never removed`);
  if (!isDirectory || (await isLink(fileSystem, path))) return fileSystem.remove(path);
  if (!options.recursive) throw new Error(`${fileSystem.uri}${path} is a folder; add -r to remove all of it`);
  await removeTree(fileSystem, path);
}

/** A local folder may be a link to one that lies elsewhere. */
async function isLink(fileSystem: FileSystem, path: string): Promise<boolean> {
  return fileSystem.uri === 'file://' && (await lstat(path)).isSymbolicLink();
}
