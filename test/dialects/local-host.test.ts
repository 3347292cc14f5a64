import { lookup, lookupService } from 'node:dns/promises';
import { hostname } from 'node:os';
import { beforeEach, expect, test, vi } from 'vitest';
import { batchOf } from '../../src/core/event.ts';
import { javaTimeZone } from '../../src/formats/java/time-zone.ts';
import { PathTemplate } from '../../src/formats/path-template.ts';
import { interceptor } from './interceptor.ts';

// The tests must not depend on the machine's name service, nor ask it anything.
vi.mock('node:dns/promises', () => ({ lookup: vi.fn(), lookupService: vi.fn() }));

beforeEach(() => {
  lookup.mockResolvedValue([
    { address: '::1', family: 6 },
    { address: '127.0.1.1', family: 4 },
  ]);
  lookupService.mockResolvedValue({ hostname: 'agent.localhost' });
});

const stamped = async (properties) =>
  (await interceptor('host', properties))([{ body: '', headers: { host: 'own' } }]).headers[0];

test("the host interceptor gives the host's IPv4 address or its name", async () => {
  expect(await stamped({})).toEqual({ host: '127.0.1.1' });
  expect(await stamped({ useIP: 'false', hostHeader: 'h' })).toEqual({ host: 'own', h: 'agent.localhost' });
  expect(await stamped({ preserveExisting: 'true' })).toEqual({ host: 'own' });
});

test('a host that no name service knows still has an address', async () => {
  lookup.mockRejectedValue(new Error('ENOTFOUND'));
  lookupService.mockRejectedValue(new Error('ENOTFOUND'));
  expect((await stamped({ useIP: 'false' })).host).toMatch(/^\d+(\.\d+){3}$/);
});

test('a path can name the host', async () => {
  const template = new PathTemplate('%[LocalHost]/%[ip]/%[FQDN]', { zone: javaTimeZone(), useLocalTime: false });
  await template.resolveHost();
  const paths = new Map(template.split(batchOf([{ body: '' }]), 0, () => {}));
  expect([...paths.keys()]).toEqual([`${hostname()}/127.0.1.1/agent.localhost`]);
});
