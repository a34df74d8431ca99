import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { TrashCollector } from '../../../src/worktrees/trash';
import { buildPlanFile, makeProject } from '../../support/project';
import { createTempDir, writeFiles } from '../../support/temp';

describe('a file that cannot be unlinked', () => {
  it('rolls back an undo, and is named', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    // Permissions do not bind root, so a hook links the same inode back, which is what a failed unlink leaves.
    fs.linkSync(path.join(project.dir, '02-01-1.txt'), path.join(project.dir, '.git/same-inode'));
    project.write({ '.git/hooks/post-merge': '#!/bin/sh\nln .git/same-inode 02-01-1.txt\n' });
    fs.chmodSync(path.join(project.dir, '.git/hooks/post-merge'), 0o755);
    const before = project.getCheckoutState();
    assert.match((await project.expect(1, 'undo', run.id)).error.message, /could not delete 02-01-1\.txt/);
    assert.deepEqual(project.getCheckoutState(), before);
  });

  it('is deleted from the trash if its directory is read-only', async () => {
    const trash = createTempDir();
    writeFiles(trash, { 'worktree/cache/module/source.go': '' });
    fs.chmodSync(path.join(trash, 'worktree/cache/module'), 0o555);
    await new Promise((resolve) => new TrashCollector(trash, resolve).collect());
    assert.equal(fs.existsSync(path.join(trash, 'worktree')), false);
  });
});
