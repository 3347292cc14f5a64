/** What configs need of zod. The build bundles it, since its hundred modules would take a fifth of each start. */
export { NEVER, number, record, string, unknown } from 'zod';
