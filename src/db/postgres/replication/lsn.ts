/** An LSN is a byte's place in the WAL. A number holds it exactly for the first eight petabytes. */
const WORD = 2 ** 32;

/** From `16/B374D848`. */
export function parseLsn(text: string): number {
  const [high, low] = text.split('/').map((part) => Number.parseInt(part, 16));
  return high! * WORD + low!;
}

const PAGE = 2 ** 16;
const BYTES = Array.from({ length: 256 }, (_, byte) => byte.toString(16).toUpperCase().padStart(2, '0'));
/** Each transaction has an LSN to show, and all but its last four digits are mostly those of the one before. */
let latest = { page: -1, text: '' };

export function showLsn(lsn: number): string {
  const page = Math.floor(lsn / PAGE);
  if (page === latest.page) return latest.text + BYTES[(lsn >> 8) & 255] + BYTES[lsn & 255];
  const text = `${Math.floor(lsn / WORD).toString(16)}/${(lsn % WORD).toString(16)}`.toUpperCase();
  if (page % PAGE > 0) latest = { page, text: text.slice(0, -4) };
  return text;
}

export function int64At(view: DataView, at: number): number {
  return view.getInt32(at) * WORD + view.getUint32(at + 4);
}

const POSTGRES_EPOCH_US = Date.UTC(2000, 0) * 1000;

/** The protocol counts microseconds from the year 2000. */
export const timeUsAt = (view: DataView, at: number): number => int64At(view, at) + POSTGRES_EPOCH_US;
export const protocolTime = (timeMs: number): bigint => BigInt(Math.round(timeMs * 1000) - POSTGRES_EPOCH_US);
