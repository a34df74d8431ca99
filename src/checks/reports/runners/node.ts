import path from 'node:path';
import { quoteShell } from '../../../process/shell';
import { tryOrNull } from '../../../util/errors';
import { readText } from '../../../util/files';
import { listWorkingDirectories } from '../formats/report-files';
import { appendOptions, type Invocation, prefixAssignments, type RunnerAdapter } from './adapter';
import { createShim } from './shim';

/** A package script such as `NODE_OPTIONS=--experimental-vm-modules jest` drops `option`, so a shim restores it. */
function restoreOptionInScripts(invocation: Invocation, option: string): Record<string, string> {
  const isReplaced = listWorkingDirectories(invocation.command, invocation.cwd).some((directory) =>
    tryOrNull(() => readText(path.join(directory, 'package.json')))?.includes('NODE_OPTIONS='),
  );
  const quoted = quoteShell(option);
  const body = `case $NODE_OPTIONS in *${quoted}*) ;; *) export NODE_OPTIONS="$NODE_OPTIONS "${quoted} ;; esac`;
  return isReplaced ? createShim(invocation, 'node', body) : {};
}

/**
 * node:test, Jest, Vitest and Mocha. Their reporter flags would replace or conflict with the project's reporters, and
 * would not pass through package scripts, so a preloaded script observes them.
 */
export const prepareNode: RunnerAdapter = (invocation) => {
  const { command, reportDirectory, env } = invocation;
  const option = `--require ${JSON.stringify(path.join(reportDirectory, 'node', 'preload.cjs'))}`;
  return {
    command: prefixAssignments(command, 'NODE_OPTIONS', `${option} `),
    env: {
      ...restoreOptionInScripts(invocation, option),
      NODE_OPTIONS: appendOptions(env.NODE_OPTIONS, option),
      // A package whose result is replayed from a cache reports nothing, so its tests would appear to be removed.
      TURBO_FORCE: 'true',
      NX_SKIP_NX_CACHE: 'true',
    },
  };
};
