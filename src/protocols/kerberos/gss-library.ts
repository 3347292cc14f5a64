/** The system's MIT GSSAPI library (RFC 2744), called through koffi. */
import { promisify } from 'node:util';
import { koffi } from '../../core/ffi.ts';

const LIBRARY_NAMES = [
  'libgssapi_krb5.so.2',
  '/opt/homebrew/opt/krb5/lib/libgssapi_krb5.dylib',
  '/usr/local/opt/krb5/lib/libgssapi_krb5.dylib',
];
const CONTINUE_NEEDED = 1;
const MAJOR_STATUS = 1;
const MINOR_STATUS = 2;

/** A pointer to something that the library owns, in an array so that a call can set it. */
export type Handle = [bigint | null];

export interface GssBuffer {
  length?: number;
  value?: Buffer | bigint | null;
}

function loadLibrary(): ReturnType<typeof koffi.load> {
  for (const name of LIBRARY_NAMES) {
    try {
      return koffi.load(name);
    } catch {}
  }
  throw new Error("Kerberos needs MIT's GSSAPI library: install libgssapi-krb5-2 (Debian) or krb5-libs (Red Hat)");
}

const library = loadLibrary();

koffi.struct('gss_buffer', { length: 'size_t', value: 'void *' });
koffi.struct('gss_oid', { length: 'uint32', elements: 'void *' });
koffi.struct('gss_oid_set', { count: 'size_t', elements: 'gss_oid *' });
koffi.struct('gss_setting', { key: 'str', value: 'str' });
koffi.struct('gss_settings', { count: 'uint32', elements: 'gss_setting *' });

/** Every function takes a place for its minor status first, and returns its major status. */
const declare = (name: string, parameters: string) => library.func(`uint32 ${name}(_Out_ uint32 *, ${parameters})`);

const displayStatus = declare('gss_display_status', 'uint32, int, void *, _Inout_ uint32 *, _Out_ gss_buffer *');
const releaseBuffer = declare('gss_release_buffer', 'gss_buffer *');

/** Copies what the library allocated, and frees it. */
export function take(output: GssBuffer): Buffer {
  if (!output.length) return Buffer.alloc(0);
  const copy = Buffer.from(new Uint8Array(koffi.view(output.value, Number(output.length))));
  releaseBuffer([0], output);
  return copy;
}

export const lend = (content: Buffer): GssBuffer => ({ length: content.length, value: content });

/** Whether the operation is complete. A replayed or reordered token counts as a failure. */
function check(major: number, minor: number): boolean {
  if (major <= CONTINUE_NEEDED) return major !== CONTINUE_NEEDED;
  const describe = (status: number, kind: number): string => {
    const text: GssBuffer = {};
    displayStatus([0], status, kind, null, [0], text);
    return take(text).toString();
  };
  const detail = minor === 0 ? '' : describe(minor, MINOR_STATUS);
  throw new Error(detail && detail !== 'Success' ? detail : describe(major, MAJOR_STATUS));
}

function immediate(name: string, parameters: string): (...args: unknown[]) => boolean {
  const native = declare(name, parameters);
  return (...args) => {
    const minor: [number] = [0];
    return check(native(minor, ...args), minor[0]);
  };
}

/** For what may wait for a KDC or a disk. */
function offThread(name: string, parameters: string): (...args: unknown[]) => Promise<boolean> {
  const native = promisify(declare(name, parameters).async) as (...args: unknown[]) => Promise<number>;
  return async (...args) => {
    const minor: [number] = [0];
    return check(await native(minor, ...args), minor[0]);
  };
}

export const gss = {
  importName: immediate('gss_import_name', 'gss_buffer *, gss_oid *, _Out_ void **'),
  displayName: immediate('gss_display_name', 'void *, _Out_ gss_buffer *, void *'),
  releaseName: immediate('gss_release_name', '_Inout_ void **'),
  acquireCredential: offThread(
    'gss_acquire_cred_from',
    'void *, uint32, gss_oid_set *, int, gss_settings *, _Out_ void **, void *, void *',
  ),
  inquireCredential: offThread('gss_inquire_cred', 'void *, _Out_ void **, void *, void *, void *'),
  releaseCredential: immediate('gss_release_cred', '_Inout_ void **'),
  initiate: offThread(
    'gss_init_sec_context',
    'void *, _Inout_ void **, void *, gss_oid *, uint32, uint32, void *, gss_buffer *, void *, _Out_ gss_buffer *, void *, void *',
  ),
  accept: offThread(
    'gss_accept_sec_context',
    '_Inout_ void **, void *, gss_buffer *, void *, _Out_ void **, void *, _Out_ gss_buffer *, void *, void *, void *',
  ),
  deleteContext: immediate('gss_delete_sec_context', '_Inout_ void **, void *'),
  wrap: immediate('gss_wrap', 'void *, int, uint32, gss_buffer *, void *, _Out_ gss_buffer *'),
  unwrap: immediate('gss_unwrap', 'void *, gss_buffer *, _Out_ gss_buffer *, _Out_ int *, void *'),
};
