import { expect, test } from 'vitest';
import { zooKeeperAddressOf } from '../../src/config/shared/addresses.ts';

test("ZooKeeper's connect string has members with or without a port, and a root", () => {
  expect(zooKeeperAddressOf('127.0.0.1:1, localhost;[::1]:3/one/two/')).toEqual({
    quorum: [
      { host: '127.0.0.1', port: 1 },
      { host: 'localhost', port: 2181 },
      { host: '::1', port: 3 },
    ],
    root: '/one/two',
  });
  expect(zooKeeperAddressOf('localhost/')?.root).toBe('');
  for (const text of ['', '/root', 'localhost:65536', 'localhost,:1']) expect(zooKeeperAddressOf(text)).toBeUndefined();
});
