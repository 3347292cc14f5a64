/** Compares what a scenario's agents left on their disks with what their inputs were given. */
import { lanesOfDigit } from './layout.ts';
import { OUTPUTS } from './outputs.ts';

const byName = new Intl.Collator('en', { numeric: true }).compare;

/** A failure's message begins with what went wrong. */
function expectNone(wrong, where, found) {
  if (found.length > 0)
    throw new Error(`${wrong} in ${where}: ${found.slice(0, 3).join(', ')} (${found.length} in all)`);
}

export async function check(scenario) {
  const { layout, inputs, machines, accounts, logged } = scenario;
  const { lanes, selector, senderLane } = layout;
  const given = [...inputs.written.values()].flat();
  const kept = given.filter((line) => !line.endsWith('skip'));
  const arrivals = [];
  for (const lane of lanes) arrivals.push(await arrivalsOf(lane, scenario));
  // Which lane gets a line is the balancer's to choose.
  if (selector === 'load_balancing')
    expectOnce('all lanes', arrivals.flat(), [...kept, ...inputs.acknowledged], inputs.sent);
  for (const [index, lane] of selector === 'load_balancing' ? [] : lanes.entries()) {
    const isRouted = (line) => lanesOfDigit(line.split(' ')[1] % 10, lanes).includes(lane);
    const due = selector === 'multiplexing' ? kept.filter(isRouted) : kept;
    if (lane === senderLane) expectOnce(lane.name, arrivals[index], [...due, ...inputs.acknowledged], inputs.sent);
    else expectOnce(lane.name, arrivals[index], due, []);
  }
  const isOpen = ({ waiting, dropped }) => waiting + dropped > 0;
  expectNone(
    'undelivered',
    'the accounts',
    accounts.filter(isOpen).map((account) => JSON.stringify(account)),
  );
  expectNone(
    'a false alarm',
    'the log',
    logged.filter((line) => /\b(lost|damaged)\b/.test(line)),
  );
  for (const { volume } of machines) {
    const paths = volume.pathsBelow('');
    expectNone(
      'left over',
      'the disk',
      paths.filter((path) => /\.tmp$|\.pending$|\/rows\/|^\/spool\/\d+$/.test(path)),
    );
    for (const { name } of lanes) {
      expectNone(
        'left over',
        name,
        paths.filter((path) => path.startsWith(`/data/${name}/`) && path.endsWith('.log')).slice(1),
      );
    }
  }
  scenario.count('events given', given.length + inputs.sent.length);
  scenario.count('events checked at a destination', arrivals.flat().length);
}

/** What a lane published or set aside, each in its right place and, unless two sinks shared the work, in order. */
async function arrivalsOf(lane, scenario) {
  const { published } = scenario.machineOf(lane);
  const { read, isPlain } = OUTPUTS[lane.output];
  const lines = [];
  for (const path of [...published.keys()].filter((each) => each.startsWith(`/out/${lane.name}/`)).sort(byName)) {
    try {
      lines.push(...(await read(published.get(path))));
    } catch (cause) {
      throw new Error(`unreadable ${path}: ${cause.message}`, { cause });
    }
  }
  const setAside = scenario.deadLetters.filter(({ channel }) => channel === lane.name).map(({ line }) => line);
  const isRefused = (line) => !isPlain && line.includes('poison');
  expectNone('published', lane.name, lines.filter(isRefused));
  expectNone(
    'set aside',
    lane.name,
    setAside.filter((line) => !isRefused(line)),
  );
  if (!lane.group) expectNone('out of order', lane.name, overtaken([...new Set(lines)]));
  return [...lines, ...setAside];
}

function overtaken(lines) {
  const latest = new Map();
  return lines.filter((line) => {
    const [input, number] = line.split(' ');
    const isLate = Number(number) < latest.get(input);
    latest.set(input, Number(number));
    return isLate;
  });
}

/** Each line that is `due` has arrived once, and any other is `allowed` and has arrived once. */
function expectOnce(where, arrived, due, allowed) {
  const seen = new Set();
  const repeated = arrived.filter((line) => seen.has(line) || !seen.add(line));
  const known = new Set([...due, ...allowed]);
  expectNone(
    'lost',
    where,
    due.filter((line) => !seen.has(line)),
  );
  expectNone('repeated', where, repeated);
  expectNone(
    'foreign',
    where,
    arrived.filter((line) => !known.has(line)),
  );
}
