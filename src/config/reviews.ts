import { messageOf } from '../core/errors.ts';
import type { Nature, Review } from './declaration.ts';
import type { Findings, Place } from './findings.ts';
import type { Plan, Planned } from './plan.ts';
import type { Section } from './section.ts';

interface Need {
  readonly place: Place;
  readonly header: string;
  readonly mend: string;
}

const ANY_HEADER = Symbol('any header');

/** What a component has said of itself. */
interface Statement {
  readonly section: Section;
  readonly supplied: Set<string | symbol>;
  readonly needs: Need[];
  readonly natures: Set<Nature>;
}

/** Runs the components' own reviews, and checks what they say against each other. */
export class Reviews {
  readonly #claims = new Map<string, Section>();
  readonly #statements = new Map<Planned, Statement>();

  constructor(private readonly findings: Findings) {}

  /** `channels` are those that a selector may route to. */
  run(planned: Planned, section: Section, channels?: readonly string[]): void {
    const { findings } = this;
    const said: Statement = { section, supplied: new Set(), needs: [], natures: new Set() };
    this.#statements.set(planned, said);
    const review: Review = {
      error: (property, message, mend) => findings.error(section.placeOf(property), message, mend),
      warn: (property, message, mend) => findings.warn(section.placeOf(property), message, mend),
      isSet: (property) => section.get(property) !== undefined,
      claim: (property, resource) => this.#claim(section, property, resource),
      supplies: (header) => said.supplied.add(header ?? ANY_HEADER),
      needs: (property, header, mend) => said.needs.push({ place: section.placeOf(property), header, mend }),
      is: (nature) => said.natures.add(nature),
      routesTo(property, channel) {
        if (!channels || channels.includes(channel)) return;
        const mend = `Use one of ${channels.join(', ')}, or add ${channel} to the source's channels.`;
        review.error(property, `${channel} is not one of the source's channels`, mend);
      },
    };
    try {
      planned.declaration.review?.(planned.settings, review);
    } catch (error) {
      review.error('type', `its review failed: ${messageOf(error)}`, 'Correct the settings, or the plug-in.');
    }
  }

  /** Warns of each sink that is sent events without a header that it needs. */
  checkHeaders({ sources, sinks }: Plan): void {
    for (const sink of sinks) {
      const upstream = sources.filter((source) => source.channels.includes(sink.channel));
      for (const { place, header, mend } of this.#statements.get(sink)!.needs) {
        const lacking = upstream.filter((source) =>
          [source, ...source.interceptors].every((step) => !this.#supplies(step, header)),
        );
        if (lacking.length === 0) continue;
        const names = lacking.map((source) => source.name).join(', ');
        const message = `needs the header "${header}", which nothing gives the events of source ${names}`;
        this.findings.warn(place, `${message}: they would become dead letters`, mend);
      }
    }
  }

  /** Warns of each channel that holds the only copy of events, and would forget them in a crash. */
  checkDurability({ sources, channels, sinks }: Plan): void {
    for (const channel of channels.filter((each) => this.is(each, 'volatile'))) {
      const atRisk = sources.filter(
        (source) => source.channels.includes(channel.name) && !this.is(source, 'replayable'),
      );
      const isKept = sinks.some((sink) => sink.channel === channel.name && !this.is(sink, 'discarding'));
      if (atRisk.length === 0 || !isKept) continue;
      const names = atRisk.map((source) => source.name).join(', ');
      const message = `a crash loses the events that wait here, because source ${names} cannot read them again`;
      const place = this.#statements.get(channel)!.section.placeOf('type');
      const hops = atRisk.filter((source) => this.is(source, 'replayable from Millrace')).map(({ name }) => name);
      const exception = `, except those that Millrace agents send to source ${hops.join(', ')} from files or a file channel`;
      const mend = 'Use a file channel if that matters. A clean stop loses nothing.';
      this.findings.warn(place, hops.length > 0 ? message + exception : message, mend);
    }
  }

  is(component: Planned, nature: Nature): boolean {
    return this.#statements.get(component)!.natures.has(nature);
  }

  #supplies(step: Planned, header: string): boolean {
    const { supplied } = this.#statements.get(step)!;
    return supplied.has(header) || supplied.has(ANY_HEADER);
  }

  #claim(section: Section, property: string, resource: string): void {
    const holder = this.#claims.get(resource) ?? section;
    this.#claims.set(resource, holder);
    if (holder === section) return;
    const message = `${resource} is already used by ${holder.path}`;
    this.findings.error(section.placeOf(property), message, `Give each of the two its own ${property}.`);
  }
}
