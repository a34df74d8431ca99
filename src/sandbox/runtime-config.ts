// Translates a policy into the settings of @anthropic-ai/sandbox-runtime.
import fs from 'node:fs';
import path from 'node:path';
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import { isInside, toRealPath, tryLstat } from '../util/files';
import { getPackagePath } from '../util/package-root';
import { listHostSockets } from './host-endpoints';
import { SYSTEM_TEMP_DIRECTORY } from './launch-request';
import { listLocalPorts, type Policy } from './policy';

/** The entries of /tmp that `texts` name. */
function listNamedTempEntries(texts: string[]): string[] {
  const names = texts.flatMap((text) => [
    ...(/^\/tmp\/[^/]+/.exec(text) ?? []),
    ...(text.match(/(?<![\w.])\/tmp\/[^/\s'"`:;,|&<>()]+/g) ?? []),
  ]);
  return [...new Set(names)].filter((entry) => path.dirname(path.resolve(entry)) === '/tmp' && fs.existsSync(entry));
}

/**
 * Linux cannot filter sockets by path, so they are allowed, and each of the host's is masked. The process gets an empty
 * /tmp, in which it finds only the entries that its command, its environment or the policy name.
 */
function buildLinuxReadRules(policy: Policy, texts: string[]): { hidden: string[]; shown: string[] } {
  const allowedSockets = policy.sockets.map(toRealPath);
  const shown = listNamedTempEntries([...texts, ...policy.read, ...policy.write, ...policy.protect, ...allowedSockets]);
  const hasSharedTemp = [...policy.read, ...policy.write].some((file) => isInside(file, SYSTEM_TEMP_DIRECTORY));
  const isVisible = (file: string): boolean =>
    hasSharedTemp || !isInside(SYSTEM_TEMP_DIRECTORY, file) || shown.some((entry) => isInside(entry, file));
  const maskedSockets = listHostSockets().filter(
    (socket) => isVisible(socket) && !allowedSockets.some((allowed) => isInside(allowed, socket)),
  );
  if (hasSharedTemp) return { hidden: maskedSockets, shown: [] };
  // The runtime mounts a shown entry read-only over the writable directories in it. Hiding those too makes it mount them again.
  const writable = policy.write
    .map(toRealPath)
    .filter((file) => isInside(SYSTEM_TEMP_DIRECTORY, file) && tryLstat(file)?.isDirectory());
  return {
    hidden: [SYSTEM_TEMP_DIRECTORY, ...writable, ...maskedSockets],
    shown: shown.filter((entry) => !maskedSockets.includes(entry)),
  };
}

/** `texts` are the command's arguments and the values of its environment. */
export function buildRuntimeConfig(policy: Policy, texts: string[], platform = process.platform): SandboxRuntimeConfig {
  const isLinux = platform === 'linux';
  const { hidden, shown } = isLinux ? buildLinuxReadRules(policy, texts) : { hidden: [], shown: [] };
  const toLiteralPaths = (files: string[]): { path: string; literal: true }[] =>
    files.map((file) => ({ path: file, literal: true }));
  const readExceptions = policy.read.filter((file) => policy.hiddenFiles.some((parent) => isInside(parent, file)));
  return {
    network: {
      allowedDomains: [...policy.network, ...listLocalPorts(policy).map((port) => `127.0.0.1:${port}`)],
      deniedDomains: [],
      // For macOS, where a test could otherwise start no server. It also opens every loopback port of the host there.
      allowLocalBinding: true,
      // On Linux, the runtime's socket filter would break `tsx` and Python's `multiprocessing`.
      ...(isLinux ? { allowAllUnixSockets: true } : { allowUnixSockets: [...policy.write, ...policy.sockets] }),
    },
    filesystem: {
      allowWrite: toLiteralPaths(policy.write.map(toRealPath)),
      // On Linux the runtime would mount /dev/null on a missing path, which protected-paths.ts handles instead.
      denyWrite: toLiteralPaths(policy.protect.filter((file) => !isLinux || fs.existsSync(file))),
      // On Linux the runtime hides a directory under a writable tmpfs.
      denyRead: toLiteralPaths([...policy.hiddenFiles, ...hidden, ...(isLinux ? policy.isolate : [])]),
      allowRead: toLiteralPaths([...readExceptions, ...shown]),
    },
    // On macOS, Go verifies TLS certificates through trustd.
    enableWeakerNetworkIsolation: !isLinux,
    javaAgentJarPath: getPackagePath('dist', 'sandbox-proxy-agent.jar'),
    // The runtime searches only its working directory, which is empty, so ripgrep need not be installed.
    ripgrep: { command: 'true' },
    // The seccomp helper is unused with `allowAllUnixSockets`. This prevents a search for it through `npm root -g`.
    seccomp: { applyPath: 'true', argv0: 'true' },
  };
}
