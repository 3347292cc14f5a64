/** JMS messages as the sections of AMQP messages. */
import rhea, { type Typed } from 'rhea';
import type { BodyKind, JmsMessage, JmsValue, Properties } from '../jms/links.ts';
import { Reader, Writer } from './types.ts';

const APPLICATION_PROPERTIES = 0x74;
const DATA = 0x75;
const SEQUENCE = 0x76;
const VALUE = 0x77;
const SECTION_NAMES = new Map<unknown, number>([
  ['amqp:application-properties:map', APPLICATION_PROPERTIES],
  ['amqp:data:binary', DATA],
  ['amqp:amqp-sequence:list', SEQUENCE],
  ['amqp:amqp-value:*', VALUE],
]);
const BODY_HEADS = {
  text: Buffer.of(0, 0x53, VALUE, 0xb1, 0, 0, 0, 0),
  bytes: Buffer.of(0, 0x53, DATA, 0xb0, 0, 0, 0, 0),
};
const JMS_TYPES = { text: 5, bytes: 3 };

export function decodeMessage(bytes: Buffer): JmsMessage {
  try {
    return decodeSections(new Reader(bytes));
  } catch {
    return { kind: 'unreadable', body: bytes, properties: [], reason: 'the message is not valid AMQP' };
  }
}

function decodeSections(reader: Reader): JmsMessage {
  let properties: Properties<JmsValue> = [];
  const parts: JmsValue[] = [];
  while (reader.remaining() > 0) {
    const section = reader.read();
    const code = SECTION_NAMES.get(section.descriptor.value) ?? Number(section.descriptor.value);
    if (code === APPLICATION_PROPERTIES) properties = pairsOf(section.value ?? []);
    else if (code >= DATA && code <= VALUE && section.value !== null) parts.push(valueIn(section));
  }
  if (parts.every(Buffer.isBuffer)) return { kind: 'bytes', body: Buffer.concat(parts), properties };
  const body = parts.length === 1 ? parts[0]! : parts;
  return typeof body === 'string'
    ? { kind: 'text', body: Buffer.from(body), properties }
    : { kind: 'values', body, properties };
}

function valueIn({ type, value }: Typed): JmsValue {
  if (Array.isArray(value)) return type.name.startsWith('Map') ? new Map(pairsOf(value)) : value.map(valueIn);
  if (type.name === 'Float') return { float: value };
  if (type.name === 'Double') return { double: value };
  if (type.name === 'CharUTF32') return String.fromCodePoint(value);
  return value instanceof Date ? value.getTime() : value;
}

function pairsOf(namesAndValues: readonly Typed[]): Properties<JmsValue> {
  const names = namesAndValues.filter((_, index) => index % 2 === 0);
  return names.map((name, pair) => [`${name.value}`, valueIn(namesAndValues[2 * pair + 1]!)]);
}

/** All of a message that comes before its body. */
export function encodeHead(kind: BodyKind, isPersistent: boolean, properties: Properties<string>): Buffer {
  const { types } = rhea;
  const section = (code: number, value: Typed): Typed => types.described(types.wrap_ulong(code), value);
  const writer = new Writer();
  writer.write(section(0x70, types.wrap_list([isPersistent])));
  writer.write(section(0x72, types.wrap_symbolic_map({ 'x-opt-jms-msg-type': types.wrap_byte(JMS_TYPES[kind]) })));
  if (properties.length > 0)
    writer.write(section(APPLICATION_PROPERTIES, types.wrap_map(Object.fromEntries(properties))));
  return Buffer.concat([writer.toBuffer(), BODY_HEADS[kind]]);
}

export function encodeMessage(head: Buffer, bytes: Buffer, start: number, end: number): Buffer {
  const message = Buffer.allocUnsafe(head.length + end - start);
  message.set(head);
  message.writeUInt32BE(end - start, head.length - 4);
  bytes.copy(message, head.length, start, end);
  return message;
}
