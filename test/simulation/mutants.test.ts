import { expect, test } from 'vitest';
import { MUTANTS, mutated } from '../../campaign/mutants.ts';

test.for(Object.keys(MUTANTS))('what the mutant %s removes is still in the code', (name) => {
  expect(() => mutated(name)).not.toThrow();
});
