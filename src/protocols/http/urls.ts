import { unescape as percentDecoded } from 'node:querystring';

/** The `Authorization` header for a user and password, by default those in the URL. */
export function basicAuthorization(url: URL, user?: string, password = ''): string | undefined {
  const inUrl = (url.username || url.password) && percentDecoded(`${url.username}:${url.password}`);
  const pair = user === undefined ? inUrl : `${user}:${password}`;
  return pair ? `Basic ${Buffer.from(pair).toString('base64')}` : undefined;
}

export const withoutLogin = (url: URL): URL => new URL(url.origin + url.pathname + url.search);

/** Escapes all but RFC 3986's unreserved characters, so that no server can read a meaning into the text. */
function escapeComponent(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function escapePath(path: string): string {
  return path.split('/').map(escapeComponent).join('/');
}

export type Query = Readonly<Record<string, string | number | undefined>>;

export function queryString(query: Query): string {
  return Object.entries(query)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${escapeComponent(`${value}`)}`))
    .join('&');
}
