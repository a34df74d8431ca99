// Carries shell state across lines that were written for one terminal, each of which we run in a separate shell.

/** A line that the later ones depend on. */
export const SETS_STATE = /^(?:(?:cd|export|source|\.) [^;&|]+|\w+=(?:"[^"]*"|'[^']*'|\$\(.*\)|\S*))$/;
export const SETS_OPTIONS = /^set [-+][\w +-]+$/;

/** `command`, preceded by `stateCommands`: any `cd` or `export` that came before it. */
export function applyShellState(stateCommands: string[], command: string): string {
  if (stateCommands.length === 0) return command;
  return [...stateCommands, command.includes('\n') ? `{\n${command}\n}` : command].join(' && ');
}
