import path from 'node:path';
import { quoteShell } from '../../../process/shell';
import { createInsertion, rewriteScript } from '../../../shell/syntax';
import type { ReportedTest } from '../formats/reported-test';

/** A check that is about to run. */
export interface Invocation {
  command: string;
  cwd: string;
  /** Holds a copy of templates/reporters, whose scripts write their reports there. */
  reportDirectory: string;
  /** The variables that the command would otherwise get. */
  env: NodeJS.ProcessEnv;
}

/** Reads a runner's own report files, given the lines of stdout. Throws if they are incomplete. */
export type ReportReader = (stdoutLines: Iterable<string>) => Iterable<ReportedTest>;

/** Prepares one kind of runner to report, in case the command starts it. */
export type RunnerAdapter = (invocation: Invocation) => {
  command?: string;
  env?: Record<string, string>;
  readReports?: ReportReader;
};

/** Appends `options` to a space-separated variable, such as NODE_OPTIONS. */
export const appendOptions = (current: string | undefined, options: string): string =>
  current ? `${current} ${options}` : options;

/** Prepends `directory` to a list such as PATH, unless it is already first. */
export function prependDirectory(current: string | undefined, directory: string): string {
  if (!current) return directory;
  return current.startsWith(directory + path.delimiter) ? current : directory + path.delimiter + current;
}

/** Inserts `prefix` into each value that `command` assigns to `variable`, which would otherwise replace ours. */
export function prefixAssignments(command: string, variable: string, prefix: string): string {
  const assignment = `${variable}=`;
  if (!command.includes(assignment)) return command;
  return rewriteScript(command, (node) =>
    node.type === 'Command'
      ? [...node.prefix, ...(/^(env|export)$/.test(node.name?.text ?? '') ? node.args : [])]
          .filter(({ pos }) => command.startsWith(assignment, pos))
          .map(({ pos }) => createInsertion(pos + assignment.length, quoteShell(prefix)))
      : [],
  );
}
