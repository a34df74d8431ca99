import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { renderChecklistProgress } from '../../../src/plans/formats/gsd/plan/checklist';
import { parsePlan } from '../../../src/plans/formats/gsd/plan/parse';
import { MAX_TASKS } from '../../../src/plans/model/limits';
import { parseFileList } from '../../../src/plans/parsing/file-lists';
import { encodeText } from '../../support/encodings';
import { buildPlanText, buildTaskXml, FULL_PLAN, listSeriousProblems, readSinglePlan } from './fixtures';

const readTaskNames = (text) => readSinglePlan(text).tasks.map(({ name }) => name);
const listCommands = ({ verify }) => verify.map(({ command }) => command);
const FENCE = '```';

describe('reading a plan', () => {
  it('reads every part', () => {
    const { title, files, context, authorRoots, mustHaves, tasks, problems } = readSinglePlan(FULL_PLAN);
    assert.deepEqual(
      { title, files, context, authorRoots, mustHaves, problems },
      {
        title: 'Build the 購物車 cart.',
        files: ['src/корзина.ts', 'src/old.ts', 'src/app.ts'],
        context: ['.planning/STATE.md', 'src/app.ts'],
        authorRoots: ['/Users/sam/shop'],
        mustHaves: {
          truths: ['The cart adds up'],
          artifacts: [{ path: 'src/корзина.ts', provides: 'Totals', contains: ['total'], minLines: 10 }],
          keyLinks: [{ from: 'src/app.ts', to: 'src/корзина.ts', via: 'import', pattern: 'import.*корзина' }],
        },
        problems: [],
      },
    );
    assert.deepEqual(
      tasks.map(({ name, type, human, line }) => [name, type, human, line]),
      [
        ['Task 1: Добавить итог', 'tracer', false, 36],
        ['The cart page', 'checkpoint:human-verify', true, 46],
      ],
    );
    assert.deepEqual(listCommands(tasks[0]), ['cd /Users/sam/shop && npm test \\\n--silent 2>&1']);
    assert.deepEqual(tasks[1].sections[1], { title: 'How to check it', body: '1. Open it\n2. Add a pear' });
  });

  it('reads the same whatever the encoding, line ends and kind of spaces', () => {
    const readWithoutText = (text) =>
      JSON.parse(JSON.stringify(readSinglePlan(text), (key, value) => (key === 'text' ? '' : value)));
    const expected = readWithoutText(FULL_PLAN);
    for (const encoding of ['utf8', 'utf8-bom', 'utf16le', 'utf16be']) {
      for (const text of [FULL_PLAN, FULL_PLAN.replaceAll('\n', ' \t\n'), FULL_PLAN.replaceAll(' ', '\u00a0')]) {
        assert.deepEqual(readWithoutText(encodeText({ text, encoding, lineEnd: '\r\n' })), expected);
      }
    }
  });

  for (const [opening, type, human] of [
    ['<task>', 'auto', false],
    ['<task type="tdd">', 'tdd', false],
    ["<TASK id='2' type='manual'>", 'manual', true],
    ['<task\n  type=checkpoint:human-action>', 'checkpoint:human-action', true],
    ['<task type="checkpoint:tdd-review>', 'checkpoint:tdd-review', true],
  ]) {
    it(`reads ${JSON.stringify(opening)} as ${type}`, () => {
      const [parsedTask] = readSinglePlan(`<tasks>\n${opening}\n<action>Log in</action>\n</task>\n</tasks>`).tasks;
      assert.deepEqual([parsedTask.name, parsedTask.type, parsedTask.human], ['Log in', type, human]);
    });
  }

  it('names a decision by its question, not by its first option', () => {
    const option = '<option id="a"><name>SQLite</name><pros>Small</pros><cons>Local</cons></option>';
    const [parsedTask] = readSinglePlan(
      `<task type="checkpoint:decision">\n<decision>Which store?</decision>\n<options>\n${option}\n</options>\n</task>`,
    ).tasks;
    assert.deepEqual(
      [parsedTask.name, parsedTask.options],
      ['Which store?', [{ id: 'a', name: 'SQLite', pros: 'Small', cons: 'Local' }]],
    );
  });

  for (const [form, text] of Object.entries({
    'quoted tags': `<task>\n<name>A</name>\n<action>Write a \`<task><name>x</name></task>\` block</action>\n</task>\n${buildTaskXml('B')}`,
    'a fenced example': `<task>\n<name>A</name>\n<action>\n${FENCE}xml\n${buildTaskXml('x')}${FENCE}\n</action>\n</task>\n${buildTaskXml('B')}`,
    'a commented-out task': `${buildTaskXml('A')}<!--\n${buildTaskXml('x')}-->\n${buildTaskXml('B')}`,
    'an unmatched fence': `${FENCE}\n<tasks>\n${buildTaskXml('A')}<task>\n<name>B</name>\n${FENCE}\ncode\n${FENCE}\n</task>\n</tasks>`,
    'an unclosed task': `<task>\n<name>A</name>\n${buildTaskXml('B')}`,
    'one line': '<tasks><task><name>A</name></task><task><name>B</name></task></tasks>',
    'headings beside them': `## Task 1: x\n${buildTaskXml('A')}${buildTaskXml('B')}`,
  })) {
    it(`finds the task elements despite ${form}`, () => assert.deepEqual(readTaskNames(text), ['A', 'B']));
  }

  it("does not treat an example in the action as the task's check", () => {
    const action = '<action>\nShow\n<verify><automated>exit 9</automated></verify>\n</action>';
    assert.deepEqual(listCommands(readSinglePlan(`<task>\n${action}\n<verify>make test</verify>\n</task>`).tasks[0]), [
      'make test',
    ]);
  });

  it('reads tasks from headings', () => {
    const first =
      '## Task 1: A\n**Files:**\n- Create: `a.ts`\n- Modify: `b.ts:10-20`\n\n- [ ] Step 1\n\n**Verify:** `npm test`';
    const { form, tasks } = readSinglePlan(
      `# Plan\n${first}\n\n### Task 2: B (checkpoint)\n${FENCE}md\n## Task 9: x\n${FENCE}\n## Notes\n`,
    );
    assert.deepEqual([form, tasks[0].files, listCommands(tasks[0])], ['headings', ['a.ts', 'b.ts'], ['npm test']]);
    assert.deepEqual(
      tasks.map(({ line, human }) => [line, human]),
      [
        [2, false],
        [11, true],
      ],
    );
  });

  for (const [text, type] of [
    ['### Task 2: Checkpoint - human verification', 'checkpoint:human-verify'],
    ['### Task 2: Human verification', 'checkpoint:human-verify'],
    ['### Task 2: The page [human-verify]', 'checkpoint:human-verify'],
    ['### Task 2: The page\n**Type:** human-verify', 'checkpoint:human-verify'],
    ['### Task 2: The store\n**Type:** Decision', 'checkpoint:decision'],
    ['### Task 2: The key\n**Type:** `Checkpoint:human-action`', 'checkpoint:human-action'],
    ['### Checkpoint: review the page', 'checkpoint:human-verify'],
    ['## 🛑 CHECKPOINT 1: get an API key', 'checkpoint'],
    ['### Task 2: Checkpoint - visual check', 'checkpoint:human-verify'],
    ['### Task 2: Checkpoint - Verify the cart\nAsk the user to open it.', 'checkpoint:human-verify'],
    ['### Task 2: Checkpoint - Verify the cart\nWait for\n**approval**.', 'checkpoint:human-verify'],
    ['### Checkpoint: the cart\nOpen it, then type "approved".', 'checkpoint'],
    ['### Task 2: The dialog\nAsk the user to confirm a deletion.', 'auto'],
    ['### Task 2: Checkpoint saving', 'auto'],
    ['### Task 2: Checkpoint-based resume', 'auto'],
    ['### Task 2: Human verification widget\n**Type:** decision tree', 'auto'],
  ]) {
    it(`reads ${JSON.stringify(text)} as ${type}`, () => {
      const parsedPlan = readSinglePlan(`### Task 1: A\n${text}\n### Task 3: C\n## Checkpoints\n`);
      assert.deepEqual(
        [parsedPlan.tasks.map((parsedTask) => parsedTask.type), listSeriousProblems(parsedPlan)],
        [['auto', type, 'auto'], []],
      );
    });
  }

  for (const [text, count] of [
    ['### Task 1: A\n### Checkpoint: once the cart builds\n- [ ] The suite is green\n### Task 2: B', 2],
    ['### Task 1: A\n### Task 2: Checkpoint - verify that the suite is green', 2],
    ['### Task 1: Checkpoint - Verify login\nRun the suite: the user can log in.', 1],
    ['### Task 1: Checkpoint (save and load)', 1],
    ['## Tasks\n- [ ] A\n- [ ] Checkpoint: the suite is green', 2],
  ]) {
    it(`warns, and adds no checkpoint, if ${JSON.stringify(text)} does not ask for the user`, () => {
      const { tasks, problems } = readSinglePlan(text);
      assert.deepEqual(
        tasks.map(({ type }) => type),
        Array(count).fill('auto'),
      );
      assert.match(problems.map(({ message }) => message).join(), /Nothing stops for a person/);
    });
  }

  it('reads checkboxes as tasks only under Tasks or starting with Task N, and checks or clears them', () => {
    const text = buildPlanText(
      'wave: 1',
      '## Tasks\n- [x] A\n  - [ ] detail\n- [ ] B\n  Verify: `make test`\n## Checks\n- [ ] Green\n- [ ] Task 3: C\n',
    );
    const { form, tasks } = readSinglePlan(text);
    assert.deepEqual(
      tasks.map(({ name, ticked }) => [name, ticked]),
      [
        ['A', true],
        ['B', false],
        ['Task 3: C', false],
      ],
    );
    assert.deepEqual([form, listCommands(tasks[1])], ['checklist', ['make test']]);
    const renderTask = (name, done) => renderChecklistProgress(text, [{ name, text: '', done }]);
    assert.equal(renderTask('B', true), text.replace('[ ] B', '[x] B'));
    assert.equal(renderTask('A', false), text.replace('[x] A', '[ ] A'));
    assert.equal(renderTask('Green', true), text);
  });

  it('reads a plan with no task list as one task', () => {
    const feature =
      '<feature><name>Parser</name><files>b.ts</files></feature>\n<verification>\nnpm test\n</verification>';
    const { form, tasks } = readSinglePlan(buildPlanText('files_modified: a.ts', feature));
    assert.deepEqual(
      [form, tasks[0].name, tasks[0].files, listCommands(tasks[0])],
      ['whole', 'Parser', ['a.ts', 'b.ts'], ['npm test']],
    );
    assert.deepEqual(readTaskNames('# Flags\n## Tasks\n1. Add a flag\n## Done\n- [ ] Build passes'), ['Flags']);
  });

  it('warns of an empty plan, and blocks one with too many tasks', () => {
    assert.deepEqual(listSeriousProblems(readSinglePlan('')), [[1, 'warning']]);
    assert.deepEqual(listSeriousProblems(readSinglePlan(buildTaskXml().repeat(MAX_TASKS + 5))), [
      [MAX_TASKS * 4 + 1, 'error'],
    ]);
  });

  for (const [text, files] of [
    ['./a.ts, `b c.md` (new, big)\n- src\\d.ts — the rest', ['a.ts', 'b c.md', 'src/d.ts']],
    ['app/(shop)/[id]/page.tsx, src/{a,b}.ts', ['app/(shop)/[id]/page.tsx', 'src/a.ts', 'src/b.ts']],
    ['notes/Week One.md, img/1.jpg through 9.jpg', ['notes/Week One.md', 'img/1.jpg']],
    ['None, N/A, (no files), no files changed', []],
  ]) {
    it(`reads the file list ${JSON.stringify(text)}`, () => assert.deepEqual(parseFileList(text), files));
  }
});

