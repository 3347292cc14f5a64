import { statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AvroWriter } from '../../src/protocols/avro/binary.ts';
import { flumeTls } from '../../test/support/certificates.ts';
import { projectPath } from '../../test/support/child.ts';
import { LAUNCHERS } from '../agent.ts';
import { hdfsSink, type Keys, linesBelow } from '../configs.ts';
import { accessLog, type Lines } from '../input.ts';
import { LOOPBACK } from '../senders.ts';
import type { Case, FileFormat, Parts, Setting, Stage } from './case.ts';
import { flooding, posting, receiving, scribing, streaming } from './peers.ts';
import { avroRecords, compressed, contentOf, countLogged, countNumbers, plain, sequenceValues } from './verify.ts';

const MORPHLINE = 'org.apache.flume.sink.solr.morphline';
const REQUEST_EVENTS = 1000;
/** What a Scribe call holds for each event besides its body. */
const SCRIBE_ENTRY_BYTES = 18;
const STRESS_BYTES = 500;
const MOST_BLOBS = 6000;

const ADDRESS = /(\d+)\.\d+\.\d+\.(\d+)/g;
const UNWANTED = /"[A-Z]+ \/health |DEBUG|WARN/;
const STATUS = /\s(\d)\d\d\s/;

/** Lines of exactly this size, cut from the access log. */
function sized(bytes: number): (seed: number) => Lines {
  return (seed) => {
    const next = accessLog(seed);
    return () =>
      Array.from({ length: Math.ceil(bytes / 100) }, next)
        .join(' ')
        .slice(0, bytes);
  };
}
const [TEN_KB, HUNDRED_KB] = [sized(10_000), sized(100_000)];

const inGroups = (lines: readonly string[], size: number): string[][] =>
  Array.from({ length: Math.ceil(lines.length / size) }, (_, index) => lines.slice(index * size, (index + 1) * size));
const asSyslog = ({ piece }: Setting): string[] =>
  piece.lines.map(
    (line, row) => `<${132 + (row % 3)}>1 2024-03-01T00:00:00.${100 + (row % 900)}Z web${row % 7} ${line}`,
  );
const meanBytes = (lines: readonly string[]): number => Buffer.byteLength(lines.join('')) / lines.length;
const avroString = (line: string): Buffer =>
  new AvroWriter().long(Buffer.byteLength(line)).fixed(Buffer.from(line)).finish();

/** About 64 KB, as Avro's own writer makes them. */
const LINES_IN_AVRO_BLOCK = 400;

const avroFile: FileFormat = (lines) => {
  const schema = { type: 'record', name: 'Line', fields: [{ name: 'text', type: 'string' }] };
  const metadata = new Map([['avro.schema', Buffer.from(JSON.stringify(schema))]]);
  const marker = Buffer.alloc(16, 1);
  const blocks = new AvroWriter();
  for (let first = 0; first < lines.length; first += LINES_IN_AVRO_BLOCK) {
    const records = lines.slice(first, first + LINES_IN_AVRO_BLOCK).map(avroString);
    const bytes = Buffer.concat(records);
    blocks.long(records.length).long(bytes.length).fixed(bytes).fixed(marker);
  }
  return {
    head: new AvroWriter().fixed(Buffer.from('Obj\x01')).metadata(metadata).fixed(marker).finish(),
    repeated: blocks.finish(),
  };
};

const flow = (parts: Parts, rest: Omit<Case, 'stage'> = {}): Case => ({ stage: () => parts, ...rest });
const copy = ({ piece }: Setting): Stage => ({ floor: ['copy', piece.path, piece.lines.length] });
const interceptor = (keys: Keys, expected?: Case['expected']): Case => flow({ interceptors: [keys] }, { expected });
const tag: Keys = { type: 'static', key: 'site', value: 'shop' };
const status: Keys = {
  type: 'regex_extractor',
  regex: STATUS.source,
  serializers: 's',
  'serializers.s.name': 'status',
};

function spooled(setting: Setting, keys: Keys = {}): Stage {
  return { source: { type: 'spooldir', spoolDir: setting.input, batchSize: setting.piece.batch, ...keys } };
}

