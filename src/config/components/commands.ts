import { quoteShell } from '../../process/shell';

/** Returns a relative path as a shell word that no program reads as an option. */
export function quotePath(relativePath: string): string {
  return /^\w[\w/.@-]*$/.test(relativePath) ? relativePath : quoteShell(`./${relativePath}`);
}

/** Returns a command that runs `command` in `directory`, a POSIX path relative to the working directory. */
export function scopeCommand(directory: string, command: string): string {
  if (directory === '.') return command;
  return /^\.\.(\/\.\.)*$/.test(directory)
    ? `cd ${directory} && ${command}`
    : `(cd ${quotePath(directory)} && ${command})`;
}
