import assert from 'node:assert/strict';
import { buildCheckResult, getScenarioPlanPath, PHASE } from '../../support/panel-scenarios';
import { waitUntil } from '../../support/temp';
import { assertAccessible } from './accessibility';
import { createPanelHarness, usePanels } from './harness';

describe('the Run panel', () => {
  const openPanel = usePanels();

  it('shows what finished, what was proven and the cost, and links to each change', async () => {
    const harness = await createPanelHarness();
    const { base, first, second } = harness.commits;
    const page = await openPanel(harness, { panel: 'run', runId: '02-01' });
    assert.equal(harness.title, 'Run 02-01');
    assert.match(
      await page.innerText('.figures'),
      /2 of 3 tasks\s+Verified by tests\s+0 tasks\s+1 with checks passed, 1 not verified\s+Cost\s+\$1\.26[^]*3 iterations/,
    );
    assert.match(
      await page.innerText('.timeline'),
      /limit ended[^]*Not verified[^]*Failed[^]*given to iteration 2\s+Round half[^]*Checks passed/,
    );

    await page.session.reveal(2);
    await page.getByText('expected 0.30000000000000004').waitFor();
    await page.button('Full Output').click();
    await page.button('src/total.ts').click();
    await page.button('What the agent did').click();
    await page.getByText('Read src/total.ts').waitFor();
    await page.button('Keep prices in cents').click();
    for (const name of ['Rewind to Here', 'Changes of iteration 1', 'All Changes', 'Resume'])
      await page.button(name).click();
    await waitUntil(() => harness.recordedCalls.length === 6, 'six commands');
    const runId = '02-01';
    assert.deepEqual(harness.recordedCalls, [
      ['file', '.git/ralph-worktrees/runs/02-01/logs/check.log', null],
      ['showChanges', { runId, iteration: 2, diff: { from: first, to: second }, paths: ['src/total.ts'] }],
      ['rewind', { runId, iteration: 1 }],
      ['showChanges', { runId, iteration: 1, diff: { from: base, to: first } }],
      ['showChanges', { runId, diff: { from: base, to: second } }],
      ['resumeLoop', { runId }],
    ]);
    await assertAccessible(page.locator('body'), 'wide');
    await page.setViewportSize({ width: 320, height: 700 });
    await assertAccessible(page.locator('body'), 'narrow');
  });

  it('shows a proof: its check, red before and green after', async () => {
    const harness = await createPanelHarness();
    const command = 'npm test -- cart';
    harness.runs['02-01'].begin(2).end('verified', '2 checks passed.', {
      commit: harness.commits.second,
      proof: { kind: 'test', command },
      without: [buildCheckResult(command, 'fail', 'No total is shown')],
      checks: [buildCheckResult(command, 'pass'), buildCheckResult('npx tsc', 'pass')],
    });
    const page = await openPanel(harness, { panel: 'run', runId: '02-01' });
    assert.match(await page.innerText('.figures'), /Verified by tests\s+1 task\s+1 with checks passed, 1 not verified/);
    assert.match(
      await page.innerText('.rows'),
      /npm test -- cart fails without the change, and passes with it.\s+Verified by tests/,
    );
    await page.button('Show the total in the cart').click();
    assert.match(await page.innerText('.proof'), /cart\s+Failing without the change[^]*cart\s+Passing with it/);
    await page.getByRole('button', { name: 'Failing without the change' }).click();
    await page.getByText('No total is shown').waitFor();
    await assertAccessible(page.locator('body'), 'a proof');
  });

  it('omits the signal block from the steps, whether it spans one line or several', async () => {
    const harness = await createPanelHarness();
    harness.takeRunnerLock();
    const messages = ['Done. --- EXIT_SIGNAL: TASK_COMPLETE ---', '---', '**EXIT_SIGNAL:** TASK_COMPLETE', '---'];
    const steps = [['tool', 'Grep EXIT_SIGNAL: in src'], ...messages.map((text) => ['message', text])];
    harness.runs['02-01']
      .state('running')
      .begin(2)
      .appendSteps(...steps);
    const page = await openPanel(harness, { panel: 'run', runId: '02-01' });
    await page.locator('.steps').waitFor();
    assert.deepEqual(await page.locator('.steps .verbatim').allInnerTexts(), ['Grep EXIT_SIGNAL: in src', 'Done.']);
  });

  it('follows a running agent without moving the scroll position or focus, and limits the steps shown', async () => {
    const harness = await createPanelHarness();
    harness.takeRunnerLock();
    const run = harness.runs['02-01'].state('running').begin(2).appendSteps(['tool', 'Read src/cart.ts']);
    const page = await openPanel(harness, { panel: 'run', runId: '02-01' });
    await page.getByText('Read src/cart.ts').waitFor();
    await page.click('#iteration-2');
    await page.getByRole('textbox').pressSequentially('Use the');
    await page.evaluate(() => window.scrollTo(0, 200));

    run.appendSteps(...Array.from({ length: 5000 }, (_, index) => ['tool', `Step ${index}`]));
    await page.getByText('4801 earlier steps').waitFor();
    assert.equal(await page.locator('.steps li').count(), 200);
    await waitUntil(
      () => page.locator('.steps').evaluate((element) => element.scrollTop > 1000),
      'the newest step to be in view',
    );
    run.end('verified', 'All is well.', { commit: harness.commits.first });
    await page.getByText('All is well.').waitFor();
    assert.equal(await page.evaluate(() => window.scrollY), 200);
    await page.keyboard.type(' cart');

    await page.reload();
    assert.equal(await page.getAttribute('#iteration-2', 'aria-expanded'), 'true');
    assert.ok((await page.evaluate(() => window.scrollY)) >= 200);
    harness.onRequest = ({ text }) => run.add({ type: 'steered', text });
    await page.getByRole('textbox').press('Control+Enter');
    await page.locator('.remark', { hasText: 'Your note, for the next iterationUse the cart' }).waitFor();
    await waitUntil(async () => (await page.getByRole('textbox').inputValue()) === '', 'the draft to be cleared');
  });

  it('keeps a note that could not be sent', async () => {
    const harness = await createPanelHarness();
    harness.onRequest = () => assert.fail('The disk is full.');
    const page = await openPanel(harness, { panel: 'run', runId: '02-01' });
    await page.getByRole('textbox').fill('Mind the tax');
    await page.button('Send Note').click();
    await page.getByRole('alert').getByText('The disk is full.').waitFor();
    assert.equal(await page.getByRole('textbox').inputValue(), 'Mind the tax');
  });

  it("sums a phase's plans, and lists the one that needs the user once", async () => {
    const harness = await createPanelHarness();
    harness.runs['02-05'].add({ type: 'integrated', commit: harness.commits.first });
    const page = await openPanel(harness, { panel: 'run', runId: 'phase' });
    assert.match(await page.innerText('.figures'), /1 of 3 plans[^]*4 with checks passed[^]*\$2\.94/);
    assert.match(
      await page.innerText('.rows'),
      /Write the help page\s+In the phase branch · 3\/3 tasks: 3 with checks passed\s+\$1\.26/,
    );
    await page.button('Review Gate').click();
    assert.deepEqual(await waitUntil(() => harness.recordedCalls[0], 'the gate'), ['reviewGate', { runId: '02-02' }]);
    await assertAccessible(page.locator('body'), 'phase');
  });

  it("shows a stuck plan's failing line and its stuck-run actions in its phase's panel too", async () => {
    const harness = await createPanelHarness();
    harness.runs['02-02']
      .begin(0)
      .end('failed', 'It failed.', { checks: [buildCheckResult('npm test', 'fail', 'Running\nError: no such code\n')] })
      .state('stuck', 'It failed 3 times. It printed: "Error: no such code". Resume to try again.');
    const page = await openPanel(harness, { panel: 'run', runId: 'phase' });
    assert.match(
      await page.innerText('.callout.bad'),
      /3 times. Resume to try again.\s+\$ npm test\nError: no such code/,
    );
    for (const name of ['Resume', 'Accept Task', 'Skip Plan', 'Discard Run'])
      await page.locator('.callout.bad').getByRole('button', { name }).click();
    await waitUntil(() => harness.recordedCalls.length === 4, 'four commands');
    assert.deepEqual(
      harness.recordedCalls,
      ['resumeLoop', 'acceptTask', 'skipPlan', 'discardRun'].map((command) => [command, { runId: '02-02' }]),
    );
    await assertAccessible(page.locator('body'), 'stuck');
  });

  it('offers to allow the denial that a run is stuck on', async () => {
    const harness = await createPanelHarness();
    const [text, grant] = ['The sandbox refused a write to /data/db.', { list: 'write', value: '/data' }];
    harness.runs['02-02'].add({ type: 'noticed', text, urgent: true, grant }).state('stuck', `It fails. ${text}`);
    const page = await openPanel(harness, { panel: 'run', runId: '02-02' });
    await page.locator('.callout.bad').getByRole('button', { name: 'Allow in Sandbox' }).click();
    await waitUntil(() => harness.recordedCalls.length, 'the command');
    assert.deepEqual(harness.recordedCalls, [['allowInSandbox', { runId: '02-02', grant }]]);
  });

  it('reports a missing run, and ignores messages that violate the protocol', async () => {
    const page = await openPanel(await createPanelHarness(), { panel: 'run', runId: 'gone' });
    await page.post({ type: 'view', view: { kind: 'missing', message: 'Unchecked' } });
    await page.post(null);
    assert.match(await page.innerText('main'), /no longer exists/);
  });
});

