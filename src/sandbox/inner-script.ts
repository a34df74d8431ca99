// The bash script that starts a process inside the sandbox.
import { quoteShell } from '../process/shell';
import type { LaunchRequest } from './launch-request';
import { listLocalPorts } from './policy';

const LOCAL_HOSTS = 'localhost,127.0.0.1,0.0.0.0,::1';
const PROXY_ENV = {
  // The runtime would have private addresses dialled directly, and so never reached, though they are listed.
  NO_PROXY: LOCAL_HOSTS,
  no_proxy: LOCAL_HOSTS,
  NODE_USE_ENV_PROXY: '1',
};

/** On Linux the sandbox has its own loopback interface. This forwards `port` on it to the host's, through the proxy. */
function buildPortForwardScript(port: number): string {
  const listening = `:${port.toString(16).padStart(4, '0')} 00000000:0000 0A`;
  return `
    login=\${HTTP_PROXY#*//}; login=\${login%@*}; printf -v login %b "\${login//%/\\\\x}"
    socat TCP4-LISTEN:${port},bind=127.0.0.1,fork,backlog=1024 "PROXY:127.0.0.1:127.0.0.1:${port},proxyport=\${HTTP_PROXY##*:},proxyauth='$login'" <&- >/dev/null 2>&1 &
    until grep -qi '${listening}' /proc/net/tcp; do kill -0 $! || exit; sleep 0.01; done`;
}

/** The script creates `startMarker` just before it runs `command`. */
export function buildInnerScript(
  { policy, env }: LaunchRequest,
  { argv, cwd }: NonNullable<LaunchRequest['command']>,
  startMarker: string,
): string {
  const assignments = Object.entries({ ...PROXY_ENV, ...policy.variables, ...env })
    .filter(([name]) => /^[a-z_]\w*$/i.test(name))
    .map(([name, value]) => (value === null ? `unset ${name}` : `export ${name}=${quoteShell(value)}`));
  return [
    ...(process.platform === 'linux' ? listLocalPorts(policy).map(buildPortForwardScript) : []),
    ...assignments,
    `cd ${quoteShell(cwd)} && : >${quoteShell(startMarker)} || exit`,
    `exec ${argv.map(quoteShell).join(' ')}`,
  ].join('\n');
}
