import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { tryUpdateSubmodules } from '../../../src/worktrees/submodules';
import { makeProject } from '../../support/project';

const OPTIONS = { timeoutMs: 600_000, signal: new AbortController().signal };

/** The submodule's remote is deleted, so only the checkout's clone has its commits. */
function createWorktreeWithSubmodule() {
  const [library, project] = [makeProject({ files: { 'lib.txt': '1' } }), makeProject()];
  project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library.repositoryRoot, 'vendor');
  project.git('commit', '-qm', 'Add a submodule');
  fs.rmSync(library.repositoryRoot, { recursive: true });
  const worktree = path.join(project.root, 'worktree');
  project.git('worktree', 'add', '-q', '--detach', worktree);
  return { project, worktree, remoteUrl: library.repositoryRoot };
}

describe('tryUpdateSubmodules', () => {
  it("clones from the checkout, and ignores the URL in the worktree's .gitmodules", async () => {
    const { project, worktree, remoteUrl } = createWorktreeWithSubmodule();
    project.git(
      '-C',
      worktree,
      'config',
      '-f',
      '.gitmodules',
      'submodule.vendor.url',
      path.join(project.root, 'other'),
    );
    assert.equal(await tryUpdateSubmodules(project.repositoryRoot, worktree, OPTIONS), true);
    assert.equal(project.read('vendor/lib.txt', worktree), '1');
    assert.equal(project.git('-C', path.join(worktree, 'vendor'), 'config', 'remote.origin.url'), remoteUrl);
  });

  it('fails set-up if a clone times out', async () => {
    const { project, worktree } = createWorktreeWithSubmodule();
    const execute = async () => ({ ending: 'timeout' as const, exitCode: null, output: '', durationMs: 0 });
    await assert.rejects(tryUpdateSubmodules(project.repositoryRoot, worktree, { ...OPTIONS, execute }), {
      code: 'setup',
      message: /submodule vendor timed out/,
    });
  });

  it('leaves a submodule whose repository has other settings to the sandbox', async () => {
    const { project, worktree } = createWorktreeWithSubmodule();
    const directory = path.join(worktree, 'vendor');
    await tryUpdateSubmodules(project.repositoryRoot, worktree, OPTIONS);
    project.commit({ 'lib.txt': '2' }, 'Change the library', directory);
    project.git('-C', directory, 'config', 'filter.custom.smudge', 'cat');
    assert.equal(await tryUpdateSubmodules(project.repositoryRoot, worktree, OPTIONS), false);
    project.git('-C', directory, 'config', '--unset', 'filter.custom.smudge');
    assert.equal(await tryUpdateSubmodules(project.repositoryRoot, worktree, OPTIONS), true);
    assert.equal(project.read('lib.txt', directory), '1');
  });
});
