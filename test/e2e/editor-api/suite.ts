// One plan's lifecycle, tested through the editor's API alone, so that it runs in any host. Each test depends on the
// previous one.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { name, publisher } from '../../../package.json';
import * as vscode from 'vscode';
import { COMMAND_NAMES } from '../../../src/editor/state/commands';
import { Projects } from '../../../src/editor/workspace/projects';
import { buildPlanText, buildTaskXml, createShopFixture, getPlanPath, getTaskFile, PHASE } from '../../support/shop';
import { waitUntil } from '../../support/temp';

const shop = createShopFixture(path.dirname(vscode.workspace.workspaceFolders[0].uri.fsPath));
const target = { root: shop.root, planPath: getPlanPath('01-01') };
const toUri = (file) => vscode.Uri.file(path.join(shop.root, file));
const runCommand = (name, argument: unknown = target) =>
  vscode.commands.executeCommand(`ralphWorktrees.${name}`, argument);
const waitUntilState = (state) => waitUntil(async () => (await shop.findRun('01-01'))?.state === state, state);
const waitForDocument = (text) =>
  waitUntil(() => vscode.workspace.textDocuments.find((document) => text.test(document.getText())), `${text}`);
const waitForTab = (label) =>
  waitUntil(() => label.test(vscode.window.tabGroups.activeTabGroup.activeTab?.label), `${label}`);
const listDiagnostics = (file) =>
  vscode.languages.getDiagnostics(toUri(file)).filter(({ source }) => source === 'Ralph');

async function listLenses(file) {
  await vscode.workspace.openTextDocument(toUri(file));
  const lenses = await vscode.commands.executeCommand('vscode.executeCodeLensProvider', toUri(file));
  return lenses.map(({ range, command }) => `${range.start.line + 1} ${command.title.replace(/\$\(.+?\)\W+/, '')}`);
}
const waitForLens = (lens) =>
  waitUntil(async () => (await listLenses(target.planPath)).includes(lens), `the lens "${lens}"`);

