import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { findHookDirectory } from '../../../src/git/hook-directory';
import { saveCommitRef } from '../../../src/git/objects';
import { advanceBranch } from '../../../src/worktrees/branches';
import { stagePaths } from '../../../src/worktrees/snapshot';
import { makeProject } from '../../support/project';

describe('a hook that a sandboxed process writes in a relative core.hooksPath', () => {
  it('is not started by staging, saving a ref or moving a branch', async () => {
    const project = makeProject();
    const root = project.repositoryRoot;
    project.git('branch', 'other');
    project.git('branch', 'next');
    project.git('switch', '-q', 'next');
    project.commit({ 'a.txt': '' });
    project.git('switch', '-q', 'main');
    const [from, to] = ['main', 'next'].map((branch) => project.git('rev-parse', branch));
    project.git('config', 'core.hooksPath', '.hooks');
    const markerDirectory = path.join(project.root, 'markers');
    for (const directory of [markerDirectory, path.join(root, '.hooks')]) fs.mkdirSync(directory);
    for (const hook of ['post-index-change', 'post-merge', 'reference-transaction'])
      fs.writeFileSync(path.join(root, '.hooks', hook), `#!/bin/sh\ntouch '${markerDirectory}/${hook}'\n`, {
        mode: 0o755,
      });

    await stagePaths(root, ['.hooks/post-merge']);
    await saveCommitRef(root, 'run', 'saved', to);
    for (const branch of ['main', 'other']) assert.equal(await advanceBranch(root, branch, from, to), true);
    assert.deepEqual(fs.readdirSync(markerDirectory), []);
    assert.equal((await findHookDirectory(root)).directory, '.hooks');
  });
});