function onDisk(keys: Keys): Case {
  return {
    stage: ({ work }) => ({ channel: { ...keys, checkpointDir: `${work}/checkpoint`, dataDirs: `${work}/data` } }),
  };
}

/** `compressor` is the export of `compressors.ts` that is timed alone. */
function hdfs(keys: Keys, read: Case['read'], compressor?: string): Case {
  return {
    read,
    stage: ({ output, piece }) => ({
      sink: {
        ...hdfsSink(`file://${output}`),
        'hdfs.batchSize': piece.batch,
        'hdfs.useRawLocalFileSystem': true,
        'hdfs.callTimeout': 120_000,
        ...keys,
      },
      floor: compressor ? ['codec', compressor, piece.path, piece.lines.length] : undefined,
    }),
  };
}
const codec = (name: string, compressor = name): Case =>
  hdfs({ 'hdfs.fileType': 'CompressedStream', 'hdfs.codeC': name }, compressed, compressor);

function avroEvents(name: string, compressor?: string): Case {
  return {
    read: avroRecords,
    expected: (line) => ({ '.': Buffer.concat([Buffer.of(0), avroString(line)]) }),
    stage: ({ piece }) => ({
      sink: { 'sink.serializer': 'avro_event', 'sink.serializer.compressionCodec': name },
      floor: compressor ? ['codec', compressor, piece.path, piece.lines.length] : undefined,
    }),
  };
}

const listener = (type: string, { port }: Setting, keys: Keys = {}): Keys => ({ type, bind: LOOPBACK, port, ...keys });

function hop(type: string, ends: (setting: Setting) => { server?: Keys; client?: Keys } = () => ({})): Case {
  return {
    stage(setting) {
      const { server, client } = ends(setting);
      const size = Math.min(setting.piece.batch, REQUEST_EVENTS);
      return {
        sink: { type, hostname: LOOPBACK, port: setting.port, 'batch-size': size, ...client },
        collector: { source: listener(type, setting, server) },
      };
    },
  };
}
const deflate: Keys = { 'compression-type': 'deflate' };

function application(kind: 'client' | 'embedded'): Case {
  const programs = {
    millrace: [process.execPath, projectPath('bench/survey/programs/application.js')],
    flume: [...LAUNCHERS.flume, 'java', 'SendingApplication'],
  };
  return {
    stage: (setting) => ({
      collector: { source: listener('avro', setting) },
      command: [...programs[setting.side], kind, `${setting.port}`, setting.piece.path, `${REQUEST_EVENTS}`],
    }),
  };
}

function httpFloor({ port, piece }: Setting, bodies: readonly string[]): NonNullable<Stage['floor']> {
  const bytes = Buffer.byteLength(piece.lines.join('\n'));
  return ['http-server', port, bytes / piece.lines.length, bytes / Buffer.byteLength(bodies.join('\n'))];
}

function httpJson(size: number): Case {
  return {
    stage(setting) {
      const headers = { host: 'web1', timestamp: '1709251200000' };
      const bodies = inGroups(setting.piece.lines, size).map((lines) =>
        JSON.stringify(lines.map((body) => ({ headers, body }))),
      );
      return {
        source: listener('http', setting),
        peer: posting(setting.port, bodies),
        floor: httpFloor(setting, bodies),
      };
    },
  };
}

