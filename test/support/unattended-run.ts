// Builds the journals of an unattended milestone run: five phases, a decision, a stuck plan and every kind of review
// item. No agent runs.
import { RESUME_SIGNAL_TITLE } from '../../src/plans/formats/gsd/plan/task-elements';
import { Journal } from '../../src/runs/journal/journal';
import { layout } from '../../src/runs/journal/layout';
import { buildCorrectionQuestion } from '../../src/verification/corrections';
import { buildCheckResult, buildRunSpec, initRepository } from './panel-scenarios';
import { buildPlanText as planText, buildTaskXml as taskText } from './shop';

/**
 * Each phase: its name, its dependencies, and its plans with their tasks. Only the first two were planned by the user.
 */
const PHASES = {
  '01': [
    'Catalogue',
    [],
    {
      '01-01': ['Product model and migrations', 'Define products and variants', 'Seed the catalogue'],
      '01-02': ['Search and filters', 'Index names and tags', 'Filter by price and origin'],
      '01-03': ['Product page', 'Render the product page', 'Look at the product page'],
    },
  ],
  '02': [
    'Cart',
    ['01'],
    {
      '02-01': ['Cart totals in whole cents', 'Keep prices in cents', 'Round the total once'],
      '02-02': ['Discount codes', 'Apply a code to a total', 'Refuse expired codes'],
      '02-03': ['Cart drawer', 'Show the cart in a drawer', 'Keep the cart across visits'],
    },
  ],
  '03': [
    'Accounts',
    ['01'],
    {
      '03-01': ['Sign-in by email link', 'Issue one-time links', 'Send the sign-in email'],
      '03-02': ['Sessions', 'Rotate session tokens', 'Sign out everywhere'],
      '03-03': ['Address book', 'Store addresses', 'Validate postcodes'],
    },
  ],
  '04': [
    'Checkout',
    ['02', '03'],
    {
      '04-01': ['Orders', 'Turn a cart into an order', 'Reserve the stock'],
      '04-02': ['Card payments', 'Create a payment intent', 'Which provider takes the payments?'],
      '04-03': ['Tax by region', 'Look up the rate', 'Apply the reduced rate for tea'],
      '04-04': ['Receipts', 'Lay out the receipt', 'Email the receipt'],
      '04-05': ['Order history', 'List past orders', 'Order again in one click'],
    },
  ],
  '05': ['Launch', ['04'], {}],
};

const buildTestSource = (testFunction) =>
  `import { discounted } from '../src/discount';\n\n${testFunction}('refuses a code on the day after it ends', () => {\n  expect(() => discounted(500, 'SPRING', '2026-06-01')).toThrow();\n});\n`;
const buildDrawerSource = (focusProps) =>
  `export function CartDrawer({ cart, close }) {\n  return (\n    <Dialog side="right" onClose={close}${focusProps}>\n      <Lines lines={cart.lines} />\n      <Total cents={cart.total} />\n    </Dialog>\n  );\n}\n`;
const PAGE_SOURCE = `export function ProductPage({ tea }) {\n  const [size, setSize] = useState(tea.sizes[0]);\n  return (\n    <main>\n      <Gallery photos={tea.photos} />\n      <SizePicker sizes={tea.sizes} onChange={setSize} />\n      <Price cents={size.cents} />\n    </main>\n  );\n}\n`;
const SKIPPED = 'test/discount.test.ts: the test "refuses a code on the day after it ends" is now skipped';
const buildSections = (entries) => Object.entries(entries).map(([title, body]) => ({ title, body }));
const getPhaseDirectory = (number) => `.planning/phases/${number}-${PHASES[number][0].toLowerCase()}`;

function buildPlanningFiles() {
  const phases = Object.entries(PHASES);
  const headings = phases.map(
    ([number, [name, dependencies]]) =>
      `### Phase ${+number}: ${name}\n**Depends on**: ${dependencies.map((dependency) => `Phase ${+dependency}`).join(', ') || 'Nothing'}\n`,
  );
  const plans = phases.slice(0, 2).flatMap(([number, [, , phasePlans]]) =>
    Object.entries(phasePlans).map(([id, [title, ...tasks]]) => [
      `${getPhaseDirectory(number)}/${id}-PLAN.md`,
      planText(
        title,
        tasks.map((name, index) => taskText(id, index, name)),
      ),
    ]),
  );
  return { '.planning/ROADMAP.md': `# Roadmap: Tea shop\n\n${headings.join('\n')}`, ...Object.fromEntries(plans) };
}

