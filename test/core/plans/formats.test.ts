import assert from 'node:assert/strict';
import path from 'node:path';
import { buildTaskPlan } from '../../../src/planning/task-plan';
import { getPlanFormat, isPlanning, isProgressFile } from '../../../src/plans/formats/registry';
import { normalizePlanText } from '../../../src/plans/model/normalize-text';
import { editPlainText } from '../../../src/plans/parsing/plain-text';
import { findProjectRoot, readPlans } from '../../../src/plans/project';
import { resolveTarget } from '../../../src/plans/target';
import { toSlug } from '../../../src/worktrees/names';
import { createTempDir } from '../../support/temp';
import { listSeriousProblems } from './fixtures';

const SPECKIT = 'specs/007-search/tasks.md';
const OPENSPEC = 'openspec/changes/add-search/tasks.md';
const KIRO = '.kiro/specs/search/tasks.md';
const SUPERPOWERS = 'docs/superpowers/plans/2026-03-01-search.md';
const FENCE = '```';

const readPlan = (file, lines, otherFiles = {}) =>
  readPlans(createTempDir({ [file]: lines.join('\n'), ...otherFiles }))[0];
const listTaskNames = ({ tasks }) => tasks.map(({ name }) => name);
const buildItems = (count, first = 1) => Array.from({ length: count }, (_, index) => `- [ ] T${first + index} Work`);

/** Returns the lines of `currentLines` after a merge, or an undo, of the run that received `lines`. */
function renderProgress(file, lines, { currentLines = lines, done = true } = {}) {
  const tasks = readPlan(file, lines).tasks.flatMap((task) => (task.ticked ? [] : { ...task, done }));
  return getPlanFormat(file).renderProgress(currentLines.join('\n'), tasks).split('\n');
}

