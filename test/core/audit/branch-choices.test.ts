import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { listBranchChoices } from '../../../src/audit/branch-choices';
import { createTempDir } from '../../support/temp';

describe('listBranchChoices', () => {
  it('audits the topic branch, whichever of the two is checked out', async () => {
    const directory = createTempDir({});
    const runGit = (...args) =>
      execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.invalid', ...args], { cwd: directory });
    const commitOn = (...switchArgs) => {
      runGit('switch', '-q', ...switchArgs);
      runGit('commit', '--allow-empty', '-qm', switchArgs.join(' '));
    };
    const listRanges = async () =>
      (await listBranchChoices(directory)).map(({ base, head }) => `${base.name}..${head.name}`).sort();
    runGit('init', '-qb', 'main');
    assert.deepEqual(await listRanges(), []);
    runGit('commit', '--allow-empty', '-qm', 'Start');
    runGit('branch', 'merged');
    commitOn('-c', 'diverged');
    commitOn('main');
    commitOn('-c', 'ahead');
    assert.deepEqual(await listRanges(), ['diverged..ahead', 'main..ahead', 'merged..ahead']);
    runGit('switch', '-q', 'main');
    assert.deepEqual(await listRanges(), ['main..ahead', 'main..diverged']);
  });
});
