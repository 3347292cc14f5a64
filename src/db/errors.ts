import { FatalError } from '../core/errors.ts';

/**
 * Whose fault a failure is. A `row` has a value that the table refuses, and the others may be fine. An `outage` may
 * pass: a lost connection, a deadlock, a full disk. A `request` needs the operator: bad SQL, a login, a privilege.
 */
export type Fault = 'row' | 'outage' | 'request';

export class DatabaseError extends Error {
  override readonly name = 'DatabaseError';
  readonly fault: Fault;
  /** The driver's name for it: `ER_DUP_ENTRY`, PostgreSQL's SQLSTATE, `SQLITE_BUSY` or `ECONNRESET`. */
  readonly code: string | undefined;

  constructor(message: string, fault: Fault, code?: string) {
    super(message);
    this.fault = fault;
    this.code = code;
  }
}

/** For an error at a component's start: what needs the operator keeps the agent from starting. */
export function fatalIfRequest(error: unknown): unknown {
  return error instanceof DatabaseError && error.fault === 'request' ? new FatalError(error.message) : error;
}

/** By the class of an SQLSTATE. A failure that has none did not come from the server. */
export function faultOfState(state: string | undefined): Fault {
  if (!state || /^(08|40|53|55P03|57|58|70|25006)/.test(state)) return 'outage';
  return /^(22|23|44)/.test(state) ? 'row' : 'request';
}
