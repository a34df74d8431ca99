// Shell scripts that are first on PATH, for runners that no environment variable can configure.
import fs from 'node:fs';
import path from 'node:path';
import { findProgram } from '../../../process/detach';
import { quoteShell } from '../../../process/shell';
import { type Invocation, prependDirectory } from './adapter';

/**
 * Writes a script that runs `body` and then the real `program`, and returns the PATH that selects it. A missing
 * program gets no shim, so that it is still reported as missing.
 */
export function createShim(
  { reportDirectory, env }: Invocation,
  program: string,
  body: string,
): Record<string, string> {
  if (!findProgram(program)) return {};
  const directory = path.join(reportDirectory, 'shims');
  const script = [
    '#!/bin/sh',
    'search_path=; IFS=:; set -f',
    'for entry in $PATH; do [ "$entry" -ef "${0%/*}" ] || search_path=${search_path:+$search_path:}$entry; done',
    // A version manager's shim may look up the program again, and must not find this one.
    'PATH=$search_path; unset IFS',
    body,
    `exec ${program} "$@"`,
  ];
  fs.mkdirSync(directory, { recursive: true });
  fs.writeFileSync(path.join(directory, program), `${script.join('\n')}\n`, { mode: 0o755 });
  // Windows spells it `Path`.
  const name = Object.keys(env).find((key) => key.toUpperCase() === 'PATH') ?? 'PATH';
  return { [name]: prependDirectory(env[name], directory) };
}

/** Passes `<program> test` to the script of that name in templates/reporters/node. */
export function wrapTestSubcommand(invocation: Invocation, program: string): Record<string, string> {
  const argv = [process.execPath, path.join(invocation.reportDirectory, 'node', `${program}.cjs`)].map(quoteShell);
  const wrapper = `ELECTRON_RUN_AS_NODE=1 exec ${argv.join(' ')} "$@"`;
  return createShim(invocation, program, `for word; do [ "$word" = test ] && ${wrapper}; done`);
}
