import assert from 'node:assert/strict';
import { makeProject } from '../../support/project';
import { waitUntil } from '../../support/temp';
import { useSharedServer, waitForDescription } from './editor';

const CONFIG = { loop: { validation: ['test -f README.md'] } };
const SETTINGS = { 'ralphWorktrees.openNewWindow': false };

describe('work that does not start from GSD', () => {
  const openWindow = useSharedServer();

  /** The editor's runner has its own HOME, so the identity is in the repository's config. */
  function createProject(files = {}) {
    const project = makeProject({ files: { 'README.md': '', ...files }, config: CONFIG, built: true });
    project.git('config', 'user.name', 'Test');
    project.git('config', 'user.email', 'test@example.invalid');
    return project;
  }

  it('goes from an empty Plans view through New Task to merged code', async () => {
    const project = createProject();
    const window = await openWindow(project.dir, { settings: SETTINGS });
    await window.locateView('Plans').locator('.welcome-view').getByRole('button', { name: 'New Task' }).click();
    await window.submitInput('New Task', 'Add a greeting');
    await window.clickToastButton('add-a-greeting', 'Merge');
    await waitUntil(() => project.read('add-a-greeting-1.txt'), 'the merged file');
    assert.equal(project.git('diff', '--name-only', 'HEAD^', 'HEAD'), 'add-a-greeting-1.txt');
    assert.equal(project.git('status', '--porcelain', '--ignored'), '');
  });

  it('generates a worktree from a right-click on a Spec Kit plan, and runs a selection of plans', async () => {
    const [speckit, kiro] = ['specs/001-cart/tasks.md', '.kiro/specs/search/tasks.md'];
    const project = createProject({
      [speckit]: '# Tasks: Cart\n\n## Phase 1: Setup\n\n- [ ] T001 Add the cart\n[ ] T002 Add the total\n',
      [kiro]: '# Search\n\n- [ ] 1. Index the catalogue\n',
      'openspec/changes/archive/2026-01-05-add-prices/tasks.md': '## 1. Prices\n\n- [x] 1.1 Add prices\n',
    });
    const window = await openWindow(project.dir, { settings: SETTINGS });
    await window.clickRow(window.locateRow('001-cart', 'Plans'));
    await window.page.locator('.codelens-decoration', { hasText: 'Start Loop' }).waitFor();
    await window.page.locator('.view-overlays .squiggly-warning').waitFor();
    await window.chooseFromContextMenu(window.locateTab('tasks.md'), 'Generate Ralph worktree');
    assert.match(await window.readToast('has its worktree'), /001-cart has its worktree, with 1 task/);

    project.write({ 'docs/superpowers/plans/notes.md': '# Notes\n\n### Task 1: Write them\n\n- [ ] Step 1\n' });
    await waitForDescription(window.locateRow('notes', 'Plans'), '1 task');

    await window.clickRow(window.locateRow('001-cart', 'Plans'));
    await window.page.keyboard.down('ControlOrMeta');
    await window.clickRow(window.locateRow('search', 'Plans'));
    await window.page.keyboard.up('ControlOrMeta');
    await window.chooseFromContextMenu(window.locateRow('search', 'Plans'), 'Run Plans');
    await window.clickToastButton('Queue', 'Merge');
    await waitUntil(() => project.read(kiro).includes('[x] 1.'), 'the merge');
    assert.match(project.read(speckit), /\[x\] T001/);
    assert.deepEqual(
      project.listAgentCalls().map(({ plan }) => plan),
      ['001-cart', 'search'],
    );
  });
});