describe('the extension', () => {
  it('activates by itself in a project with plans, and registers every command', async () => {
    await waitUntil(() => vscode.extensions.getExtension(`${publisher}.${name}`)?.isActive, 'activation');
    const registered = await vscode.commands.getCommands();
    assert.deepEqual(
      COMMAND_NAMES.filter((name) => !registered.includes(`ralphWorktrees.${name}`)),
      [],
    );
  });

  it('fires one change event for a new project, after it is loaded', async () => {
    const projects = new Projects('no runner is started');
    const planCounts = [];
    projects.onDidChange(() => planCounts.push(projects.all.flatMap(({ plans }) => plans).length));
    await projects.ready;
    projects.dispose();
    assert.deepEqual(planCounts, [2]);
  });

  it('offers to start a plan, or says what it waits for', async () => {
    await waitForLens('1 Start Loop');
    assert.deepEqual(await listLenses(getPlanPath('01-02')), [
      '1 waits for 01-01',
      '1 Generate Ralph worktree',
      '1 Preview Generated Files',
    ]);
  });

  it("marks a new plan's unknown dependency at its line, until the plan is fixed", async () => {
    const file = getPlanPath('01-03');
    shop.write({ [file]: buildPlanText('Ship', [buildTaskXml('01-03', 1, 'Ship it', 'It looks right.')], ['01-09']) });
    const error = await waitUntil(() => listDiagnostics(file)[0], 'a diagnostic');
    assert.deepEqual([error.range.start.line, error.severity], [1, vscode.DiagnosticSeverity.Error]);
    assert.match(error.message, /01-09/);

    await vscode.window.showTextDocument(toUri(file));
    shop.write({ [file]: buildPlanText('Ship', [buildTaskXml('01-03', 1, 'Ship it', 'It looks right.')]) });
    await waitUntil(() => /^No command verifies/.test(listDiagnostics(file)[0]?.message), 'only the hint to be left');
    shop.write({ [file]: null });
    await waitUntil(() => !listDiagnostics(file).length, 'no diagnostics');
  });

  it('marks a config error at its line', async () => {
    const file = 'ralph-worktrees.yaml';
    const originalContent = fs.readFileSync(toUri(file).fsPath);
    shop.write({ [file]: 'loop:\n  budgetUsd: 5\n  maxIteration: 3\n' });
    const { range, message } = await waitUntil(() => listDiagnostics(file)[0], 'a diagnostic');
    assert.equal(range.start.line, 2);
    assert.match(message, /Did you mean maxIterations/);
    shop.write({ [file]: originalContent });
    await waitUntil(() => !listDiagnostics(file).length, 'no diagnostics');
    await runCommand('openConfiguration');
    await waitForTab(/^ralph-worktrees.yaml$/);
  });

  it('previews the generated files without writing any', async () => {
    await runCommand('previewFiles');
    await waitForTab(/^PROMPT.md$/);
    assert.equal((await waitForDocument(/- \[ \] .*Store the items/)).uri.scheme, 'ralph-preview');
    assert.deepEqual([shop.git('status', '--porcelain'), await shop.listRuns()], ['', []]);
  });

  it('generates a worktree from the plan as the editor shows it, saved or not', async () => {
    const editor = await vscode.window.showTextDocument(toUri(target.planPath));
    await editor.edit((edit) => edit.insert(new vscode.Position(10, 8), 'First: '));
    await runCommand('generate', toUri(target.planPath));
    const { worktree, state } = await shop.findRun('01-01');
    assert.equal(state, 'ready');
    assert.match(fs.readFileSync(path.join(worktree, '.ralph', 'fix_plan.md'), 'utf8'), /First: Store the items/);
  });

  it('starts, stops, resumes and pauses the loop, with each task marked in the file', async () => {
    shop.hold('01-01-1');
    await runCommand('startLoop');
    await waitForLens('10 running');
    await runCommand('stopLoop');
    await waitUntilState('stopped');

    await runCommand('resumeLoop');
    await waitForLens('10 running');
    const pausing = runCommand('pauseLoop');
    // A pause is not observable until the iteration ends, but requests are handled in order.
    await sleep(500);
    await shop.send({ type: 'wake' });
    shop.release('01-01-1');
    await pausing;
    await waitUntilState('paused');
    await waitForLens(`10 checks passed: test -f ${getTaskFile('01-01', 1)}`);
    await waitForLens('16 pending');

    await runCommand('resumeLoop');
    await waitUntilState('done');
    await waitForLens('1 Merge');
  });

  it('shows the log, the run and the graph', async () => {
    await runCommand('showLog');
    await waitForDocument(/iteration 3: Add them up/);
    await runCommand('showRun');
    await waitForTab(/01-01/);
    await runCommand('showPhaseGraph', { root: shop.root, phaseFolder: PHASE });
    await waitForTab(/phase 01/i);
  });

  it('merges and cleans up', async () => {
    const { worktree } = await shop.findRun('01-01');
    await runCommand('merge');
    assert.ok(shop.hasFile(getTaskFile('01-01', 2)));
    await runCommand('cleanUp');
    assert.ok(!fs.existsSync(worktree));
    await waitUntil(
      async () => (await listLenses(getPlanPath('01-02'))).includes('1 Start Loop'),
      'its dependant to be free',
    );
  });

  it("shows an iteration's changes after its worktree is removed", async () => {
    await runCommand('showChanges', { ...target, iteration: 3 });
    await waitForTab(/^01-01, iteration 3/);
    const { uri } = await waitForDocument(/^Made by iteration 3/);
    assert.deepEqual([uri.scheme, uri.path], ['ralph-git', `/${getTaskFile('01-01', 2)}`]);
  });

  it("generates the worktrees of a phase's open plans", async () => {
    await runCommand('generatePhase', { root: shop.root, phaseFolder: PHASE });
    assert.ok(fs.existsSync((await shop.findRun('01-02')).worktree));
  });
});
