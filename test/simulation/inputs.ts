import { sleep } from '../../dist/core/clock.js';
import { batchOf } from '../../dist/core/event.js';

const KINDS = ['skip', 'poison ..', ...Array(12).fill('plain')];

/** The programs that an agent collects from. A line is `<input> <number> <kind>`, and kind `skip` is filtered out. */
export class Inputs {
  /** The reference: what each file was given, in order. */
  written = new Map();
  sent = [];
  acknowledged = [];
  isBusy = true;
  #rotations = 0;

  constructor(volume, sources) {
    this.world = volume.world;
    this.volume = volume;
    for (const directory of ['/logs', '/followed', '/spool', '/positions']) volume.makeDirectory(directory);
    if (sources.includes('TAILDIR')) this.#keepLogging('/logs/app.log', () => this.#rotate());
    if (sources.includes('exec')) this.#keepLogging('/followed/app.log', () => 'followed');
    if (sources.includes('spooldir')) this.#keepSpooling(sources.length);
  }

  async send({ emit, clock }, stopping) {
    const { world, sent } = this;
    while (this.isBusy && !stopping.aborted) {
      const bodies = Array.from({ length: 1 + world.below(3) }, (_, index) => `sent ${sent.length + index} plain`);
      sent.push(...bodies);
      const { accepted } = await emit(batchOf(bodies.map((body) => ({ body }))));
      accepted.then(
        () => this.acknowledged.push(...bodies),
        () => {},
      );
      await sleep(clock, world.below(world.pick([2, 100])), stopping);
    }
  }

  #lines(input, count) {
    const lines = this.written.get(input) ?? [];
    this.written.set(input, lines);
    const news = Array.from(
      { length: count },
      (_, index) => `${input} ${lines.length + index} ${this.world.pick(KINDS)}`,
    );
    lines.push(...news);
    return news.map((line) => `${line}\n`).join('');
  }

  #rotate() {
    const { world, volume } = this;
    const rotates = volume.files.has('/logs/app.log') && world.chance(0.08);
    if (rotates) volume.rename('/logs/app.log', `/logs/app.log.${this.#rotations++}`);
    return `log${this.#rotations}`;
  }

  #keepLogging(path, nextInput) {
    const { world, volume } = this;
    if (!this.isBusy) return;
    const text = this.#lines(nextInput(), 1 + world.below(8));
    const cut = world.chance(0.2) ? world.below(text.length) : text.length;
    volume.append(path, text.slice(0, cut));
    world.after(world.below(60), () => {
      if (cut < text.length) volume.append(path, text.slice(cut));
      this.#keepLogging(path, nextInput);
    });
  }

  /** Less often, the more other sources there are. */
  #keepSpooling(sourceCount) {
    const { world, written } = this;
    if (!this.isBusy) return;
    this.volume.append(`/spool/${written.size}`, this.#lines(`spooled${written.size}`, 1 + world.below(20)));
    world.after(world.below(200 * sourceCount), () => this.#keepSpooling(sourceCount));
  }
}
