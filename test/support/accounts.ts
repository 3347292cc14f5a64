import assert from 'node:assert/strict';

const TERMS = ['Read', 'Delivered', 'Waiting', 'Filtered', 'Dead', 'Dropped'];

/** Checks that each source's account balances, and that together they agree with the channels and sinks. Returns them. */
export function audit({ components }) {
  const of = (kind) => components.filter((component) => component.kind === kind);
  const total = (kind, counter) => of(kind).reduce((sum, { counters }) => sum + counters.get(counter), 0);
  const accounts = of('source').map(({ name, counters }) => {
    const account = Object.fromEntries(TERMS.map((term) => [term.toLowerCase(), counters.get(`Account${term}`)]));
    const { read, delivered, waiting, filtered, dead, dropped } = account;
    const isSound =
      read === delivered + waiting + filtered + dead + dropped && Math.min(...Object.values(account)) >= 0;
    assert(isSound, `the account of ${name} does not balance: ${JSON.stringify(account)}`);
    return [name, account];
  });
  assert.equal(total('source', 'AccountWaiting'), total('channel', 'ChannelSize'));
  assert.equal(total('source', 'AccountDelivered'), total('sink', 'EventDrainSuccessCount'));
  return Object.fromEntries(accounts);
}
