/** OpenWire's structures: each one's type code, and its fields in the order of the wire. Versions 10 to 12 agree on them. */

export const OLDEST_VERSION = 10;
export const VERSION = 12;

export type FieldType = 'bool' | 'byte' | 'int' | 'long' | 'magic' | 'string' | 'bytes' | 'object' | 'array' | 'error';
export type Fields = Readonly<Record<string, FieldType>>;

const command = { commandId: 'int', responseRequired: 'bool' } as const;
const destination = { name: 'string' } as const;

/** All that is needed to acknowledge a message. */
export const messageHead = {
  ...command,
  producerId: 'object',
  destination: 'object',
  transactionId: 'object',
  originalDestination: 'object',
  messageId: 'object',
} as const;

export const message = {
  ...messageHead,
  originalTransactionId: 'object',
  groupId: 'string',
  groupSequence: 'int',
  correlationId: 'string',
  persistent: 'bool',
  expiration: 'long',
  priority: 'byte',
  replyTo: 'object',
  timestamp: 'long',
  type: 'string',
  content: 'bytes',
  properties: 'bytes',
  dataStructure: 'object',
  targetConsumerId: 'object',
  compressed: 'bool',
  redeliveryCounter: 'int',
  brokerPath: 'array',
  arrival: 'long',
  userId: 'string',
  receivedByBridge: 'bool',
  droppable: 'bool',
  cluster: 'array',
  brokerInTime: 'long',
  brokerOutTime: 'long',
  isFirstOfGroup: 'bool',
} as const;

/** What comes before the message of a dispatch. After it comes the number of redeliveries, an int. */
export const dispatchHead = { ...command, consumerId: 'object', destination: 'object' } as const;

export const STRUCTURES = {
  WireFormatInfo: [1, { magic: 'magic', version: 'int', properties: 'bytes' }],
  ConnectionInfo: [
    3,
    {
      ...command,
      connectionId: 'object',
      clientId: 'string',
      password: 'string',
      userName: 'string',
      brokerPath: 'array',
      brokerMasterConnector: 'bool',
      manageable: 'bool',
      clientMaster: 'bool',
      faultTolerant: 'bool',
      failoverReconnect: 'bool',
      clientIp: 'string',
    },
  ],
  SessionInfo: [4, { ...command, sessionId: 'object' }],
  ConsumerInfo: [
    5,
    {
      ...command,
      consumerId: 'object',
      browser: 'bool',
      destination: 'object',
      prefetchSize: 'int',
      maximumPendingMessageLimit: 'int',
      dispatchAsync: 'bool',
      selector: 'string',
      clientId: 'string',
      subscriptionName: 'string',
      noLocal: 'bool',
      exclusive: 'bool',
      retroactive: 'bool',
      priority: 'byte',
      brokerPath: 'array',
      additionalPredicate: 'object',
      networkSubscription: 'bool',
      optimizedAcknowledge: 'bool',
      noRangeAcks: 'bool',
      networkConsumerPath: 'array',
    },
  ],
  ProducerInfo: [
    6,
    {
      ...command,
      producerId: 'object',
      destination: 'object',
      brokerPath: 'array',
      dispatchAsync: 'bool',
      windowSize: 'int',
    },
  ],
  TransactionInfo: [7, { ...command, connectionId: 'object', transactionId: 'object', type: 'byte' }],
  DestinationInfo: [
    8,
    {
      ...command,
      connectionId: 'object',
      destination: 'object',
      operation: 'byte',
      timeout: 'long',
      brokerPath: 'array',
    },
  ],
  KeepAliveInfo: [10, command],
  ShutdownInfo: [11, command],
  RemoveInfo: [12, { ...command, objectId: 'object', lastDeliveredSequenceId: 'long' }],
  ConnectionError: [16, { ...command, exception: 'error', connectionId: 'object' }],
  MessageDispatch: [21, { ...dispatchHead, message: 'object', redeliveryCounter: 'int' }],
  MessageAck: [
    22,
    {
      ...command,
      destination: 'object',
      transactionId: 'object',
      consumerId: 'object',
      ackType: 'byte',
      firstMessageId: 'object',
      lastMessageId: 'object',
      messageCount: 'int',
      poisonCause: 'error',
    },
  ],
  Message: [23, message],
  BytesMessage: [24, message],
  MapMessage: [25, message],
  ObjectMessage: [26, message],
  StreamMessage: [27, message],
  TextMessage: [28, message],
  Response: [30, { ...command, correlationId: 'int' }],
  ExceptionResponse: [31, { ...command, correlationId: 'int', exception: 'error' }],
  Queue: [100, destination],
  Topic: [101, destination],
  TemporaryQueue: [102, destination],
  TemporaryTopic: [103, destination],
  MessageId: [110, { text: 'string', producerId: 'object', producerSequenceId: 'long', brokerSequenceId: 'long' }],
  LocalTransactionId: [111, { value: 'long', connectionId: 'object' }],
  XaTransactionId: [112, { formatId: 'int', globalId: 'bytes', branch: 'bytes' }],
  ConnectionId: [120, { value: 'string' }],
  SessionId: [121, { connectionId: 'string', value: 'long' }],
  ConsumerId: [122, { connectionId: 'string', sessionId: 'long', value: 'long' }],
  ProducerId: [123, { connectionId: 'string', value: 'long', sessionId: 'long' }],
  BrokerId: [124, { value: 'string' }],
} as const satisfies Record<string, readonly [code: number, fields: Fields]>;

export type Name = keyof typeof STRUCTURES;
export type FieldsOf<N extends Name> = (typeof STRUCTURES)[N][1];

/** By type code. */
export const NAMES: (Name | undefined)[] = [];
for (const [name, [code]] of Object.entries(STRUCTURES)) NAMES[code] = name as Name;
