// Keeps the machine from sleeping automatically. The inhibitor process blocks on its stdin, so it exits whenever this
// process does.
import { type ChildProcess, spawn } from 'node:child_process';
import { buildChildEnvironment } from './environment';

const buildInhibitCommand = (lockTypes: string): string[] => [
  'systemd-inhibit',
  `--what=${lockTypes}`,
  '--who=Ralph Worktrees',
  '--why=Agents are at work',
  'cat',
];

/** 2147483649 is ES_CONTINUOUS with ES_SYSTEM_REQUIRED. */
const WINDOWS_SCRIPT = `
  $api = '[DllImport("kernel32.dll")] public static extern uint SetThreadExecutionState(uint flags);'
  (Add-Type -MemberDefinition $api -Name Power -PassThru)::SetThreadExecutionState(2147483649)
  [Console]::In.ReadToEnd()`;

/** Tried in order. A remote login may be allowed to inhibit idle, but not sleep. */
const INHIBITOR_COMMANDS: Partial<Record<NodeJS.Platform, string[][]>> = {
  linux: [buildInhibitCommand('idle:sleep'), buildInhibitCommand('idle')],
  darwin: [['caffeinate', '-i', '-s', 'cat']],
  win32: [['powershell.exe', '-NoProfile', '-NonInteractive', '-Command', WINDOWS_SCRIPT]],
};

let inhibitor: ChildProcess | undefined;

function startInhibitor([argv, ...fallbacks]: string[][]): void {
  const [program, ...args] = argv ?? [];
  if (!program) return;
  const child = spawn(program, args, {
    env: buildChildEnvironment(),
    stdio: ['pipe', 'ignore', 'ignore'],
    windowsHide: true,
  });
  child.on('error', () => undefined).on('exit', () => inhibitor === child && startInhibitor(fallbacks));
  child.stdin?.on('error', () => undefined);
  inhibitor = child;
}

/** Does nothing where the system has no such program, or refuses. */
export function keepAwake(shouldInhibit: boolean): void {
  if (shouldInhibit && !inhibitor) startInhibitor(INHIBITOR_COMMANDS[process.platform] ?? []);
  if (shouldInhibit) return;
  inhibitor?.stdin?.end();
  inhibitor = undefined;
}
