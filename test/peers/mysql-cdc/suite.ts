import { crashTests } from './crashes.ts';
import { ddlTests } from './ddl.ts';
import { failoverTests } from './failover.ts';
import { useServer } from './rig.ts';
import { refusalTests, streamTests } from './stream.ts';
import { tableTests } from './tables.ts';
import { typeTests } from './types.ts';

export function captureSuite(peer) {
  const rig = useServer(peer);
  for (const tests of [streamTests, tableTests, typeTests, ddlTests, refusalTests, crashTests, failoverTests])
    tests(rig);
}
