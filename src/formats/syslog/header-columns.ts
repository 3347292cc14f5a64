import type { Header } from '../../core/batch.ts';
import { keepShapeOf } from '../../core/shapes.ts';
import { CONTINUED_HEADER } from '../lines/framer.ts';

export const STATUS_HEADER = 'flume.syslog.status';

/** A header that is one value for as long as the rows agree. Every row is set, in order. */
class Column {
  #first: string | undefined;
  #values: (string | undefined)[] | undefined;

  constructor(private readonly count: number) {}

  get header(): Header | undefined {
    return this.#values ?? this.#first;
  }

  set(row: number, value: string | undefined): void {
    if (this.#values) this.#values[row] = value;
    else if (value !== this.#first) this.#change(row, value);
  }

  #change(row: number, value: string | undefined): void {
    if (row === 0) {
      this.#first = value;
    } else {
      this.#values = new Array(this.count).fill(this.#first, 0, row);
      this.#values[row] = value;
    }
  }
}

/** The headers of one batch of syslog events. */
export class HeaderColumns {
  readonly facility: Column;
  readonly severity: Column;
  readonly priority: Column;
  readonly version: Column;
  readonly timestamp: Column;
  readonly host: Column;
  readonly status: Column;
  readonly continued: Column;

  constructor(count: number) {
    this.facility = new Column(count);
    this.severity = new Column(count);
    this.priority = new Column(count);
    this.version = new Column(count);
    this.timestamp = new Column(count);
    this.host = new Column(count);
    this.status = new Column(count);
    this.continued = new Column(count);
  }

  named(isCapitalised: boolean): Map<string, Header> {
    const columns = {
      Facility: this.facility,
      Severity: this.severity,
      [isCapitalised ? 'Priority' : 'priority']: this.priority,
      [isCapitalised ? 'Version' : 'version']: this.version,
      timestamp: this.timestamp,
      host: this.host,
      [STATUS_HEADER]: this.status,
      [CONTINUED_HEADER]: this.continued,
    };
    const headers = new Map<string, Header>();
    for (const [name, { header }] of Object.entries(columns)) if (header !== undefined) headers.set(name, header);
    return headers;
  }
}

keepShapeOf(new HeaderColumns(0));
