import { HttpClient } from '../../protocols/http/client.ts';
import type { OpenStore, RemoteStore } from '../file-system-scheme.ts';
import { hadoopIdentity } from '../hadoop/identity.ts';
import { StagedFileSystem } from '../staging/staged-file-system.ts';
import { WebHdfsClient } from './client.ts';
import { WebHdfsStore } from './store.ts';

export const open: OpenStore = async (remote, options) => {
  const { scheme, authority, configuration } = remote;
  if (authority.includes('@')) throw new Error(`a ${scheme}:// location cannot hold a login; set HADOOP_USER_NAME`);
  const { user, proxyUser, kerberos } = hadoopIdentity(configuration, options);
  // Without site files only the server tells that it wants Kerberos. Then the tickets of `kinit` are used.
  const login = {
    user,
    proxyUser,
    kerberos: kerberos ?? { env: options.env, systemProperties: options.systemProperties },
  };
  const settings = { uri: `${scheme}://${authority}`, origins: originsOf(remote), ...login };
  const http = new HttpClient({ silenceMs: options.callTimeoutMs || undefined });
  const layout = { replication: configuration.size('dfs.replication'), blocksize: configuration.size('dfs.blocksize') };
  const store = new WebHdfsStore(settings.uri, new WebHdfsClient(settings, http), http, layout);
  return { fileSystem: await StagedFileSystem.open(store, options), workingDirectory: () => store.home() };
};

function originsOf({ scheme, authority, configuration }: RemoteStore): string[] {
  const [protocol, defaultPort] = scheme === 'swebhdfs' ? ['https', 9871] : ['http', 9870];
  const addresses = configuration.nameNodeAddresses(authority, protocol);
  return (addresses.length > 0 ? addresses : [authority]).map(
    (address) =>
      new URL(`${protocol}://${/:\d+$/.test(address) ? address : `${address.replace(/:$/, '')}:${defaultPort}`}`)
        .origin,
  );
}
