import type { Header } from '../../core/batch.ts';
import { keepShapeOf } from '../../core/shapes.ts';
import { CONTINUED_HEADER } from '../lines/framer.ts';

export const STATUS_HEADER = 'flume.syslog.status';

/** A header that is one value for as long as the rows agree. Every row is set, in order. */
class Column {
  #first: string | undefined;
  #values: (string | undefined)[] | undefined;

  constructor(private readonly count: number) {}

  /** Unless no row has it. */
  addTo(headers: Map<string, Header>, name: string): void {
    const header = this.#values ?? this.#first;
    if (header !== undefined) headers.set(name, header);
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
    const headers = new Map<string, Header>();
    this.facility.addTo(headers, 'Facility');
    this.severity.addTo(headers, 'Severity');
    this.priority.addTo(headers, isCapitalised ? 'Priority' : 'priority');
    this.version.addTo(headers, isCapitalised ? 'Version' : 'version');
    this.timestamp.addTo(headers, 'timestamp');
    this.host.addTo(headers, 'host');
    this.status.addTo(headers, STATUS_HEADER);
    this.continued.addTo(headers, CONTINUED_HEADER);
    return headers;
  }
}

keepShapeOf(new HeaderColumns(0));
