// Why the sandbox cannot start, and the command that would fix it.
import { CONFIG_FILE } from '../config/schema';
import { findProgram } from '../process/detach';
import { RalphError } from '../util/errors';
import { isInside, readText, toRealPath } from '../util/files';
import { toSingleLine } from '../util/format';

const PACKAGES_BY_PROGRAM = { bwrap: 'bubblewrap', socat: 'socat' };
const INSTALL_COMMANDS = {
  'apt-get': 'sudo apt-get update && sudo apt-get install',
  dnf: 'sudo dnf install',
  pacman: 'sudo pacman -S',
  zypper: 'sudo zypper install',
  apk: 'sudo apk add',
};
const APPARMOR_SETTING = 'apparmor_restrict_unprivileged_userns';

/** The system packages that the sandbox needs and that are not installed. macOS needs none. */
export function listMissingPackages(): string[] {
  if (process.platform !== 'linux') return [];
  return Object.entries(PACKAGES_BY_PROGRAM).flatMap(([program, name]) => (findProgram(program) ? [] : name));
}

/** The shell command that would let the sandbox start, or null if none is known. */
export function findSetupCommand(): string | null {
  const missing = listMissingPackages();
  if (missing.length) {
    const install = Object.entries(INSTALL_COMMANDS).find(([program]) => findProgram(program))?.[1];
    const command = install && `${install} ${missing.join(' ')}`;
    return (process.getuid?.() === 0 ? command?.replaceAll('sudo ', '') : command) ?? null;
  }
  // The default from Ubuntu 24.04.
  const isRestricted = readText(`/proc/sys/kernel/${APPARMOR_SETTING}`)?.trim() === '1';
  return isRestricted ? `sudo sysctl -w kernel.${APPARMOR_SETTING}=0` : null;
}

function describeSetup(cause: string): string {
  const command = findSetupCommand();
  if (command) return `Run \`${command}\``;
  if (listMissingPackages().length) return "Install them with your system's package manager";
  if (process.platform === 'win32') return 'Open the project in WSL 2';
  const isNamespaceError = process.platform === 'linux' && /namespace|uid map|not permitted|permission/i.test(cause);
  return isNamespaceError ? 'Allow user namespaces, which a container may forbid' : 'Fix that';
}

export function createStartError(cause: string, remediation = describeSetup(cause)): RalphError {
  const alternative = `put \`sandbox: false\` under agent in ${CONFIG_FILE} to run agents with all of your permissions`;
  return new RalphError(
    'sandbox',
    `The sandbox cannot start, so no agent runs (${toSingleLine(cause, 300)}). ${remediation}, or ${alternative}.`,
  );
}

/** Throws if the platform or its programs rule the sandbox out. */
export function requireSandboxPrograms(): void {
  if (process.platform !== 'linux' && process.platform !== 'darwin') throw createStartError('it needs Linux or macOS');
  const missing = listMissingPackages();
  if (missing.length) throw createStartError(`not installed: ${missing.join(', ')}`);
}

/** On Linux the runtime mounts a new /dev over everything else, so /dev/shm is empty in the sandbox. */
export function requireMountableDirectory(directory: string): void {
  if (process.platform === 'linux' && isInside('/dev', toRealPath(directory)))
    throw createStartError(`it has its own /dev, which hides ${directory}`, 'Move that directory out of /dev');
}
