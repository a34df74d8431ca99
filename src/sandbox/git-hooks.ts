// Runs git outside the sandbox, where it can sign, push and move refs, and each hook that it starts inside.
import fs from 'node:fs';
import path from 'node:path';
import { captureProcess, type ProcessSpec, runProcess } from '../process/run';
import { quoteShell } from '../process/shell';
import { tryOrNull } from '../util/errors';
import { listDirectory, readText } from '../util/files';
import type { LaunchRequest } from './launch-request';
import type { Policy } from './policy';
import { runWithLauncher, type SandboxResult, toLaunchEnv } from './sandbox';

/** Git LFS's own hook runs none of the project's code, and needs the user's credentials. */
const LFS_HOOK = /^#!\/bin\/sh\ncommand -v git-lfs .*\ngit lfs [\w-]+ "\$@"\s*$/;

/** The number of arguments before git's subcommand. */
function countLeadingArguments(argv: string[]): number {
  let count = 1;
  while (argv[count] === '-c') count += 2;
  return count;
}

function isHookFile(file: string): boolean {
  const stats = /^[a-z0-9-]+$/.test(path.basename(file)) ? tryOrNull(() => fs.statSync(file)) : null;
  return stats !== null && stats.isFile() && (stats.mode & 0o111) !== 0;
}

/** Like `runProcess`, for a `spec` whose program is git. */
export async function runGitWithSandboxedHooks(
  spec: ProcessSpec,
  policy: Policy,
  hookTarget: LaunchRequest['hookTarget'],
): Promise<SandboxResult> {
  const { argv, cwd } = spec;
  const prefix = argv.slice(0, countLeadingArguments(argv));
  // The other variables may point into the worktree, and so are only for the hooks.
  const variables = Object.groupBy(Object.entries(spec.env ?? {}), ([name]) =>
    /^(GIT_|VSCODE_GIT_|LANGUAGE$)/.test(name) ? 'git' : 'hooks',
  );
  const env = Object.fromEntries(variables.git ?? []);
  const queryGit = async (...args: string[]): Promise<string> =>
    (await captureProcess({ argv: [...prefix, ...args], cwd, env })).stdout;
  const [hookPath, configEntries] = await Promise.all([
    queryGit('rev-parse', '--git-path', 'hooks'),
    queryGit('config', '--null', '--get-regexp', String.raw`^hook\..*\.command$`),
  ]);
  const hookDirectory = path.resolve(cwd, hookPath.replace(/\n$/, ''));
  const hookFiles = (tryOrNull(() => listDirectory(hookDirectory)) ?? [])
    .map((name) => path.join(hookDirectory, name))
    .filter(isHookFile);
  const configuredHooks = [...configEntries.matchAll(/([^\n]+)\n([^\0]*)\0/g)];
  if (!hookFiles.length && !configuredHooks.length) return { ...(await runProcess({ ...spec, env })), denials: [] };

  const request = { policy, hookTarget, env: toLaunchEnv(Object.fromEntries(variables.hooks ?? [])) };
  return runWithLauncher(spec, request, (launcherArgv, directory) => {
    const wrapCommand = (...command: string[]): string =>
      `ELECTRON_RUN_AS_NODE=1 ${[...launcherArgv, ...command].map(quoteShell).join(' ')}`;
    const shimDirectory = path.join(directory, 'hooks');
    fs.mkdirSync(shimDirectory);
    for (const file of hookFiles) {
      const command = LFS_HOOK.test(readText(file) ?? '') ? quoteShell(file) : wrapCommand(file);
      fs.writeFileSync(path.join(shimDirectory, path.basename(file)), `#!/bin/sh\n${command} "$@"\n`, { mode: 0o755 });
    }
    const settings = [
      `core.hooksPath=${shimDirectory}`,
      ...configuredHooks.map(([, key = '', command]) => `${key}=${wrapCommand('sh', '-c', `${command} "$@"`, key)}`),
    ];
    return { argv: [...prefix, ...settings.flatMap((setting) => ['-c', setting]), ...argv.slice(prefix.length)], env };
  });
}