describe('the Phase graph', () => {
  const openPanel = usePanels();

  it('positions plans after their dependencies, with live states and the critical path', async () => {
    const harness = await createPanelHarness();
    const page = await openPanel(harness, { panel: 'graph', phaseFolder: PHASE });
    const locateNode = (id) => page.locator('.node', { has: page.button(`Open plan ${id}`) });
    const getNodeBounds = (id) => locateNode(id).boundingBox();
    assert.match(await page.innerText('.legend'), /02-01 → 02-03 → 02-04/);
    assert.deepEqual([await page.locator('svg path').count(), await page.locator('.critical path').count()], [5, 2]);
    assert.ok(
      (await getNodeBounds('02-01')).x < (await getNodeBounds('02-03')).x &&
        (await getNodeBounds('02-03')).x < (await getNodeBounds('02-04')).x,
    );
    assert.match(await locateNode('02-03').innerText(), /waits for 02-01/);
    await assertAccessible(page.locator('body'), 'wide');

    await page.button('Open plan 02-04').press('Enter');
    await page.button('Show gate of 02-02').press('Enter');
    harness.runs['02-01'].add({ type: 'integrated', commit: harness.commits.first }).state('done');
    await page.getByText('Critical path: 02-03 → 02-04').waitFor();
    assert.match(await locateNode('02-01').innerText(), /In the phase branch/);
    assert.ok(await page.button('Open plan 02-01').evaluate((button) => button.scrollWidth <= button.clientWidth));
    assert.equal(await page.innerText(':focus'), 'Show gate');
    assert.deepEqual(harness.recordedCalls, [
      ['file', getScenarioPlanPath('02-04'), null],
      ['reviewGate', { runId: '02-02' }],
    ]);

    await page.setViewportSize({ width: 320, height: 700 });
    await waitUntil(
      async () => (await getNodeBounds('02-04')).y > (await getNodeBounds('02-03')).y + 100,
      'a layout from top to bottom',
    );
    await assertAccessible(page.locator('body'), 'narrow');
  });

  it('shows open items, and makes Show Review its only primary button', async () => {
    const harness = await createPanelHarness();
    const item = { kind: 'human-check', title: 'Look at the cart', revision: 'r', reason: '' };
    harness.runs.phase.add({ type: 'item-raised', item });
    harness.runs.phase.state('waiting', '', 'review');
    const page = await openPanel(harness, { panel: 'graph', phaseFolder: PHASE });
    await page.locator('.callout', { hasText: '1 thing to check' }).waitFor();
    assert.deepEqual(await page.locator('header .primary').allInnerTexts(), ['Show Review']);
    await page.button('Show Review').click();
    assert.deepEqual(await waitUntil(() => harness.recordedCalls[0], 'the review'), ['showReview', { runId: 'phase' }]);
  });

  it("shows the phase's own gate", async () => {
    const harness = await createPanelHarness();
    harness.runs.phase.gate({ kind: 'verification', title: 'The verification found 1 gap' });
    const page = await openPanel(harness, { panel: 'graph', phaseFolder: PHASE });
    await page.locator('.callout', { hasText: 'found 1 gap' }).getByRole('button', { name: 'Review Gate' }).click();
    assert.deepEqual(await waitUntil(() => harness.recordedCalls[0], 'the gate'), ['reviewGate', { runId: 'phase' }]);
  });

  it('offers nothing to run in an untrusted workspace', async () => {
    const harness = await createPanelHarness();
    harness.project = { ...harness.project, runs: [] };
    const page = await openPanel(harness, { panel: 'graph', phaseFolder: PHASE });
    await page.button('Run Phase').click();
    assert.deepEqual(await waitUntil(() => harness.recordedCalls[0], 'Run Phase'), [
      'runPhase',
      { phaseFolder: PHASE },
    ]);
    harness.project.client = null;
    await page.button('Run Phase').waitFor({ state: 'detached' });
    assert.equal(await page.locator('.node').count(), 5);
  });
});
