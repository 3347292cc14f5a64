import { expect, test } from 'vitest';
import { startAgent, startForTest } from '../../support/agents.ts';
import { projectPath } from '../../support/child.ts';
import { textOf } from '../../support/pages.ts';
import { freePort, scratchDirectory } from '../../support/scratch.ts';

const TABLE = 'CREATE TABLE item (id int PRIMARY KEY, name text)';
const FIRST_ROW = "INSERT INTO item VALUES (1, 'first')";

const startExample = (name, env) =>
  startAgent(scratchDirectory(), textOf(`examples/${name}/agent.conf`), {
    env: { DB_USER: 'test', DB_PASSWORD: 'test', ...env },
  });

export function exampleTests({ postgres, mysql }) {
  test('examples/postgres-mirror copies the rows, and then a change', async () => {
    await postgres.newDatabase(TABLE, FIRST_ROW);
    const [source, SOURCE_URL] = [await postgres.connect(), postgres.url()];
    await postgres.newDatabase(TABLE);
    const agent = startExample('postgres-mirror', { SOURCE_URL, MIRROR_URL: postgres.url() });
    const mirrored = () => postgres.sql('SELECT * FROM item');
    await expect.poll(mirrored, { interval: 100 }).toEqual([['1', 'first']]);
    await source.query("UPDATE item SET name = 'second'").finally(() => source.close());
    await expect.poll(mirrored, { interval: 100 }).toEqual([['1', 'second']]);
    expect(await agent.stop()).toBe(0);
  });

  test('examples/relay serves the rows, and then a change, to its consumer', async () => {
    await mysql.newDatabase(TABLE, FIRST_ROW);
    const port = await freePort();
    startExample('relay', { MYSQL_URL: mysql.source().url, RELAY_PORT: `${port}` });
    const args = [projectPath('examples/relay/consumer.js'), `http://127.0.0.1:${port}`];
    const consumer = startForTest(process.execPath, args, { cwd: scratchDirectory() });
    await expect.poll(() => consumer.stdout).toContain("item { id: 1, name: 'first' }");
    await mysql.sql("UPDATE item SET name = 'second'");
    await expect.poll(() => consumer.stdout).toContain("update item { id: 1, name: 'second' }");
  });
}
