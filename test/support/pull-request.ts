// A project whose runs are delivered as pull requests: a bare remote, a teammate's clone, and the real gh against the
// fake GitHub.
import fs from 'node:fs';
import path from 'node:path';
import { makePrpProject } from './prp';
import { writeFiles } from './temp';

/** A repair writes the requested file. The `hang` flag blocks the next repair until the runner is killed. */
async function runRepairAgent({ stage, prompt, write, honest, isRaised, raise, waitFor, fs, control, iteration }) {
  if (stage !== 'repair') return honest();
  if (isRaised('hang')) {
    fs.rmSync(`${control}/hang`);
    raise('hanging');
    await waitFor('never');
  }
  const conflicted = /Conflicts in (\S+)\./.exec(prompt)?.[1];
  if (!isRaised('idle')) write(conflicted ?? (isRaised('breaks') ? 'broken' : `repair-${iteration}.txt`), 'both\n');
  return 'Seen to, @team.\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---';
}

/** The runner polls a pull request only on request, unless `pollSeconds` is given. */
export async function makePullRequestProject(
  mochaContext,
  { config = {}, env = {}, pollSeconds = 3600, ...rest } = {},
) {
  const { project, github, remote } = await makePrpProject(mochaContext, {
    agent: runRepairAgent,
    config: { ...config, loop: { validation: ['test ! -e broken'], ...config.loop } },
    env: { ...env, RALPH_POLL_SECONDS: String(pollSeconds) },
    ...rest,
  });
  const clone = path.join(project.root, 'teammate');
  const runCloneGit = (...args) => project.git('-C', clone, ...args);
  return {
    project,
    github,
    runRemoteGit: (...args) => project.git('-C', remote, ...args),
    listRepairCalls: () => project.listAgentCalls().filter(({ stage }) => stage === 'repair'),
    listRunnerReplies: () => github.lineComments.filter(({ login }) => login === 'runner-account'),
    /** Commits `files` on top of `from` as a teammate, and force-pushes the result to `branch`. */
    pushAsTeammate(branch, files, from = branch) {
      if (!fs.existsSync(clone)) project.git('clone', '-q', '-b', 'main', remote, clone);
      runCloneGit('fetch', '-q');
      runCloneGit('checkout', '-q', '--detach', `origin/${from}`);
      project.commit(files, 'By a teammate', clone);
      runCloneGit('push', '-q', 'origin', `+HEAD:refs/heads/${branch}`);
      return runCloneGit('rev-parse', 'HEAD');
    },
    installRemoteHook(name, script) {
      writeFiles(remote, { [`hooks/${name}`]: `#!/bin/sh\n${script}\n` });
      fs.chmodSync(path.join(remote, 'hooks', name), 0o755);
    },
  };
}
