import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createTempDir, writeFiles } from '../../support/temp';
import { launchForTest } from './editor';

const TEST_SOURCE =
  "import { total } from './cart.js';\n\ntest('adds up', () => {\n  const cents = total([250, 100]);\n  assert.equal(cents, 350);\n});\n";

describe('Audit Branch', () => {
  it('runs from Source Control with no plans, and lists its findings as problems at their lines, for either branch', async () => {
    const directory = createTempDir({
      'cart.test.js': TEST_SOURCE,
      'cart.js': 'export const total = (all) => sum(all);\n',
      'tax.test.js': "test('rounds the tax', () => assert.equal(tax(995), 199));\n",
    });
    const runGit = (...args) =>
      execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.invalid', ...args], { cwd: directory });
    runGit('init', '-qb', 'main');
    runGit('add', '.');
    runGit('commit', '-qm', 'Start');
    runGit('switch', '-qc', 'work');
    writeFiles(directory, {
      'cart.test.js': TEST_SOURCE.replace('equal(cents, 350)', 'ok(cents > 0)'),
      'cart.js': '// @ts-ignore\nexport const total = (all) => add(all);\n',
    });
    runGit('rm', '-q', 'tax.test.js');
    runGit('commit', '-qam', 'Pass');

    const editor = await launchForTest({ folder: directory });
    await editor.showViewContainer('Source Control');
    await editor.page.locator('.scm-view').first().hover();
    await editor.page.locator('.sidebar [aria-label*="Audit Branch"]').first().click();
    await editor.pick('main');
    await editor.readToast('work since main, 2 findings would be flagged, with 1 note');
    const problem = editor.page.locator('.markers-panel .monaco-list-row', { hasText: 'was loosened' });
    assert.match(await problem.innerText(), /Ralph audit[^]*Ln 5/);
    await editor.clickRow(problem);
    await editor.locateTab('cart.test.js').waitFor();

    const deletion = editor.page.locator('.markers-panel .monaco-list-row', { hasText: 'was deleted with its file' });
    await editor.clickRow(deletion);
    await editor.locateTab('tax.test.js (work)').waitFor();
    await editor.page.locator('.monaco-diff-editor .view-line', { hasText: 'rounds' }).first().waitFor();

    runGit('switch', '-q', 'main');
    await deletion.waitFor({ state: 'detached' });
    await editor.page.locator('.scm-view').first().hover();
    await editor.page.locator('.sidebar [aria-label*="Audit Branch"]').first().click();
    await editor.pick('work');
    await editor.clickRow(problem);
    await editor.locateTab('cart.test.js (work)').waitFor();
  });
});
