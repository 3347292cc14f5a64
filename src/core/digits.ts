const TRIPLES = Array.from({ length: 1000 }, (_, value) => `${value}`.padStart(3, '0'));
let latest = { thousands: 0, text: '' };

/** As `String`, for a whole number that counts up. That is slow for a new number, and keeps each result in a cache. */
export function digitsOf(count: number | bigint): string {
  if (typeof count === 'bigint' || count < 1000) return `${count}`;
  const thousands = Math.floor(count / 1000);
  if (thousands !== latest.thousands) latest = { thousands, text: `${thousands}` };
  return latest.text + TRIPLES[count - thousands * 1000];
}
