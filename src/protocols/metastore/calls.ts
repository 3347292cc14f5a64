/** The part of Hive's `ThriftHiveMetastore` service that we call. */
import {
  bool,
  type Fields,
  i32,
  i64,
  list,
  optional,
  type Shape,
  string,
  stringMap,
  struct,
  type ValueOf,
} from '../thrift/schema.ts';

const Field = struct({ name: [1, string], type: [2, string], comment: [3, optional(string)] });
export type Field = ValueOf<typeof Field>;

/** For what is read, changed and sent back. */
const wholeStruct: typeof struct = (fields) => struct(fields, { keepsUnknown: true });

const Storage = wholeStruct({
  columns: [1, list(Field)],
  location: [2, string],
  inputFormat: [3, string],
  outputFormat: [4, string],
  isCompressed: [5, bool],
  bucketCount: [6, i32],
  serde: [7, wholeStruct({ name: [1, optional(string)], className: [2, string], parameters: [3, stringMap] })],
  bucketColumns: [8, list(string)],
  sortColumns: [9, list(struct({ name: [1, string], order: [2, i32] }))],
  parameters: [10, stringMap],
  hasSubfolders: [12, bool],
});
/** Where and how a table or a partition keeps its rows. */
export type Storage = ValueOf<typeof Storage>;

const Table = wholeStruct({
  name: [1, string],
  database: [2, string],
  owner: [3, string],
  storage: [7, Storage],
  partitionKeys: [8, list(Field)],
  parameters: [9, stringMap],
  type: [12, string],
  /** Since Hive 3. */
  catalog: [17, optional(string)],
  /** Since Hive 4. */
  id: [25, optional(i64)],
});
export type Table = ValueOf<typeof Table>;

const Partition = wholeStruct({
  values: [1, list(string)],
  database: [2, string],
  table: [3, string],
  storage: [6, Storage],
  parameters: [7, stringMap],
});
export type Partition = ValueOf<typeof Partition>;

/** Without it, the metastore hides tables that are transactional but not ORC. */
export const INSERT_ONLY_CAPABILITY = 2;
export const LOCK = { sharedRead: 1, onTable: 2, onPartition: 3, forInsert: 2, acquired: 1, waiting: 2 } as const;

const TableRequest = struct({
  database: [1, string],
  name: [2, string],
  capabilities: [3, struct({ values: [1, list(i32)] })],
});
const LockComponent = struct({
  type: [1, i32],
  level: [2, i32],
  database: [3, string],
  table: [4, string],
  partition: [5, string],
  operation: [6, i32],
  isTransactional: [7, bool],
});
const LockRequest = struct({
  components: [1, list(LockComponent)],
  transaction: [2, i64],
  user: [3, string],
  host: [4, string],
  agent: [5, string],
});
const LockState = struct({ id: [1, i64], state: [2, i32] });
const OpenRequest = struct({ count: [1, i32], user: [2, string], host: [3, string], agent: [4, string] });
const WriteIdRequest = struct({ database: [1, string], table: [2, string], transactions: [3, list(i64)] });
const Transaction = struct({ transaction: [1, i64] });
const TableProperty = struct({ table: [1, i64], key: [2, string], value: [3, string] });
/** One that the table has already, and whose key begins with `_meta`. */
export type TableProperty = ValueOf<typeof TableProperty>;
const CommitRequest = struct({ transaction: [1, i64], property: [5, optional(TableProperty)] });
const NOTHING = struct({});

/** The exceptions that callers tell apart. */
export type Refusal =
  | 'Meta'
  | 'NoSuchObject'
  | 'AlreadyExists'
  | 'InvalidObject'
  | 'NoSuchTxn'
  | 'TxnAborted'
  | 'NoSuchLock'
  | 'UnknownMethod';

export interface Call<Arguments, Result> {
  readonly arguments: Shape<Arguments>;
  readonly result: Shape<Result>;
  /** The exceptions that the method declares. They are the fields of its reply from 1 on. Others count as `Meta`. */
  readonly refusals: readonly Refusal[];
}

function call<Arguments extends object, Result>(
  fields: Fields<Arguments>,
  result: Shape<Result>,
  ...refusals: Refusal[]
): Call<Arguments, Result> {
  return { arguments: struct(fields), result, refusals };
}

export const CALLS = {
  set_ugi: call({ user: [1, string], groups: [2, list(string)] }, list(string), 'Meta'),
  /** Before Hive 4. */
  get_database: call({ name: [1, string] }, struct({ location: [3, string] }), 'NoSuchObject', 'Meta'),
  get_table: call({ database: [1, string], name: [2, string] }, Table, 'Meta', 'NoSuchObject'),
  /** Since Hive 2.3. */
  get_table_req: call({ request: [1, TableRequest] }, struct({ table: [1, Table] }), 'Meta', 'NoSuchObject'),
  create_table: call({ table: [1, Table] }, NOTHING, 'AlreadyExists', 'InvalidObject', 'Meta', 'NoSuchObject'),
  get_partition: call(
    { database: [1, string], table: [2, string], values: [3, list(string)] },
    Partition,
    'Meta',
    'NoSuchObject',
  ),
  add_partition: call({ partition: [1, Partition] }, Partition, 'InvalidObject', 'AlreadyExists', 'Meta'),
  alter_table: call({ database: [1, string], name: [2, string], table: [3, Table] }, NOTHING),
  alter_partition: call({ database: [1, string], table: [2, string], partition: [3, Partition] }, NOTHING),
  open_txns: call({ request: [1, OpenRequest] }, struct({ transactions: [1, list(i64)] })),
  lock: call({ request: [1, LockRequest] }, LockState, 'NoSuchTxn', 'TxnAborted'),
  check_lock: call({ request: [1, struct({ id: [1, i64] })] }, LockState, 'NoSuchTxn', 'TxnAborted', 'NoSuchLock'),
  /** Since Hive 3. */
  allocate_table_write_ids: call(
    { request: [1, WriteIdRequest] },
    struct({ allocated: [1, list(struct({ writeId: [2, i64] }))] }),
    'NoSuchTxn',
    'TxnAborted',
    'Meta',
  ),
  heartbeat: call(
    { request: [1, struct({ transaction: [2, i64] })] },
    NOTHING,
    'NoSuchLock',
    'NoSuchTxn',
    'TxnAborted',
  ),
  commit_txn: call({ request: [1, CommitRequest] }, NOTHING, 'NoSuchTxn', 'TxnAborted'),
  abort_txn: call({ request: [1, Transaction] }, NOTHING, 'NoSuchTxn'),
};
export type Method = keyof typeof CALLS;
