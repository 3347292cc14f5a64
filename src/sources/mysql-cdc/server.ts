import type { TableName } from '../../core/changes.ts';
import { FatalError, hasCode } from '../../core/errors.ts';
import type { Address } from '../../db/address.ts';
import { type Connection, connect } from '../../db/connection.ts';
import { loadCharset, type Transcode } from '../../db/mysql/binlog/charsets.ts';
import { BinlogDump, type BinlogPosition, type DumpOptions } from '../../db/mysql/binlog/dump.ts';
import type { Flavour } from '../../db/mysql/ddl/catalog.ts';
import { charsetOfCollation } from '../../db/mysql/ddl/types.ts';
import { enclosed } from '../../db/sql.ts';
import type { CaptureFilter } from '../../engine/shared/capture/filter.ts';

export const SYSTEM_DATABASES = ['mysql', 'sys', 'information_schema', 'performance_schema'];

export type Head = BinlogPosition & { readonly gtids: string | undefined };

export async function textRows(connection: Connection, sql: string, values?: readonly string[]): Promise<string[][]> {
  return (await connection.query(sql, values)).rows.map((row) => row.map((cell) => cell?.toString() ?? ''));
}

/** What is known of the server, and the ways to ask it. Connections last for one task, so none can time out. */
export class Server implements Flavour {
  isMariadb = false;
  foldsNames = false;
  maxBytes: ReadonlyMap<string, number> = new Map();
  /** Differs on any other server, such as a replica that has taken over. */
  identity = '';
  variables: ReadonlyMap<string, string> = new Map();
  #account = '';
  #collations: ReadonlyMap<number, string> = new Map();
  readonly #charsets = new Map<string, Transcode | undefined>();
  readonly #ending = new AbortController();

  constructor(
    private readonly address: Address,
    readonly filter: CaptureFilter,
  ) {}

  async introduce(connection: Connection): Promise<void> {
    const pairs = async (sql: string) => (await textRows(connection, sql)) as [string, string][];
    this.variables = new Map(await pairs('SHOW GLOBAL VARIABLES'));
    this.isMariadb = /mariadb/i.test(this.variables.get('version')!);
    this.foldsNames = this.variables.get('lower_case_table_names') !== '0';
    this.identity = this.variables.get('server_uuid') ?? this.variables.get('server_id')!;
    const [, user, host] = /^(.*)@(.*)$/s.exec((await pairs('SELECT CURRENT_USER()'))[0]![0])!;
    this.#account = `${enclosed(user!, "'")}@${enclosed(host!, "'")}`;
    const charsets = await pairs('SELECT CHARACTER_SET_NAME, MAXLEN FROM information_schema.CHARACTER_SETS');
    this.maxBytes = new Map(charsets.map(([name, bytes]) => [charsetOfCollation(name), Number(bytes)]));
    // Since 10.10, MariaDB has collations whose id depends on the charset.
    const from = (view: string) => pairs(`SELECT ID, CHARACTER_SET_NAME FROM information_schema.${view}`);
    const collations = await from('COLLATION_CHARACTER_SET_APPLICABILITY').catch(() => from('COLLATIONS'));
    this.#collations = new Map(collations.map(([id, charset]) => [Number(id), charsetOfCollation(charset)]));
  }

  get hasGtids(): boolean {
    return this.isMariadb || this.variables.get('gtid_mode') === 'ON';
  }

  captures(table: TableName): boolean {
    return !SYSTEM_DATABASES.includes(table.database) && this.filter.has(table);
  }

  async connect(): Promise<Connection> {
    // A TINYINT(1) can hold any of 256 values.
    const parameters = { ...this.address.parameters, tinyint1isbit: 'false' };
    return connect({ ...this.address, parameters }, { utc: true });
  }

  async ask<T>(task: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = await this.connect();
    try {
      return await task(connection);
    } finally {
      await connection.close();
    }
  }

  /** The caller closes it, and so does `hangUp`. */
  dump(from: DumpOptions['from'], follow?: DumpOptions['follow']): Promise<BinlogDump> {
    return BinlogDump.open(this.address, { from, follow, isMariadb: this.isMariadb, signal: this.#ending.signal });
  }

  /** Calls `visit` at each event until it returns true or the log ends. */
  async scan(from: DumpOptions['from'], visit: (dump: BinlogDump) => boolean | Promise<boolean>): Promise<void> {
    const dump = await this.dump(from);
    try {
      do {
        while (dump.next()) {
          const isEnough = visit(dump);
          if (isEnough === true || (isEnough && (await isEnough))) return;
        }
      } while (await dump.fill().catch(this.orGrant('REPLICATION SLAVE')));
    } finally {
      dump.close();
    }
  }

  hangUp(): void {
    this.#ending.abort();
  }

  /** The row of the server's status: file, offset, databases logged, databases ignored, and in MySQL the GTIDs. */
  async status(connection: Connection): Promise<string[]> {
    const [row] = await textRows(connection, 'SHOW MASTER STATUS')
      .catch((error: unknown) =>
        hasCode(error, 'ER_PARSE_ERROR') ? textRows(connection, 'SHOW BINARY LOG STATUS') : Promise.reject(error),
      )
      .catch(this.orGrant('REPLICATION CLIENT'));
    return row!;
  }

  async head(connection: Connection): Promise<Head> {
    const [file, offset, , , gtids] = await this.status(connection);
    const head = await this.headAt({ file: file!, offset: Number(offset) }, connection);
    return this.variables.get('gtid_mode') === 'ON' ? { ...head, gtids } : head;
  }

  /** Only MariaDB can tell the GTIDs of any position. */
  async headAt({ file, offset }: BinlogPosition, connection: Connection): Promise<Head> {
    if (!this.isMariadb) return { file, offset, gtids: undefined };
    const { rows } = await connection.query('SELECT BINLOG_GTID_POS(?, ?)', [file, `${offset}`]);
    return { file, offset, gtids: rows[0]![0]?.toString() };
  }

  /** Turns a refusal into an error that has the statement to mend it. */
  orGrant(privilege: string, on = '*.*'): (error: unknown) => never {
    return (error) => {
      const isDenied = /^(ER_\w*ACCESS_DENIED_ERROR|1045|1142|1143|1227)$/.test(`${(error as { code?: string }).code}`);
      throw isDenied ? new FatalError(`the login lacks a privilege. ${this.grant(privilege, on)}`) : error;
    };
  }

  grant(privilege: string, on: string): string {
    return `Run: GRANT ${privilege} ON ${on} TO ${this.#account};`;
  }

  charsetOf(collation: number | undefined): string | undefined {
    return this.#collations.get(collation!);
  }

  async transcoder(charset: string | undefined): Promise<Transcode | undefined> {
    if (charset === undefined) return undefined;
    if (!this.#charsets.has(charset)) {
      const maxBytes = this.maxBytes.get(charset);
      if (!maxBytes) throw new FatalError(`the server does not have the charset ${charset}`);
      this.#charsets.set(charset, await loadCharset(charset, maxBytes, (sql) => this.ask((each) => each.query(sql))));
    }
    return this.#charsets.get(charset);
  }
}