/** Cases that share an input stand together, since only one is kept at a time. */
export const CASES: Readonly<Record<string, Case>> = {
  taildir: { stage: copy },
  spooldir: {
    stage(setting) {
      setting.file();
      return spooled(setting, { 'deserializer.maxLineLength': 100_000 });
    },
  },
  exec: {
    stage({ file, piece }) {
      const path = file();
      return {
        source: { type: 'exec', command: `cat ${path}`, batchSize: piece.batch },
        floor: ['pipe', path, statSync(piece.path).size / piece.lines.length],
      };
    },
  },

  timestamp: interceptor({ type: 'timestamp' }),
  host: interceptor({ type: 'host' }),
  static: interceptor(tag),
  remove_header: flow({ interceptors: [tag, { type: 'remove_header', matching: 's.*' }] }),
  uuid: interceptor({ type: `${MORPHLINE}.UUIDInterceptor$Builder` }),
  search_replace: interceptor(
    { type: 'search_replace', searchPattern: ADDRESS.source, replaceString: '$1.x.x.$2' },
    (line) => ({
      '.': line.replace(ADDRESS, '$1.x.x.$2'),
    }),
  ),
  regex_filter: interceptor({ type: 'regex_filter', regex: UNWANTED.source, excludeEvents: true }, (line) =>
    UNWANTED.test(line) ? {} : { '.': line },
  ),
  regex_extractor: interceptor(status),

  replicating: flow({ selector: { type: 'replicating' } }, { expected: (line) => ({ k1: line, k2: line }) }),
  multiplexing: {
    expected: (line) => ({ [STATUS.exec(line)?.[1] === '2' ? 'k1' : 'k2']: line }),
    stage: ({ piece }) => ({
      interceptors: [status],
      selector: { type: 'multiplexing', header: 'status', 'mapping.2': 'c1', default: 'c2' },
      floor: ['copy', piece.path, piece.lines.length, STATUS.source],
    }),
  },
  load_balancing: {
    order: 'spread',
    stage: ({ side }) => ({ selector: { type: side === 'flume' ? 'LoadBalancingSelector' : 'load_balancing' } }),
  },
  load_balance: flow({ processor: { type: 'load_balance' } }, { order: 'spread' }),
  failover: flow(
    { processor: { type: 'failover', 'priority.k1': 2, 'priority.k2': 1 } },
    { expected: (line) => ({ k1: line }) },
  ),

  'file-channel': onDisk({ type: 'file' }),
  spillable: onDisk({ type: 'SPILLABLEMEMORY', memoryCapacity: 200_000 }),
  'spillable-on-disk': onDisk({ type: 'SPILLABLEMEMORY', memoryCapacity: 0 }),

  null: {
    stage: ({ piece }) => ({ sink: { type: 'null', batchSize: piece.batch } }),
    verify: async () => Number.POSITIVE_INFINITY,
  },
  logger: flow(
    { sink: { type: 'logger' } },
    {
      verify: ({ work }) => countLogged(plain(join(work, 'agent.log'))),
    },
  ),
  'http-sink': {
    stage: (setting) => ({
      sink: {
        type: 'http',
        endpoint: `http://${LOOPBACK}:${setting.port}/`,
        'rollback.200': false,
        'backoff.200': false,
      },
      peer: receiving(setting),
      floor: ['http-client', setting.port, setting.piece.lines[0]!],
    }),
  },

  header_and_text: flow(
    { interceptors: [tag, status], sink: { 'sink.serializer': 'header_and_text' } },
    {
      expected: (line) => ({
        '.': `{site=shop${STATUS.test(line) ? `, status=${STATUS.exec(line)![1]}` : ''}} ${line}`,
      }),
    },
  ),
  avro_event: avroEvents('null'),
  'avro_event-snappy': avroEvents('snappy', 'snappy'),
  'avro_event-deflate': avroEvents('deflate', 'rawDeflate'),
  SequenceFile: hdfs({ 'hdfs.fileType': 'SequenceFile' }, sequenceValues),
  'SequenceFile-snappy': hdfs({ 'hdfs.fileType': 'SequenceFile', 'hdfs.codeC': 'snappy' }, sequenceValues, 'snappy'),
  gzip: codec('gzip'),
  deflate: codec('deflate', 'zlibDeflate'),
  bzip2: codec('bzip2'),
  snappy: codec('snappy'),
  lz4: codec('lz4'),
  zstd: codec('zstd'),
  lzo: codec('lzo'),

  'avro-hop': hop('avro'),
  'avro-hop-tls': hop('avro', ({ work }) => flumeTls(work)),
  'avro-hop-deflate': {
    stage: (setting) => ({
      ...hop('avro', () => ({ server: deflate, client: deflate })).stage(setting),
      floor: ['codec', 'zlibDeflate', setting.piece.path, setting.piece.lines.length],
    }),
  },
  'thrift-hop': hop('thrift'),
  'avro-client': {
    stage(setting) {
      const properties = join(setting.work, 'client.properties');
      writeFileSync(
        properties,
        linesBelow('', { hosts: 'h1', 'hosts.h1': `${LOOPBACK}:${setting.port}`, 'batch-size': REQUEST_EVENTS }),
      );
      return {
        collector: { source: listener('avro', setting) },
        command: [...LAUNCHERS[setting.side], 'avro-client', '-P', properties, '-F', setting.file()],
      };
    },
  },
  client: application('client'),
  embedded: application('embedded'),

  netcat: {
    stage: (setting) => ({
      source: listener('netcat', setting, { 'ack-every-event': false, 'max-line-length': 100_000 }),
      peer: streaming(setting.port, setting.piece.lines),
    }),
  },
  syslogtcp: {
    stage: (setting) => ({
      source: { type: 'syslogtcp', host: LOOPBACK, port: setting.port },
      peer: streaming(setting.port, asSyslog(setting)),
    }),
  },
  multiport_syslogtcp: {
    stage: (setting) => ({
      source: {
        type: 'multiport_syslogtcp',
        host: LOOPBACK,
        ports: setting.port,
        batchSize: setting.piece.batch,
        readBufferBytes: 1 << 16,
      },
      peer: streaming(setting.port, asSyslog(setting)),
      floor: ['tcp', setting.port, meanBytes(asSyslog(setting)) + 1],
    }),
  },
  syslogudp: {
    order: 'lossy',
    stage: (setting) => ({
      source: { type: 'syslogudp', host: LOOPBACK, port: setting.port },
      peer: flooding(setting.port, asSyslog(setting)),
      floor: ['udp', setting.port],
    }),
  },
  netcatudp: {
    order: 'lossy',
    stage: (setting) => ({
      source: listener('netcatudp', setting),
      peer: flooding(
        setting.port,
        setting.piece.lines.map((line) => `${line}\n`),
      ),
      floor: ['udp', setting.port],
    }),
  },
  scribe: {
    stage(setting) {
      const { lines } = setting.piece;
      const calls = inGroups(lines, REQUEST_EVENTS);
      return {
        source: listener(
          setting.side === 'flume' ? 'org.apache.flume.source.scribe.LoopbackScribeSource' : 'scribe',
          setting,
        ),
        peer: scribing(setting.port, calls),
        floor: ['tcp', setting.port, meanBytes(lines) + SCRIBE_ENTRY_BYTES, lines.length / calls.length],
      };
    },
  },
  'http-json-100': httpJson(100),
  'http-json-1000': httpJson(1000),
  'http-blob': {
    lines: TEN_KB,
    stage: (setting) => ({
      source: listener('http', setting, {
        handler: 'org.apache.flume.source.http.BLOBHandler',
        'handler.mandatoryParameters': 'site',
      }),
      peer: posting(setting.port, setting.piece.lines),
      floor: httpFloor(setting, setting.piece.lines),
    }),
  },

  seq: {
    lines: sized(8),
    stage: ({ piece }) => ({ source: { type: 'seq', batchSize: piece.batch } }),
    verify: ({ output }) => countNumbers(contentOf(output)),
  },
  stress: {
    lines: () => () => '\x7f'.repeat(STRESS_BYTES),
    stage: ({ piece }) => ({
      source: {
        type: 'org.apache.flume.source.StressSource',
        size: STRESS_BYTES,
        batchSize: piece.batch,
      },
    }),
  },
  'avro-deserializer': {
    expected: (line) => ({ '.': avroString(line) }),
    stage(setting) {
      setting.file(avroFile);
      return spooled(setting, { deserializer: 'AVRO' });
    },
  },
  'blob-deserializer': {
    lines: HUNDRED_KB,
    mostEvents: MOST_BLOBS,
    stage(setting) {
      const { lines } = setting.piece;
      for (let file = 0; file < MOST_BLOBS; file++) {
        const path = join(setting.input, `${file}.bin`);
        writeFileSync(path, lines[file % lines.length]!);
        utimesSync(path, file + 1, file + 1);
      }
      return spooled(setting, { deserializer: `${MORPHLINE}.BlobDeserializer$Builder`, pollDelay: 10 });
    },
  },

  'events-of-20B': { lines: sized(20), stage: copy },
  'events-of-10KB': { lines: TEN_KB, stage: copy },
  'events-of-1MB': { lines: sized(1_000_000), stage: copy },
};
