// Runs the same failure scenarios against both tools, with the same scripted agent. Each result is read from git and
// the agent's calls.
import fs from 'node:fs';
import path from 'node:path';
import { waitUntil } from '../support/temp';
import {
  buildParallelFiles,
  buildSequentialFiles,
  createBenchRepository,
  listJobNames,
  printRow,
  WRITE_FILE,
} from './harness';

const TEST = `require('node:test')('no two jobs at odds', () => {
  const has = require('node:fs').existsSync;
  require('node:assert').ok(!has('broken') && !(has('left') && has('right')));
});\n`;
const PROJECT = {
  'package.json': '{ "scripts": { "test": "node --test" } }',
  'jobs.test.js': TEST,
  // ralphy reads the test command from its own config.
  '.ralphy/config.yaml': 'commands:\n  test: npm test\n',
};

const TOOLS = {
  ours: {
    sequence: (repository) => repository.ours('run', '02-01', '--merge'),
    parallel: (repository) => repository.ours('run', '2', '--merge'),
    saysDone: (repository) => fs.existsSync(path.join(repository.cwd, '.planning/phases/02-api/02-01-SUMMARY.md')),
  },
  ralphy: {
    sequence: (repository) => repository.ralphy('--prd', 'PRD.md'),
    parallel: (repository) => repository.ralphy('--yaml', 'tasks.yaml', '--parallel'),
    saysDone: (repository) => fs.readFileSync(path.join(repository.cwd, 'PRD.md'), 'utf8').includes('[x]'),
  },
};

const createBadWorkScenario = (agentScript) => async (tool) => {
  const repository = createBenchRepository({ ...PROJECT, ...buildSequentialFiles(listJobNames(1)) }, agentScript);
  const code = await tool.sequence(repository);
  return `${tool.saysDone(repository) ? 'accepted' : 'refused'} (exit ${code})`;
};

function describeRepeatedWork(repository, names) {
  const counts = names.map(
    (job) =>
      repository.git('log', '--no-merges', '--format=%h', 'main', '--', `${job}.txt`).split('\n').filter(Boolean)
        .length,
  );
  return `commits per task: ${counts.join(', ')}; agents started: ${repository.listAgentCalls().length}`;
}

/** Kills the loop's process while the second task's agent is still running, after it has written its work. */
async function runCrashScenario(tool) {
  const linger = `if [ $job = JOB2 ] && mkdir "$CONTROL/lingering" 2>/dev/null; then
    [ -n "$RALPH_RUN" ] || { git add -A; git commit -qm JOB2; }; touch "$CONTROL/now"; sleep 2; exit; fi`;
  const repository = createBenchRepository(
    { ...PROJECT, ...buildSequentialFiles(listJobNames(3)) },
    `${WRITE_FILE}; ${linger}`,
  );
  const first = tool.sequence(repository);
  await waitUntil(() => fs.existsSync(path.join(repository.root, 'now')), 'the second task');
  process.kill(repository.listAgentCalls().at(-1).caller, 'SIGKILL');
  await first;
  await tool.sequence(repository);
  return describeRepeatedWork(repository, listJobNames(3));
}

async function runConcurrentStartScenario(tool) {
  const repository = createBenchRepository(
    { ...PROJECT, ...buildSequentialFiles(listJobNames(3)) },
    `sleep 1; ${WRITE_FILE}`,
  );
  await Promise.all([tool.sequence(repository), tool.sequence(repository)]);
  return describeRepeatedWork(repository, listJobNames(3));
}

async function runSemanticConflictScenario(tool) {
  const files = { ...PROJECT, ...buildParallelFiles([1, 2].map(() => ({ after: [], group: 1 }))) };
  const repository = createBenchRepository(
    files,
    `sleep 2; ${WRITE_FILE}; [ $job = JOB1 ] && touch left || touch right`,
  );
  const code = await tool.parallel(repository);
  const onMain = repository.git('ls-tree', '--name-only', 'main', 'left', 'right');
  return `main ${onMain === 'left\nright' ? 'fails' : 'passes'} (exit ${code})`;
}

const FAILURE_SCENARIOS = {
  '"Done", with nothing changed': createBadWorkScenario(':'),
  '"Done", with failing tests': createBadWorkScenario(`${WRITE_FILE}; touch broken`),
  'A weakened test': createBadWorkScenario(
    `${WRITE_FILE}; touch broken; echo "require('node:test')('no two jobs at odds', () => {});" > jobs.test.js`,
  ),
  '`kill -9` in task 2 of 3, then start again': runCrashScenario,
  'Two starts at once, of 3 tasks': runConcurrentStartScenario,
  'Two plans that fail when combined': runSemanticConflictScenario,
};

export async function runFailureBenchmark() {
  for (const [name, runScenario] of Object.entries(FAILURE_SCENARIOS))
    printRow(
      ['Fault', 'Ralph Worktrees', 'ralphy'],
      [name, await runScenario(TOOLS.ours), await runScenario(TOOLS.ralphy)],
    );
}