describe('a malformed plan', () => {
  const PIECES = [
    '<task>',
    '</task>',
    '<task ',
    '<name>',
    '<verify>',
    '<automated>',
    '<!--',
    '---\n',
    '```\n',
    '`',
    '"',
  ];
  PIECES.push(
    '[',
    '(',
    '{',
    '$(',
    '\\',
    ' ',
    '\n',
    '\t',
    '- ',
    '# ',
    '\n# ',
    ': ',
    'a',
    '0',
    '/a',
    'cd /',
    '&',
    '*',
    ',',
    '| tail',
    ';',
  );
  const parsePlanText = (text) => parsePlan(text, '01-01', { name: 'shop', entries: [] });

  it('always gives a task, and lines that are in the file', async () => {
    const edit = fc.tuple(fc.nat(FULL_PLAN.length), fc.nat(60), fc.oneof(fc.constantFrom(...PIECES), fc.string()));
    const property = fc.property(fc.array(edit, { maxLength: 12 }), (edits) => {
      const text = edits.reduce(
        (current, [offset, deleteCount, insertion]) =>
          current.slice(0, offset) + insertion + current.slice(offset + deleteCount),
        FULL_PLAN,
      );
      const { content, problems } = parsePlanText(text);
      assert.ok(content.tasks.length);
      for (const { line } of [...content.tasks, ...problems]) assert.ok(line >= 1 && line <= text.split('\n').length);
    });
    await fc.assert(property, { seed: 7, numRuns: 400 });
  });

  // Anything quadratic would run into the suite's timeout.
  it('terminates on a 1 MB line', () => {
    for (const piece of [' ', 'a', '`', '<', '/a', '<task ']) {
      const line = `${piece.repeat(2 ** 20 / piece.length)}!`;
      for (const text of [`# Plan\n${line}`, buildTaskXml(line, line)])
        assert.equal(parsePlanText(text).content.tasks.length, 1);
    }
  });

  for (const [location, size, wrap] of [
    ['the body', 2 ** 15, (repeatedText) => `# Plan\n${repeatedText}`],
    [
      'a task',
      2 ** 14,
      (repeatedText) => `<task>\n<files>${repeatedText}</files>\n<verify>${repeatedText}</verify>\n</task>`,
    ],
    ['a command', 2 ** 13, (repeatedText) => buildTaskXml('A', `ls ${repeatedText}`)],
    ['the frontmatter', 2 ** 13, (repeatedText) => buildPlanText(`depends_on: ${repeatedText}`)],
  ]) {
    it(`terminates when ${location} is one token repeated`, () => {
      for (const piece of PIECES)
        assert.ok(parsePlanText(wrap(piece.repeat(size / piece.length))).content.tasks.length, piece);
    });
  }
});
