// Makes a server in the sandbox reachable from the host's loopback interface.
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import type { ProcessSpec } from '../process/run';
import { tryOrNull } from '../util/errors';
import { SYSTEM_TEMP_DIRECTORY } from './launch-request';
import { listLocalPorts, type Policy } from './policy';
import { runSandboxed, type SandboxResult } from './sandbox';

/** Linux's flag for a descriptor that only names a file. */
const O_PATH = 0o10000000;
/** The runtime's HTTP and SOCKS proxies listen on these inside the sandbox. */
const PROXY_PORTS = [3128, 1080];

/** Relays its standard streams to `port` or, for a server that ignores `PORT`, to another port that is listening. */
const buildRelayScript = (port: number, excludedPorts: number[]): string => `
  ports=${port}
  while read -r _ address _ state _; do
    [[ $state == 0A && ' ${excludedPorts.join(' ')} ' != *" $((16#\${address#*:})) "* ]] && ports+=" $((16#\${address#*:}))"
  done < <(cat /proc/net/tcp /proc/net/tcp6)
  for port in $ports; do
    socat - "TCP4:127.0.0.1:$port" || socat - "TCP6:[::1]:$port" && exit
  done`;

/** The sandbox can write `socketPath`, so it could replace it with a link to one of the host's sockets. */
function relayConnection(client: net.Socket, socketPath: string): void {
  const descriptor = tryOrNull(() => fs.openSync(socketPath, O_PATH | fs.constants.O_NOFOLLOW));
  if (descriptor === null) return void client.destroy();
  const upstream = fs.fstatSync(descriptor).isSocket()
    ? net.connect(`/proc/self/fd/${descriptor}`)
    : new net.Socket().destroy();
  upstream.on('close', () => {
    fs.closeSync(descriptor);
    client.end();
  });
  upstream.on('error', () => client.destroy());
  client.on('error', () => upstream.destroy());
  client.pipe(upstream).pipe(client);
}

/**
 * Like `runSandboxed`, for a server on `port`. On Linux the sandbox has its own loopback interface, so connections are
 * relayed through a Unix socket.
 */
export async function runSandboxedServer(spec: ProcessSpec, policy: Policy, port: number): Promise<SandboxResult> {
  if (process.platform !== 'linux') return runSandboxed(spec, policy);
  const directory = fs.realpathSync(fs.mkdtempSync(path.join(SYSTEM_TEMP_DIRECTORY, 'ralph-')));
  const [socketPath, relayScript] = [path.join(directory, 'app.sock'), path.join(directory, 'relay.sh')];
  const server = net.createServer((client) => relayConnection(client, socketPath));
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
    fs.writeFileSync(relayScript, buildRelayScript(port, [...PROXY_PORTS, ...listLocalPorts(policy)]));
    const script = `socat UNIX-LISTEN:${socketPath},fork,backlog=1024 'EXEC:bash --norc ${relayScript}' </dev/null >/dev/null 2>&1 &
      until [ -S ${socketPath} ]; do kill -0 $! || exit; sleep 0.01; done; exec "$@"`;
    return await runSandboxed(
      { ...spec, argv: ['bash', '--norc', '-c', script, 'bash', ...spec.argv] },
      { ...policy, write: [...policy.write, directory], sockets: [...policy.sockets, directory] },
    );
  } finally {
    server.close();
    await fs.promises.rm(directory, { recursive: true, force: true });
  }
}
