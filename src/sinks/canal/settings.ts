import type { Review } from '../../config/declaration.ts';
import { choice, flag, integer, parsed, port, type Settings, secret, text } from '../../config/property.ts';
import { compileFilter, excessOver } from '../../formats/changes/canal/rules.ts';

export const properties = {
  bind: text()
    .optional()
    .describe('The address to listen on. By default 127.0.0.1, or all addresses if there is a `passwd`.'),
  port: port().default(11_111).describe('Sinks with different destinations may share one.'),
  destination: text().default('example').describe('The name by which clients ask for this sink.'),
  user: text().optional().describe('The user that clients must name.'),
  passwd: secret()
    .regex(/^[\da-f]{40}$/i, "expected the 40 hexadecimal digits of SELECT SHA1(UNHEX(SHA1('the password')))")
    .optional()
    .describe('As in Canal, not the password but the SHA-1 of its SHA-1, in hexadecimal.'),
  filter: parsed(compileFilter)
    .optional()
    .describe('Patterns of `database.table` for a client that subscribes without any.'),
  captured: parsed(excessOver)
    .optional()
    .describe('The same for the tables that the source reads. A client whose filter may match others is refused.'),
  'batch.mode': choice(['MEMSIZE', 'ITEMSIZE'])
    .default('MEMSIZE')
    .describe("Whether a client's batch size counts units of memory or entries."),
  'batch.unit': integer(1).default(1024).describe('The bytes in such a unit.'),
  'ddl.isolation': flag().default(false).describe('Give each statement a batch of its own.'),
  'max-connections': integer(1)
    .default(256)
    .describe('Further clients of the port are refused while this many are connected.'),
};

export type CanalSinkSettings = Settings<typeof properties>;

/** Nothing means every address. The rows of a database are not offered to a network without being asked for. */
export function hostOf({ bind, passwd }: CanalSinkSettings): string | undefined {
  return bind ?? (passwd ? undefined : '127.0.0.1');
}

export function reviewSettings(settings: CanalSinkSettings, review: Review): void {
  const { bind, user, passwd } = settings;
  review.claim('destination', `the destination ${settings.destination} on port ${settings.port}`);
  review.needs('type', 'operation', 'Feed it from a mysql-cdc source with format = canal-entry.');
  if (user && !passwd) review.error('user', 'a user needs a password', 'Set passwd too.');
  if (bind && !passwd && !/^(127\.[\d.]+|::1|localhost)$/i.test(bind)) {
    review.warn('bind', 'whoever reaches this address can read and discard the changes', 'Set user and passwd.');
  }
}
