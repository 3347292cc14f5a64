/** What a scenario's agents are made of, and their configs. */
import { configText } from '../support/probes.ts';
import { OUTPUTS } from './outputs.ts';

const HOP = { bind: '127.0.0.1', hostname: '127.0.0.1', port: 4141 };

const SOURCES = {
  TAILDIR: (world) => ({
    filegroups: 'logs',
    'filegroups.logs': '/logs/app.log.*',
    positionFile: '/positions/tail.json',
    writePosInterval: world.pick([30, 3000]),
  }),
  spooldir: (_, { deletePolicy }) => ({ spoolDir: '/spool', deletePolicy }),
  exec: () => ({ command: 'tail -n +1 -F /followed/app.log' }),
};

const CHANNELS = {
  memory: (world) => ({ capacity: world.pick([1, 1000]) }),
  file: (world, name) => ({
    capacity: world.pick([10, 1000]),
    dataDirs: `/data/${name}/one,/data/${name}/two`,
    maxFileSize: world.pick([300, 5000]),
    minimumRequiredSpace: world.pick([0, 1000]),
  }),
  spillablememory: (world, name) => ({
    memoryCapacity: world.pick([0, 1, 1, 10]),
    overflowTimeout: world.pick([0, 0, 1]),
    dataDirs: `/data/${name}`,
    maxFileSize: 1000,
    minimumRequiredSpace: 0,
  }),
};

/**
 * Replayable sources fan out to lanes. A lane is a channel, perhaps a hop to a collector's channel, and a sink or a
 * group of two. A sender that is acknowledged may feed the first file channel too. `isWhole` takes one of each.
 */
export function drawLayout(world, isWhole) {
  const some = (kinds) => {
    const all = Object.keys(kinds);
    return isWhole ? all : Array.from({ length: world.pick([1, 1, 1, 2]) }, () => world.pick(all));
  };
  const lanes = some(CHANNELS).map((channel, index) => ({
    name: `lane${index}`,
    channel,
    collectorChannel: index === 0 && world.chance(0.15) ? world.pick(Object.keys(CHANNELS)) : undefined,
    output: world.pick(['text', ...Object.keys(OUTPUTS)]),
    group: world.chance(0.15) ? world.pick(['failover', 'load_balance']) : undefined,
  }));
  return {
    sources: [...new Set(some(SOURCES))],
    deletePolicy: world.pick(['never', 'immediate']),
    selector: lanes.length > 1 && world.chance(0.5) ? world.pick(['multiplexing', 'load_balancing']) : 'replicating',
    lanes,
    opensLate: lanes.length > 1 && lanes.some(({ channel }) => channel === 'file') && world.chance(0.3),
    senderLane: isWhole || world.chance(0.3) ? lanes.find(({ channel }) => channel === 'file') : undefined,
  };
}

/** The names of its parts, for counting how often each was tried. */
export function partsOf({ sources, selector, lanes, senderLane, opensLate }) {
  const ofLanes = lanes.flatMap(({ channel, collectorChannel, output, group }) => [
    `channel ${channel}`,
    `output ${output}`,
    collectorChannel && 'a hop',
    group && `sink group ${group}`,
  ]);
  const parts = [...sources.map((type) => `source ${type}`), senderLane && 'an acknowledged sender', ...ofLanes];
  return new Set([...parts, `selector ${selector}`, opensLate && 'a channel that opens late'].filter(Boolean));
}

/** Where `multiplexing` sends a line whose number ends in this digit. */
export const lanesOfDigit = (digit, lanes) => (digit < 2 ? lanes : [lanes[digit % lanes.length]]);

const namesOf = (lanes) => lanes.map(({ name }) => name).join(' ');

const extractor = (header, regex) => ({
  [`interceptors.${header}.type`]: 'regex_extractor',
  [`interceptors.${header}.regex`]: regex,
  [`interceptors.${header}.serializers`]: 's',
  [`interceptors.${header}.serializers.s.name`]: header,
});

function routing(world, { selector, lanes }) {
  const mapping = [...'0123456789'].map((digit) => [`selector.mapping.${digit}`, namesOf(lanesOfDigit(digit, lanes))]);
  const byDigit = {
    ...extractor('digit', '([0-9]) [^0-9]*$'),
    'selector.header': 'digit',
    ...Object.fromEntries(mapping),
  };
  return {
    channels: namesOf(lanes),
    interceptors: selector === 'multiplexing' ? 'skip folder digit' : 'skip folder',
    'interceptors.skip.type': 'regex_filter',
    // Before a selector that chooses, another interceptor is another route, and that may repeat events.
    'interceptors.skip.regex': selector === 'replicating' ? world.pick(['skip$', 'skip$', '.skip']) : 'skip$',
    'interceptors.skip.excludeEvents': true,
    ...extractor('folder', 'poison (.*)$'),
    'selector.type': selector,
    ...(selector === 'multiplexing' && byDigit),
  };
}

function addSinks(config, { name, output, group }, world) {
  const names = group ? [name, `${name}b`] : [name];
  for (const sink of names)
    config.sinks[sink] = { channel: name, ...OUTPUTS[output].settings(`/out/${name}/${sink}`, world) };
  if (group) config.sinkgroups = { ...config.sinkgroups, [name]: { sinks: names.join(' '), 'processor.type': group } };
}

/**
 * The config of the first agent, and the collector's if there is a hop. Every call draws other settings, none of which
 * may change what is published.
 */
export function configsOf(layout, world, canStart) {
  const { sources, lanes, senderLane } = layout;
  const [first, collector] = [0, 1].map(() => ({ sources: {}, channels: {}, sinks: {} }));
  for (const type of sources)
    first.sources[type] = { type, ...SOURCES[type](world, layout), ...routing(world, layout) };
  if (senderLane) first.sources.sender = { type: 'sender', channels: senderLane.name, edition: world.below(2) };
  for (const lane of lanes) {
    const { name, channel, collectorChannel } = lane;
    const channelOf = (type) => ({ type, ...CHANNELS[type](world, name) });
    first.channels[name] = channelOf(channel);
    if (channel === 'file' && layout.opensLate) first.channels[name].type = 'late';
    addSinks(collectorChannel ? collector : first, lane, world);
    if (!collectorChannel) continue;
    first.sinks[name] = { type: 'avro', channel: name, hostname: HOP.hostname, port: HOP.port };
    collector.sources.hop = { type: 'avro', channels: name, bind: HOP.bind, port: HOP.port };
    collector.channels[name] = channelOf(collectorChannel);
  }
  const configs = collector.sources.hop ? [first, collector] : [first];
  if (!canStart) for (const config of configs) config.sources.refuser = { type: 'refuser', channels: lanes[0].name };
  return configs.map(configText);
}
