/** Draws the README's chart from the figures of docs/performance.md, so that they stand in one place. */

/** The scenario, what it is, and its peer. */
const HEADLINES = [
  ['tuned', 'Files to files, Flume at its best', 'Flume'],
  ['taildir', 'Files to files, the usual config', 'Flume'],
  ['file-channel', 'Through the file channel', 'Flume'],
  ['avro', 'Over an Avro hop', 'Flume'],
  ['hdfs', 'Into HDFS', 'Flume'],
  ['kafka-sink', 'Into Kafka', 'Flume'],
  ['cdc-mysql', 'Change capture from MySQL', 'Debezium'],
] as const;

/** A rate by the clock, before the one per CPU-second. */
const RATE = /([\d.]+[kM]), [\d.]+[kM]/g;
const COPY = /synced copy that never looks at the bytes: ([\d.]+[kM])/;

/** Each has enough contrast on a white page and on a black one. */
const COLOURS = { text: '#747d87', millrace: '#2f81f7', peer: '#d1741f', copy: '#8b949e' };
const [WIDTH, BARS_AT, LONGEST_BAR] = [800, 240, 390];
const [BAR, BAR_STEP, GROUP_GAP, TOP] = [14, 17, 12, 38];

interface Bar {
  readonly rate: string;
  readonly name: string;
  readonly colour: string;
}

const eventsOf = (rate: string): number => Number.parseFloat(rate) * (rate.endsWith('M') ? 1e6 : 1e3);

/** Millrace's rate is the first in the scenario's row. The peer's is the second, or else in the peer's next row. */
function barsOf(rows: readonly string[], scenario: string, peer: string): Bar[] {
  const ratesIn = (row = ''): string[] => [...row.matchAll(RATE)].map((match) => match[1]!);
  const own = rows.findIndex((row) => row.startsWith(`| \`${scenario}\``) && ratesIn(row).length > 0);
  const [ours, theirs = ratesIn(rows.slice(own).find((row) => row.includes(`| ${peer} |`)))[0]] = ratesIn(rows[own]);
  if (!ours || !theirs) throw new Error(`docs/performance.md has no rates of Millrace and ${peer} for ${scenario}`);
  return [
    { rate: ours, name: 'Millrace', colour: COLOURS.millrace },
    { rate: theirs, name: peer, colour: COLOURS.peer },
  ];
}

export function speedChart(page: string): string {
  const copy = COPY.exec(page)?.[1];
  if (!copy) throw new Error(`docs/performance.md has nothing that matches ${COPY}`);
  const rows = page.split(/\r?\n/);
  const groups = [
    { label: 'The limit', bars: [{ rate: copy, name: 'a synced copy', colour: COLOURS.copy }] },
    ...HEADLINES.map(([scenario, label, peer]) => ({ label, bars: barsOf(rows, scenario, peer) })),
  ];
  const most = Math.max(...groups.flatMap(({ bars }) => bars.map(({ rate }) => eventsOf(rate))));
  const shapes: string[] = [];
  let y = TOP;
  for (const { label, bars } of groups) {
    shapes.push(
      `<text x="${BARS_AT - 10}" y="${y + (bars.length * BAR_STEP) / 2 + 3}" text-anchor="end">${label}</text>`,
    );
    for (const { rate, name, colour } of bars) {
      const width = Math.max(1, Math.round((eventsOf(rate) / most) * LONGEST_BAR));
      shapes.push(
        `<rect x="${BARS_AT}" y="${y}" width="${width}" height="${BAR}" fill="${colour}"/>`,
        `<text x="${BARS_AT + width + 6}" y="${y + BAR - 2}"><tspan font-weight="bold">${rate}</tspan> ${name}</text>`,
      );
      y += BAR_STEP;
    }
    y += GROUP_GAP;
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y}" viewBox="0 0 ${WIDTH} ${y}" role="img" ` +
      `font-family="system-ui, sans-serif" font-size="13" fill="${COLOURS.text}">`,
    '<title>Events a second: Millrace, its peer and a synced copy</title>',
    `<text x="${BARS_AT}" y="22" font-size="15" font-weight="bold">Events a second, on two cores</text>`,
    ...shapes,
    '</svg>\n',
  ].join('\n');
}
