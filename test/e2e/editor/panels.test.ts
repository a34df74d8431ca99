import assert from 'node:assert/strict';
import { acquireLock } from '../../../src/runs/journal/lock';
import { createScenarios } from '../../support/panel-scenarios';
import { buildPlanFile, CHECKPOINT, makeProject } from '../../support/project';
import { createTempDir, registerCleanUp } from '../../support/temp';
import { assertAccessible } from '../webview/accessibility';
import { useSharedServer } from './editor';
import { waitForPanel } from './panels-window';

/** While the test holds the runner's lock, no runner starts to act on these journals. */
function createLockedScenarios() {
  const scenarios = createScenarios(createTempDir());
  registerCleanUp(acquireLock(scenarios.state));
  return scenarios;
}

describe('the panels in VS Code', () => {
  const openWindow = useSharedServer();

  it('take a run through a note, a gate, its diff, a reload and a rewind', async () => {
    const project = makeProject({
      files: {
        ...buildPlanFile('01-01', { tasks: [{ name: 'Store the items' }, CHECKPOINT, {}] }),
        ...buildPlanFile('01-02', { dependsOn: '01-01' }),
      },
      agent: async ({ waitFor, honest, write, iteration }) => {
        await waitFor('go');
        honest();
        write('cart.txt', `Made by iteration ${iteration}\n`);
      },
    });
    const window = await openWindow(project.dir);
    await window.runPaletteCommand('Notifications: Toggle Do Not Disturb Mode');
    await window.runPaletteCommand('Ralph: Start Loop');
    await window.readStatusBar('iteration 1');

    await window.runPaletteCommand('Ralph: Show Phase Graph');
    const graph = await waitForPanel(window, 'Graph of phase 01');
    await graph.getByText('Critical path: 01-01 → 01-02').waitFor();
    await graph.locator('.node', { hasText: 'Build part 01-01' }).getByText('Running').waitFor();
    await graph.button('Show run of 01-01').click();

    const run = await waitForPanel(window, 'Run 01-01');
    await run.getByRole('textbox').fill('Keep the prices in cents');
    await run.getByRole('textbox').press('Control+Enter');
    await run.getByText('Your note, for the next iteration').waitFor();
    project.raise('go');
    await run.button('Review Gate').click();

    const gate = await waitForPanel(window, 'Gate 01-01');
    await gate.getByLabel('Note for the agent').fill('The cart forgets its items');
    await window.locateTab('Run 01-01').click();
    await (await waitForPanel(window, 'Run 01-01')).getByText('Timeline').waitFor();
    await window.locateTab('Gate 01-01').click();
    await (await waitForPanel(window, 'Gate 01-01')).button('Approve').waitFor();
    await window.reload();
    await waitForPanel(window, 'Gate 01-01');
    assert.equal(await gate.getByLabel('Note for the agent').inputValue(), 'The cart forgets its items');

    await gate.button('Request Changes').click();
    await gate.locator('.callout', { hasText: 'You asked for' }).waitFor();
    assert.match(project.listAgentCalls()[1].prompt, /The cart forgets its items/);
    assert.match(project.listAgentCalls()[1].prompt, /Keep the prices in cents/);
    await gate.button('Approve').click();
    await gate.getByText('Approved: Checkpoint').waitFor();
    await gate.button('Show Run').click();

    await waitForPanel(window, 'Run 01-01');
    await run.getByText('3 of 3 tasks').waitFor();
    await run.button('Merge').waitFor();
    await run.getByText('Your note, given to iteration 2').waitFor();
    await run.button('Changes of iteration 3').click();
    await window.page
      .locator('.multiDiffEditor')
      .getByText(/Made.by.iteration.3/)
      .waitFor();

    await window.locateTab('Run 01-01').click();
    await waitForPanel(window, 'Run 01-01');
    await run.locator('.rows').getByText('Store the items').click();
    await run.button('Rewind to Here').click();
    await window.clickDialogButton('Rewind');
    await run.getByText('1 of 3 tasks').waitFor();
    assert.equal(await run.getByText('Rewound', { exact: true }).count(), 2);
  });

  it('leave a prompt open when they receive the focus late', async () => {
    const window = await openWindow(createLockedScenarios().root);
    await window.runPaletteCommand('Ralph: Show Phase Graph');
    await (await waitForPanel(window, 'Graph of phase 02')).getByText('Critical path:').waitFor();

    // Simulates VS Code on a slow machine: the panel gets the focus just after the prompt opens.
    const focusChange = await window.page.evaluateHandle(() => {
      const focusChange = { done: false };
      document.addEventListener('focusin', ({ target }) =>
        queueMicrotask(() => {
          if (focusChange.done || target.placeholder !== 'Whose artifacts?') return;
          document.querySelector('iframe.webview.ready').contentWindow.focus();
          focusChange.done = document.activeElement !== target;
        }),
      );
      return focusChange;
    });
    await window.runPaletteCommand('Ralph: Show PRP Artifacts');
    await window.page.waitForFunction(({ done }) => done, focusChange);

    // VS Code closes a prompt on the first timer tick after it loses the focus.
    await window.page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 100)));
    await window.pick(/#8/);
    await (await waitForPanel(window, 'PRP #8')).getByText('The review recommends').waitFor();
  });

  it('pass axe-core in the dark, light and high-contrast themes', async () => {
    const scenarios = createLockedScenarios();
    scenarios.runs['02-01']
      .state('running')
      .begin(2)
      .appendSteps(['message', 'I will start.'], ['tool', 'Read src/cart.ts']);
    const window = await openWindow(scenarios.root);
    const panels = [
      ['Show Run', /^02-01|Plan 02-01/, 'Run 02-01', 'Read src/cart.ts'],
      ['Review Gate', '#7', 'Gate #7', 'At a glance'],
      ['Review Gate', /02-02.*Apply/, 'Gate 02-02', 'Why it was flagged'],
      ['Show PRP Artifacts', /#8/, 'PRP #8', 'The review recommends'],
      ['Show Phase Graph', null, 'Graph of phase 02', 'Critical path:'],
    ];
    for (const [command, choice, title, text] of panels) {
      await window.runPaletteCommand(`Ralph: ${command}`);
      if (choice) await window.pick(choice);
      const panel = await waitForPanel(window, title);
      await panel.getByText(text).first().waitFor();
      assert.ok(await panel.locator('body').evaluate(async () => (await document.fonts.load('16px codicon')).length));
      for (const theme of ['dark', 'light', 'high-contrast']) {
        await window.setColorTheme(theme);
        await panel.locator(`body.vscode-${theme}`).waitFor();
        await assertAccessible(panel.locator('body'), `${title} in ${theme}`);
      }
    }
  });
});
