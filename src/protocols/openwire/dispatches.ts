/** The frames in which a consumer gets its messages. */
import { inflateSync } from 'node:zlib';
import { hasCode, messageOf } from '../../core/errors.ts';
import type { JmsMessage, JmsValue, Properties } from '../jms/links.ts';
import { dispatchHead, message, messageHead, NAMES } from './commands.ts';
import { fromJavaUtf8 } from './java-utf8.ts';
import { FieldReader } from './marshal.ts';
import { PrimitiveReader } from './primitives.ts';

const NO_BYTES = Buffer.alloc(0);
const LENGTH_BYTES = 4;

const dispatch = new FieldReader(dispatchHead);
const head = new FieldReader(messageHead);
const fields = new FieldReader(message);

/** What an acknowledgement says of a message. Throws if the frame is malformed. */
export function identityOf(frame: Buffer): { destination: Buffer; messageId: Buffer } {
  const destination = dispatch.locate(frame).object('destination');
  return { destination, messageId: head.locate(frame, dispatch.end + 2).object('messageId') };
}

/** Only the consumer's close and the end of a browse are told by a dispatch without one. */
export function hasMessage(frame: Buffer): boolean {
  return frame[dispatch.locate(frame).end] === 1;
}

export function decodeDispatch(frame: Buffer, maxBytes: number): JmsMessage {
  let properties: Properties<JmsValue> = [];
  try {
    const start = dispatch.locate(frame).end;
    const name = NAMES[frame[start + 1]!];
    fields.locate(frame, start + 2);
    properties = propertiesOf(frame.readInt32BE(frame.length - 4));
    const stored = fields.bytes('content') ?? NO_BYTES;
    const content =
      stored.length > 0 && fields.bool('compressed') ? inflated(stored, name === 'BytesMessage', maxBytes) : stored;
    switch (name) {
      case 'TextMessage':
        return { kind: 'text', body: fromJavaUtf8(content.subarray(LENGTH_BYTES)), properties };
      case 'MapMessage':
        return {
          kind: 'values',
          body: new Map(content.length > 0 ? new PrimitiveReader(content).pairs() : []),
          properties,
        };
      case 'StreamMessage':
        return { kind: 'values', body: new PrimitiveReader(content).rest(), properties };
      case undefined:
        throw new Error('it is a blob message, or of a kind that is not known here');
      default:
        return { kind: 'bytes', body: content, properties };
    }
  } catch (error) {
    const reason = hasCode(error, 'ERR_BUFFER_TOO_LARGE')
      ? `the message inflates to more than ${maxBytes} bytes`
      : `the OpenWire message cannot be read: ${messageOf(error)}`;
    return { kind: 'unreadable', body: frame, properties, reason };
  }
}

/** A bytes message starts with its length, and Java compresses the unused rest of its buffer too. */
function inflated(content: Buffer, hasLength: boolean, maxOutputLength: number): Buffer {
  if (!hasLength) return inflateSync(content, { maxOutputLength });
  return inflateSync(content.subarray(LENGTH_BYTES), { maxOutputLength }).subarray(0, content.readUInt32BE());
}

/** Those that Java's `getPropertyNames` lists, for the message that was located last. */
function propertiesOf(redeliveries: number): Properties<JmsValue> {
  const marshalled = fields.bytes('properties');
  const properties = marshalled ? new PrimitiveReader(marshalled).pairs() : [];
  properties.push(['JMSXDeliveryCount', redeliveries + 1]);
  const [groupId, userId] = [fields.string('groupId'), fields.string('userId')];
  if (groupId !== undefined) properties.push(['JMSXGroupID', groupId], ['JMSXGroupSeq', fields.int('groupSequence')]);
  if (userId !== undefined) properties.push(['JMSXUserID', userId]);
  return properties;
}