export function createUnattendedRun(root) {
  const { git, commit, state } = initRepository(root);
  const base = commit({ ...buildPlanningFiles(), 'test/discount.test.ts': buildTestSource('it') });
  git('switch', '--create', 'milestone');
  const commitChange = (files) => ({ from: git('rev-parse', 'HEAD'), to: commit(files) });
  const diffs = {
    page: commitChange({ 'src/product-page.tsx': PAGE_SOURCE }),
    skip: commitChange({ 'test/discount.test.ts': buildTestSource('it.skip') }),
    drawer: commitChange({ 'src/cart-drawer.tsx': buildDrawerSource('') }),
    repair: commitChange({ 'src/cart-drawer.tsx': buildDrawerSource(' trapFocus returnFocus') }),
    mail: commitChange({
      'src/mail.ts': "export const sendLink = (to, link) => mailer.send({ to, template: 'sign-in', link });\n",
    }),
  };
  git('switch', 'main');
  const head = diffs.mail.to;
  const startTime = new Date().setHours(22, 10, 0, 0) - 2 * 86_400_000;
  const runs = {};
  let seed = 7;
  const sampleBetween = (min, max) => min + ((seed = (seed * 48271) % 2147483647) / 2147483647) * (max - min);

  /** Creates a run's journal builder. Its `minute` counts from `startTime`. */
  function createRun(id, created, tasks = [], minute = 0) {
    const journal = new Journal(layout.getJournalPath(state, id));
    const builder = {
      minute,
      add(...events) {
        for (const event of events)
          journal.append({ ...event, at: new Date(startTime + builder.minute * 60_000).toISOString() });
        return builder;
      },
      state: (name, reason = '', code = undefined) => builder.add({ type: 'state', state: name, reason, code }),
      start: (startMinute) => (
        (builder.minute = startMinute),
        builder.add(
          { type: 'generated', base, overlay: { allPlanning: false, files: [] } },
          { type: 'started', maxIterations: 50, freshAttempts: true },
        )
      ),
      addAgentRun(work, outcome = 'finished') {
        const task = typeof work === 'number' ? work : null;
        const { stage = 'task', title = tasks[task], job = stage } = work;
        const minutes = stage === 'verify' ? sampleBetween(4, 7) : sampleBetween(7, 16);
        builder.add({
          type: 'iteration-started',
          stage,
          job,
          title,
          task,
          from: base,
          agentName: 'Claude Code',
          model: stage === 'plan' ? 'opus' : 'sonnet',
        });
        builder.minute += minutes;
        return builder.add({
          type: 'agent-ended',
          outcome,
          reason: '',
          message: '',
          costUsd: minutes * 0.075,
          tokens: null,
          denials: [],
          mayHaveStrayed: false,
        });
      },
      addAttempt(work, verdict = 'proven', rest = {}) {
        const command = `npm test -- ${String(tasks[work] ?? 'cart')
          .split(' ')
          .at(-1)}`;
        const result = {
          proven: { verdict: 'verified', commit: head, proof: { kind: 'test', command } },
          verified: { commit: head, reason: '`npm test` passes, and passed before too.' },
          unverified: { commit: head },
          failed: { snapshot: head, reason: `\`${command}\` failed.` },
        }[verdict];
        return builder.addAgentRun(work).add({
          type: 'judged',
          verdict,
          reason: '',
          checks: [],
          findings: [],
          remarks: [],
          files: [],
          ...result,
          ...rest,
        });
      },
      addBothTasks: () => builder.addAttempt(0).addAttempt(1),
      addItem: (kind, title, rest) =>
        builder.add({ type: 'item-raised', item: { kind, title, revision: title, reason: '', ...rest } }),
      markIntegrated: () => builder.add({ type: 'integrated', commit: head }).state('done'),
    };
    const subject = { plan: null, phase: null, issue: null, ...created };
    const origin = { checkout: root, branch: 'main', subfolder: '' };
    builder.add(
      { type: 'created', id, worktree: root, branch: `ralph/${id}`, request: '', origin, ...subject },
      { type: 'specified', spec: buildRunSpec(tasks) },
    );
    return (runs[id] = builder);
  }

  const milestone = createRun('milestone', { kind: 'milestone', title: 'Tea shop', milestone: { root: '.planning' } });
  milestone
    .start(0)
    .add({ type: 'enlisted', runs: Object.keys(PHASES).sort() }, { type: 'phase-advanced', commit: head });
  for (const [number, [name, , plans]] of Object.entries(PHASES).sort()) {
    const directory = getPhaseDirectory(number);
    createRun(number, { kind: 'phase', title: name, phase: { number, name, folder: directory } }).add(
      { type: 'joined', parent: 'milestone' },
      { type: 'enlisted', runs: Object.keys(plans) },
    );
    for (const [id, [title, ...tasks]] of Object.entries(plans)) {
      const plan = {
        path: `${directory}/${id}-PLAN.md`,
        id,
        phase: number,
        number: id.slice(3),
        folder: directory,
        summaryPath: '',
      };
      createRun(id, { kind: 'plan', title, plan }, tasks).add({ type: 'joined', parent: number });
    }
  }
  const getMinuteAfter = (...ids) => Math.max(...ids.map((id) => runs[id].minute)) + 1;
  const startRun = (id, ...ids) => runs[id].start(ids.length ? getMinuteAfter(...ids) : 0);
  const startWithPlanning = (number, ...ids) =>
    startRun(number, ...ids).addAttempt({ stage: 'plan', title: `Plan phase ${number}` }, 'verified');
  const verifyPhase = (number) => {
    runs[number].minute = getMinuteAfter(number, ...Object.keys(PHASES[number][2]));
    return runs[number].addAttempt({ stage: 'verify', title: `Verify phase ${number}` }, 'verified');
  };

  startRun('01');
  startRun('01-01').addBothTasks().markIntegrated();
  startRun('01-02', '01-01')
    .addAttempt(0, 'failed')
    .addAttempt(0, 'proven', { remarks: ['src/db/fts.sql is not in the plan’s list.'] })
    .addAttempt(1)
    .markIntegrated();
  startRun('01-03', '01-01')
    .addAttempt(0, 'verified')
    .addItem('checkpoint', 'Checkpoint: Look at the product page', {
      task: 1,
      diff: diffs.page,
      sections: buildSections({
        'What was built': 'A page for each tea, with its photos, sizes and price.',
        'How to check it':
          '1. Run `npm run dev`, and open `/teas/first-flush`\n2. Choose 250 g: the price becomes **€18.50**',
        [RESUME_SIGNAL_TITLE]: 'Type "approved"',
      }),
    })
    .markIntegrated();
  verifyPhase('01').markIntegrated();

  startRun('02', '01');
  const correction = {
    key: 'k',
    original: 'npx vitest run --filter totals',
    proposed: 'npx vitest run totals',
    why: 'Vitest has no --filter option',
  };
  startRun('02-01', '01')
    .addAttempt(0)
    .addAttempt(1, 'unverified', { reason: 'Its verify command was corrected.' })
    .addItem('check', '', { ...buildCorrectionQuestion(correction), task: 1 })
    .markIntegrated();
  startRun('02-02', '02-01')
    .addAttempt(0)
    .addAttempt(1, 'failed')
    .addAttempt(1, 'unverified', { reason: 'A test was skipped.' })
    .addItem('held', 'Flagged: A test of expired codes is now skipped', {
      task: 1,
      findings: [SKIPPED],
      diff: diffs.skip,
      reason: 'Two agents in a row did this, and no check fails, so the work was kept.',
    })
    .markIntegrated();
  startRun('02-03', '02-01')
    .addBothTasks()
    .addItem('human-check', 'The cart drawer works by keyboard', {
      task: 0,
      diff: diffs.drawer,
      sections: buildSections({
        'What was built': 'The cart, in a drawer on the right.',
        'How to check it': 'Open the cart with Enter, tab through it, and close it with Escape.',
      }),
    })
    .markIntegrated();
  verifyPhase('02').addAttempt({ stage: 'repair', title: 'Repair the gaps of phase 02' });
  verifyPhase('02').markIntegrated();

  startWithPlanning('03', '01').addItem('plans', 'The plans of phase 03, which nobody approved', {
    sections: buildSections({
      '03-01: Sign-in by email link': '- Issue one-time links\n\n  ```bash\n  npm test -- links\n  ```',
    }),
  });
  startRun('03-01', '03')
    .addAttempt(0)
    .addAttempt(1, 'unverified', { reason: 'Its verify step names no command.' })
    .addItem('unverified', 'Not verified: Send the sign-in email', {
      task: 1,
      diff: diffs.mail,
      reason: 'Its verify step names no command.',
    })
    .markIntegrated();
  startRun('03-02', '03-01').addAgentRun(0, 'limited').minute += 35;
  runs['03-02']
    .addBothTasks()
    .addItem('finding', '`signOutEverywhere` leaves refresh tokens alive', {
      diff: diffs.mail,
      sections: buildSections({ 'The finding': 'Sessions are deleted, but their refresh tokens are not.' }),
    })
    .markIntegrated();
  startRun('03-03', '03').addBothTasks().markIntegrated();
  verifyPhase('03')
    .addItem('verification', 'A sign-in link works on another device', {
      sections: buildSections({
        'How to check it': 'Ask for a link on a laptop, and open it on a phone.',
        Expected: 'The phone is signed in.',
      }),
    })
    .markIntegrated();

  startWithPlanning('04', '02', '03').state('waiting', '04-02 is waiting.');
  startRun('04-01', '04').addBothTasks().markIntegrated();
  startRun('04-02', '04-01')
    .addAttempt(0)
    .add({
      type: 'gate-opened',
      gate: {
        kind: 'checkpoint',
        revision: 'one',
        title: 'Checkpoint: Which provider takes the payments?',
        reason: 'The plan asks for a person here.',
        task: 1,
        options: [
          {
            id: 'hosted',
            name: 'A hosted page',
            pros: 'No card data touches the shop',
            cons: 'The customer leaves the site',
          },
          { id: 'embedded', name: 'Embedded fields', pros: 'Checkout stays on one page', cons: 'Needs a yearly audit' },
        ],
      },
    })
    .state('waiting');
  const failedChecks = {
    checks: [buildCheckResult('npm test -- tax', 'fail', '✗ applies 7% to tea\n  Error: TAX_API_KEY is not set')],
  };
  startRun('04-03', '04')
    .addAttempt(0)
    .addAttempt(1, 'failed')
    .addAttempt(1, 'failed')
    .addAttempt(1, 'failed', failedChecks)
    .state('stuck', 'Task 2 failed 3 times in a row: `npm test -- tax` needs TAX_API_KEY, which is not set.');
  runs['04-04'].state('queued', 'Waits for 04-02, 04-03.');
  startRun('04-05', '04-01').addBothTasks().markIntegrated();
  runs['05'].state('queued', 'Waits for phase 04.');

  // During review, the user has reported an issue on one item, and it has been repaired.
  milestone.minute = runs['02-03'].minute = 570;
  runs['02-03'].add({
    type: 'item-answered',
    id: '02-03.1',
    state: 'issue',
    note: 'Tab escapes to the page behind it.',
  });
  milestone
    .addAttempt({ stage: 'repair', job: 'issue-02-03.1-1', title: 'Repair 02-03 as requested in review' })
    .state('waiting', 'phase 04 is waiting.');
  runs['02-03'].add({
    type: 'item-returned',
    id: '02-03.1',
    outcome: 'Repaired. The drawer keeps the focus, and gives it back when it closes.',
    repair: diffs.repair,
  });
  return { root, state, runs, diffs };
}