describe('plan formats', () => {
  it('finds a checkbox behind invisible characters, and keeps those in its text', () => {
    const lines = ['## 1. Index', '- [ ] 1.1 Show 👩\u200d💻'];
    for (const prefix of ['\u200b', '\ufeff', '\u200e', '\x1b[K\x0f', '\x1b[38:2::1:2:3m']) {
      const [task] = readPlan(OPENSPEC, lines.with(1, prefix + lines[1])).tasks;
      assert.equal(task?.text, lines.join('\n'), JSON.stringify(prefix));
    }
  });

  it('reads a plan with ANSI escape sequences like a clean one, and keeps them in the lines that it does not edit', () => {
    const lines = ['## Task 1: Index', '', '- [ ] 1 T1 Index', '- [ ] 2 T2 Rank'];
    const colorize = (line) => `\x1b[1;32m${line.replace('[ ]', '\x1b[33m[ ]\x1b(B\x1b[m')}\x1b[0m`;
    for (const file of [SPECKIT, OPENSPEC, KIRO, SUPERPOWERS, '.planning/phases/01-api/01-01-PLAN.md'])
      assert.deepEqual(readPlan(file, lines.map(colorize)), readPlan(file, lines));

    const content = Buffer.from(lines.map(colorize).join('\r\n'));
    const tasks = [{ name: 'Index', text: lines[2], done: true }];
    const edited = editPlainText(content, (text) => getPlanFormat(OPENSPEC).renderProgress(text, tasks)).toString();
    assert.deepEqual(edited.split('\r\n'), lines.map(colorize).with(2, '- [x] 1 T1 Index'));
    assert.equal(normalizePlanText(edited), normalizePlanText(content.toString()));
  });

  it('lists the plans of every format, and finds the project root by any marker', () => {
    const text = '> superpowers:executing-plans\n\n## Task 1: Index\n\n- [ ] 1 T1 Index\n';
    const archived = 'openspec/changes/archive/2026-01-01-old/tasks.md';
    const files = [SPECKIT, OPENSPEC, archived, KIRO, SUPERPOWERS, 'docs/plans/older.md'];
    const root = createTempDir({
      ...Object.fromEntries(files.map((file) => [file, text])),
      'docs/plans/design.md': '## Task 1: Not a plan\n',
      'specs/helpers/setup.js': '',
    });
    assert.deepEqual(
      readPlans(root).map((plan) => [plan.format, plan.id, plan.archived]),
      [
        ['speckit', '007-search', false],
        ['openspec', 'add-search', false],
        ['openspec', '2026-01-01-old', true],
        ['kiro', 'search', false],
        ['superpowers', '2026-03-01-search', false],
        ['superpowers', 'older', false],
      ],
    );
    assert.equal(readPlans(root, { near: KIRO }).length, 1);
    assert.equal(findProjectRoot(`${root}/specs/helpers`), root);
  });

  it('finds a project that has plans and no marker, and explains a file that is not one of its plans', () => {
    const root = createTempDir({ '.git': '', 'TODO.md': '', [`web/${SPECKIT}`]: '', [`api/${KIRO}`]: '' });
    assert.equal(findProjectRoot(path.join(root, 'web/specs')), path.join(root, 'web'));
    // `.kiro` has the layout of a Spec Kit project.
    assert.equal(findProjectRoot(path.join(root, 'api/.kiro/specs')), path.join(root, 'api'));
    for (const [target, message] of [
      [`web/${SPECKIT}`, /belongs to the project in .*web\./],
      ['TODO.md', /not a plan: .*specs\/\*\/tasks\.md \(Spec Kit\)/],
      ['word '.repeat(100), /pass --task/],
    ])
      assert.throws(() => resolveTarget([], target, { projectRoot: root, cwd: root }), { message });
  });

  it('names a plan that has no title after its directory', () => {
    assert.equal(readPlan('openspec/changes/2026-01-05-add-2fa/tasks.md', ['- [ ] 1.1 Index']).title, 'Add 2fa');
  });

  it('does not count a checked or started box as an edit of the plan', () => {
    assert.equal(new Set([' ', 'x', '-'].map((mark) => normalizePlanText(`- [${mark}] 1. Index`))).size, 1);
  });

  it("keeps a description's combining marks in its id, and no control character in its title", () => {
    const { id, title } = buildTaskPlan('\u001b[31mकुल जोड़ें\u0000', null);
    assert.deepEqual([toSlug(id), title], ['कुल-जोड़ें', 'कुल जोड़ें']);
    assert.ok(buildTaskPlan('🛒'.repeat(60), null).title.isWellFormed());
  });

  it('owns plans and their documents, and no source file', () => {
    const files = ['specs/007-search/spec.md', 'specs/cart/cart_spec.rb', '.kiro/settings/mcp.json', 'docs/guide.md'];
    assert.deepEqual(files.filter(isPlanning), [files[0]]);
    assert.deepEqual([`web/${SPECKIT}`, files[0]].map(isProgressFile), [true, false]);
  });

  for (const file of [SPECKIT, OPENSPEC, KIRO, SUPERPOWERS]) {
    it(`reports an error for ${file} if it has no tasks or has a merge conflict`, () => {
      const plan = readPlan(file, ['# Search', '', '- Build the index', '- Query it']);
      assert.deepEqual([plan.tasks, plan.done, listSeriousProblems(plan)], [[], false, [[3, 'error']]]);
      const conflicted = readPlan(file, ['## Task 1: Index', '<<<<<<< HEAD', '- [ ] 1 Index']);
      assert.deepEqual(listSeriousProblems(conflicted), [[2, 'error']]);
    });
  }

  it('warns at a malformed checkbox, an unclosed fence and a checkbox outside every task', () => {
    const lines = ['## Phase 1', '- [ ] T1 Index', '[ ] T2 Query', '## Later', '- [ ] Rank', '- [ ] Sort', FENCE];
    assert.deepEqual(listSeriousProblems(readPlan(SPECKIT, lines)), [
      [3, 'warning'],
      [5, 'warning'],
      [7, 'warning'],
    ]);
  });

  it('splits a large group at its subheadings, or else evenly, and repeats its introduction', () => {
    const plan = readPlan(SPECKIT, [
      ...['## Story', 'Goal: search', '### Tests', ...buildItems(8), '### Code', ...buildItems(8, 9)],
      ...['## Polish', ...buildItems(25, 17)],
    ]);
    assert.deepEqual(
      plan.tasks.map(({ name, text }) => [name, text.match(/\[ \]/g).length]),
      [
        ['Story (1/2)', 8],
        ['Story (2/2)', 8],
        ['Polish (1/3)', 9],
        ['Polish (2/3)', 9],
        ['Polish (3/3)', 7],
      ],
    );
    assert.match(plan.tasks[1].text, /^## Story\nGoal: search\n### Code\n- \[ \] T9 /);
  });

  it('leaves an item open that was added after the run read the plan, and its parent too', () => {
    const lines = ['- [ ] 1. Index', '- [ ] 1.1 Tokenize'];
    assert.deepEqual(renderProgress(KIRO, lines, { currentLines: [...lines, '- [ ] 1.2 Stem'] }), [
      '- [ ] 1. Index',
      '- [x] 1.1 Tokenize',
      '- [ ] 1.2 Stem',
    ]);
  });

  it('restores on undo only the marks that the merge changed', () => {
    const lines = ['- [-] 1. Index', '- [x] 1.1 Tokenize', '- [ ]* 1.2 Test', '- [ ] 1.3 Stem'];
    const currentLines = renderProgress(KIRO, lines);
    assert.deepEqual(currentLines, ['- [x] 1. Index', '- [x] 1.1 Tokenize', '- [x]* 1.2 Test', '- [x] 1.3 Stem']);
    assert.deepEqual(renderProgress(KIRO, lines, { currentLines, done: false }), lines);
  });

  describe('Spec Kit', () => {
    const lines = [
      ...['# 任务：搜索', '## 阶段 1', '- [X] **T001** 初始化', '##\u00a0阶段 2', '### 测试'],
      ...['- [ ] T002a [P] [US1] Add `index.js` and src/query.js', '- [~] T003 Dropped', FENCE, '- [ ] T9 Example'],
      ...[FENCE, '<!--', '- [ ] T8 Template', '-->', '## Notes', '- [P] tasks = different files'],
    ];

    it('reads one task per phase, in any language', () => {
      const plan = readPlan(SPECKIT, lines);
      assert.deepEqual([plan.title, plan.items, plan.problems], ['任务：搜索', { total: 3, done: 1 }, []]);
      assert.deepEqual(
        plan.tasks.map(({ name, line, ticked, files }) => [name, line, ticked, files]),
        [
          ['阶段 1', 2, true, []],
          ['阶段 2', 4, false, ['index.js', 'src/query.js']],
        ],
      );
    });

    it("checks boxes with the file's own mark, and leaves a dropped item", () => {
      const rendered = renderProgress(SPECKIT, lines);
      assert.deepEqual(rendered, lines.with(5, lines[5].replace('[ ]', '[X]')));
      assert.equal(readPlan(SPECKIT, rendered).done, true);
    });

    it('reads items without ids, and warns about headings without checkboxes', () => {
      assert.deepEqual(listTaskNames(readPlan(SPECKIT, ['**One**', '- [ ] a', '', '**Two**', '- [ ] b'])), [
        'One',
        'Two',
      ]);
      const plan = readPlan(SPECKIT, ['# Search', '### T001: Index', 'Text', '### T002: Query']);
      assert.deepEqual(
        [listTaskNames(plan), listSeriousProblems(plan)],
        [['T001: Index', 'T002: Query'], [[2, 'warning']]],
      );
    });
  });

  describe('OpenSpec', () => {
    it('counts the leaves, and is done only once parents are checked too', () => {
      const lines = [
        '## 0. Index',
        '- [ ] 0.1 Build',
        '  - [x] Tokenize',
        '  - [x] Stem',
        '## 1. Query',
        '1. [~] Rank',
      ];
      const plan = readPlan(OPENSPEC, lines);
      assert.deepEqual([plan.items, plan.tasks.map(({ ticked }) => ticked)], [{ total: 3, done: 2 }, [false, false]]);
      assert.equal(readPlan(OPENSPEC, renderProgress(OPENSPEC, lines)).done, true);
    });

    it('reads the file that a custom schema tracks', () => {
      const plan = readPlan('openspec/changes/search/work.md', ['- [ ] Index'], {
        'openspec/changes/search/.openspec.yaml': 'schema: lean\n',
        'openspec/schemas/lean/schema.yaml': 'apply:\n  tracks: work.md\n',
      });
      assert.equal(plan.path, 'openspec/changes/search/work.md');
    });
  });

  describe('Kiro', () => {
    it('groups by number, and adds a checkpoint to the task before it', () => {
      const plan = readPlan(KIRO, [
        ...['- [ ] 17. Index', '- [ ] 17.1 Tokenize', '  - _Requirements: 1.2_', '- [ ] 18. Checkpoint - tests pass'],
        ...['## 19. Query', '- [ ] 19.1 Rank', '- [ ] 20. Page'],
      ]);
      assert.deepEqual([listTaskNames(plan), plan.items.total], [['17. Index', '19. Query', '20. Page'], 4]);
      assert.match(plan.tasks[0].text, /Requirements: 1\.2_\n.*Checkpoint - tests pass$/);
    });

    it('reads a parent that has a word before its number, and warns about a table of checkboxes', () => {
      const plan = readPlan(KIRO, [
        '- [ ] **任务 1**: 索引',
        '  - [ ] 1.1 分词',
        '- [ ] **Task 2**: Query',
        '| 3 | Rank | [ ] |',
      ]);
      assert.deepEqual(
        [listTaskNames(plan), listSeriousProblems(plan)],
        [['任务 1: 索引', 'Task 2: Query'], [[4, 'warning']]],
      );
    });

    it('is done while only optional items are open', () => {
      const lines = ['- [ ] 1. Index', '- [x] 1.1 Build', '- [ ]* 1.2 Test', '- [ ]\\* 1.3 Fuzz', '- [ ] 2* Tune'];
      assert.equal(readPlan(KIRO, lines).done, true);
    });

    it('makes a task of each top-level item if there are no numbers', () => {
      assert.deepEqual(listTaskNames(readPlan(KIRO, ['- [ ] Index', '  - [ ] Stem', '- [ ] Query'])), [
        'Index',
        'Query',
      ]);
    });
  });

  describe('Superpowers', () => {
    const buildCheck = (command, expectation) => [`Run: \`${command}\` (from the root)`, `Expected: ${expectation}`];

    it('takes only the commands that are expected to pass and are safe to repeat', () => {
      const { tasks } = readPlan(SUPERPOWERS, [
        ...['### Task 1: Index', '**Files:**', '- Modify: `src/index.js:12-40`', '- [ ] **Step 1**'],
        ...buildCheck('node --test a.test.js', 'FAIL with "not defined"'),
        ...buildCheck('node --test a.test.js', 'PASS, no errors'),
        ...buildCheck('node --test b.test.js', '2 pass, 1 fails'),
        ...buildCheck('git commit -am index', 'success'),
        ...buildCheck('npm run deploy', 'success'),
        ...['Run:', `${FENCE}bash`, 'npm run lint', FENCE, '', '预期：PASS'],
      ]);
      assert.deepEqual(tasks[0].files, ['src/index.js']);
      assert.deepEqual(
        tasks[0].verify.map(({ command }) => command),
        ['node --test a.test.js', 'npm run lint'],
      );
    });

    it('ignores the headings of a Markdown file in a fence, and reads other ids and languages', () => {
      const embedded = [`${FENCE}markdown`, `${FENCE}sh`, 'ls', FENCE, '## Task 9: Example', FENCE];
      const plan = readPlan(SUPERPOWERS, [
        '## Task 1: Docs',
        ...embedded,
        '- [x] Step',
        '## Task 2: Code',
        '- [ ] Step',
      ]);
      assert.deepEqual([listTaskNames(plan), plan.items], [['Task 1: Docs', 'Task 2: Code'], { total: 2, done: 1 }]);
      assert.equal(readPlan(SUPERPOWERS, ['### Task A1: Docs', '### Task B1: Code']).tasks.length, 2);
      assert.equal(readPlan(SUPERPOWERS, ['## Fase 1: Todo', '### Tarea 1: Uno', '### Tarea 2: Dos']).tasks.length, 2);
    });

    it('gives each agent the header, and doubts a plan that is old or whose files exist', () => {
      const text =
        '# Search\n> superpowers:executing-plans\n## Global Constraints\nNo SQL\n### Task 1: A\n- Create: `a.js`\n';
      const root = createTempDir({ [SUPERPOWERS]: text });
      const [[plan], format] = [readPlans(root), getPlanFormat(SUPERPOWERS)];
      assert.match(format.buildPromptContext(plan, root).preamble, /# Search\n## Global Constraints\nNo SQL$/);
      assert.equal(format.findCompletionEvidence(plan, root, new Date('2026-03-05')), null);
      assert.match(format.findCompletionEvidence(plan, root, new Date('2026-09-01')), /written on 2026-03-01/);
      assert.match(
        format.findCompletionEvidence(plan, createTempDir({ 'a.js': '' }), new Date('2026-03-05')),
        /^a\.js/,
      );
    });
  });
});
