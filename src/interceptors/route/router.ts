import type { Batch } from '../../core/batch.ts';
import type { Interceptor } from '../../engine/interceptor.ts';
import { JsonBodies } from '../../engine/shared/json-bodies.ts';
import { BodyText } from '../../formats/body-text.ts';
import { columnOf } from '../../formats/headers.ts';
import { type Sieve, sieve } from '../../formats/sieve.ts';
import type { Rule } from './rules.ts';

export function router(rules: readonly Rule[], header: string, fallback: string | undefined): Interceptor {
  const json = new JsonBodies(rules.flatMap(({ field }) => (field ? [field] : [])));

  /** The body is decoded, or scanned, once at most. */
  const choose = (batch: Batch, bodies: BodyText, sieves: readonly Sieve[], row: number): string | undefined => {
    let body: string | undefined;
    let isJson: boolean | undefined;
    let field = 0;
    for (let index = 0; index < rules.length; index++) {
      const rule = rules[index]!;
      if (rule.field) {
        isJson ??= json.read(batch, row);
        const text = isJson ? json.text(batch.bytes, field++) : undefined;
        if (text !== undefined && rule.fits(text, false)) return rule.value;
      } else if (sieves[index]!(row)) {
        body ??= bodies.read(row);
        if (rule.fits(body, bodies.isAscii)) return rule.value;
      }
    }
    return fallback;
  };

  return (batch) => {
    const bodies = new BodyText(batch);
    const sieves = rules.map(({ field, requiredText }) => sieve(batch, field ? '' : requiredText));
    const values = columnOf(batch, header);
    for (let row = 0; row < batch.count; row++) values[row] = choose(batch, bodies, sieves, row) ?? values[row];
    return batch.withHeader(header, values);
  };
}
