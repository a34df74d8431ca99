// The projects of the feature benchmarks, at a usual size (`scale` 1) and at ten times that.
import { buildPlanFile } from '../support/project';
import { computeMedian, createBenchRepository, formatResult, getRoundCount, listJobNames, printRow } from './harness';

export const USUAL_PLAN_COUNT = 40;
const SCALES = [1, 10];
const READ_ONLY_LIMIT_MS = 1000;

const buildList = (count, buildItem) => Array.from({ length: count }, (_, index) => buildItem(index + 1));

/** Ten plans a phase, each with two tasks and near the 11.5 KB of a median real plan. */
function buildGsdPlans(count) {
  const action = '1. Read `src/store.ts`, and keep `a < b && c` true for every <item> that it holds.\n'.repeat(65);
  const tasks = [1, 2].map(() => ({
    action,
    verify: '<automated>npx vitest run tests/store.test.ts &amp;&amp; npx tsc --noEmit</automated>',
  }));
  const frontmatter = `must_haves:\n  truths:\n${'    - "The store keeps every item"\n'.repeat(5)}  artifacts:\n    - path: src/store.ts\n      contains: keep`;
  const padNumber = (number) => String(number).padStart(2, '0');
  const plans = Array.from({ length: count }, (_, index) =>
    buildPlanFile(`${padNumber(Math.floor(index / 10) + 1)}-${padNumber((index % 10) + 1)}`, {
      tasks,
      frontmatter,
      dependsOn: index % 10 ? padNumber(index % 10) : '',
    }),
  );
  return Object.assign({}, ...plans);
}

/** Each plan has five groups of six items. */
const createChecklistBuilder = (getPath, formatGroup, formatItem) => (count) => {
  const renderItem = (group, item) =>
    `${formatItem(group, item)} Keep every item of the cart in \`src/store-${group}-${item}.ts\`, and test it\n`;
  const groups = buildList(
    5,
    (group) => `${formatGroup(group)}\n\n${buildList(6, (item) => renderItem(group, item)).join('')}`,
  );
  return Object.fromEntries(
    buildList(count, (number) => [getPath(number), `# Cart ${number}\n\n${groups.join('\n')}`]),
  );
};

/** By format, builds the files of a number of plans. */
export const PLAN_BUILDERS = {
  GSD: buildGsdPlans,
  'Spec Kit': createChecklistBuilder(
    (number) => `specs/${String(number).padStart(3, '0')}-cart/tasks.md`,
    (group) => `## Phase ${group}: Store`,
    (group, item) => `- [ ] T0${group}${item}`,
  ),
  OpenSpec: createChecklistBuilder(
    (number) => `openspec/changes/add-cart-${number}/tasks.md`,
    (group) => `## ${group}. Store`,
    (group, item) => `- [ ] ${group}.${item}`,
  ),
  Kiro: createChecklistBuilder(
    (number) => `.kiro/specs/cart-${number}/tasks.md`,
    (group) => `- [ ] ${group}. Store`,
    (group, item) => `  - [ ] ${group}.${item}`,
  ),
  Superpowers: createChecklistBuilder(
    (number) => `docs/superpowers/plans/2026-01-05-cart-${number}.md`,
    (group) => `### Task ${group}: Store`,
    (_group, item) => `- [ ] **Step ${item}:**`,
  ),
};

/** A task adds two modules of 40 lines, each with a test file. New Task has no job name, and does the same. */
const ADD_MODULES = `for name in "\${job:-task}-a" "\${job:-task}-b"; do
    seq 40 | sed "s/.*/exports.add& = (value) => value + &;/" > "$name.js"
    seq 40 | sed "s/.*/test('adds &', () => assert.equal(require('.\\\\/$name').add&(0), &));/" > "$name.test.js"
  done`;

/** 500 source files, and a plan of five tasks that change 20 files, each times `scale`. */
export function createFeatureRepository(scale) {
  const sources = buildList(500 * scale, (number) => [
    `src/${number % (25 * scale)}/file-${number}.js`,
    `exports.value = ${number};\n`.repeat(20),
  ]);
  const tasks = listJobNames(5 * scale).map((job) => ({
    name: job,
    files: `${job}-a.js`,
    verify: `<automated>test -f ${job}-a.js</automated>`,
  }));
  const config = { loop: { validation: ['test -d src'], mutation: 'off', maxIterations: 100 } };
  return createBenchRepository(
    {
      ...Object.fromEntries(sources),
      ...buildPlanFile('02-01', { tasks }),
      'ralph-worktrees.yaml': JSON.stringify(config),
    },
    ADD_MODULES,
    "echo '// The unit is cents.' >> JOB1-a.js",
  );
}

interface Sample {
  label: string;
  ms: number;
  /** It must answer within a second at the usual size. */
  isReadOnly?: boolean;
  gitProcessCount?: number;
}

/** Calls `measure` for both sizes in each round, and prints a row for each label that it yields. */
export async function compareSizes(rounds, measure: (scale: number) => AsyncIterable<Sample>) {
  const samples = [];
  for (let round = 0; round < getRoundCount(rounds); round++)
    for (const scale of SCALES) for await (const sample of measure(scale)) samples.push({ ...sample, scale });
  for (const [label, labelSamples] of Map.groupBy(samples, (sample) => sample.label)) {
    const computeMedians = (key) =>
      SCALES.map((scale) =>
        computeMedian(labelSamples.filter((sample) => sample.scale === scale).map((sample) => sample[key])),
      );
    const [{ isReadOnly, gitProcessCount }] = labelSamples;
    const [usualMs, largeMs] = computeMedians('ms');
    const isMet = largeMs / usualMs <= SCALES[1] && (!isReadOnly || usualMs <= READ_ONLY_LIMIT_MS);
    const cells = {
      Work: label,
      'Usual size': `${usualMs.toFixed(0)} ms`,
      'Ten times that': `${largeMs.toFixed(0)} ms`,
      Growth: (largeMs / usualMs).toFixed(2),
      ...(gitProcessCount !== undefined && { 'git processes': computeMedians('gitProcessCount').join('; ') }),
      Target: isReadOnly ? 'Linear; 1 s' : 'Linear',
      Result: formatResult(isMet),
    };
    printRow(Object.keys(cells), Object.values(cells));
  }
}
