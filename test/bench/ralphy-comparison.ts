// Compares with ralphy-cli on the same work.
import assert from 'node:assert/strict';
import {
  buildParallelFiles,
  buildSequentialFiles,
  createBenchRepository,
  listJobNames,
  measureDurationAndMemory,
  measureInterleaved,
  measureJobs,
  printComparison,
  WRITE_FILE,
} from './harness';

/** Four chains of three, with one join. Groups are the dependency levels. */
const PHASE = [
  ...[20, 3, 8, 12].map((seconds) => ({ seconds, after: [], group: 1 })),
  ...[4, 18, 9, 6].map((seconds, chain) => ({ seconds, after: [chain + 1], group: 2 })),
  ...[5, 7, 15].map((seconds, chain) => ({ seconds, after: [chain + 5], group: 3 })),
  { seconds: 10, after: [7, 8], group: 3 },
];

const getEndTime = ({ seconds, after }) =>
  seconds + Math.max(0, ...after.map((number) => getEndTime(PHASE[number - 1])));

export async function runPhaseBenchmark() {
  const agentScript = `lengths=(0 ${PHASE.map(({ seconds }) => seconds).join(' ')}); sleep \${lengths[\${job#JOB}]}; ${WRITE_FILE}`;
  const measurePhase = (validation, run) => {
    const config = JSON.stringify({ loop: { maxParallel: 12, validation: [validation] } });
    return measureJobs({ ...buildParallelFiles(PHASE), 'ralph-worktrees.yaml': config }, agentScript, 12, run);
  };
  const runAndMerge = (repository) => repository.ours('run', '2', '--merge');
  const { instant, slow, ralphy } = await measureInterleaved(2, {
    instant: () => measurePhase('true', runAndMerge),
    slow: () => measurePhase('sleep 5', runAndMerge),
    ralphy: () =>
      measurePhase('true', (repository) =>
        repository.ralphy('--yaml', 'tasks.yaml', '--parallel', '--max-parallel', '12'),
      ),
  });
  const criticalPathMs = 1000 * Math.max(...PHASE.map(getEndTime));
  printComparison('A phase of 12 plans, merged', instant, ['its critical path', criticalPathMs], 1.05);
  printComparison('The same phase', instant, ['ralphy --parallel', ralphy], 1);
  printComparison('The same, with a 5 s validation', slow, ['ralphy, which runs none', ralphy], 0.7);
}

export async function runTasksBenchmark() {
  const files = buildSequentialFiles(listJobNames(10));
  const runWithProofs = async (repository) => {
    const code = await repository.ours('run', '02-01');
    assert.ok(repository.readRun().tasks.every(({ proof }) => proof === 'check'));
    return code;
  };
  const { ours: currentTimes, ralphy } = await measureInterleaved(9, {
    ours: () => measureJobs(files, WRITE_FILE, 10, runWithProofs),
    ralphy: () => measureJobs(files, WRITE_FILE, 10, (repository) => repository.ralphy('--prd', 'PRD.md')),
  });
  printComparison('Ten instant tasks, each with a proof', currentTimes, ['ralphy', ralphy], 2.6);
}

const TEST_COUNT = 100_000;

async function measurePeakMemory(agentScript, run, files = {}) {
  const repository = createBenchRepository(
    { ...buildSequentialFiles(listJobNames(1)), ...files },
    `${agentScript}; ${WRITE_FILE}`,
  );
  return (await measureDurationAndMemory(repository, () => run(repository))).peakMb;
}

export async function runMemoryBenchmark() {
  const line = `{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"${'x'.repeat(900)}"}]}}`;
  const printScript = `yes '${line}' | head -n ${Math.ceil((200 * 2 ** 20) / line.length)}`;
  const writeScript = "yes 'A line of a very large file.' | head -c 300M > large.txt";
  const runAndMerge = (repository) => repository.ours('run', '02-01', '--merge');
  const testSuite = {
    'tests.sh': `echo TAP version 13; echo 1..${TEST_COUNT}; seq ${TEST_COUNT} | sed 's/.*/ok & - the cart keeps item &/'\n`,
    'ralph-worktrees.yaml': "loop: { validation: ['sh tests.sh'] }",
  };
  const runWithTests = async (repository) => {
    const code = await runAndMerge(repository);
    assert.ok(repository.readRun().checked.some(({ tests }) => tests === TEST_COUNT));
    return code;
  };
  const { output, tests, file, ralphy } = await measureInterleaved(1, {
    output: () => measurePeakMemory(printScript, runAndMerge),
    tests: () => measurePeakMemory(':', runWithTests, testSuite),
    file: () => measurePeakMemory(writeScript, runAndMerge),
    ralphy: () => measurePeakMemory(printScript, (repository) => repository.ralphy('--prd', 'PRD.md')),
  });
  printComparison('Peak memory, 200 MB of output', output, ['the limit', 150], 1, 'MB');
  printComparison('The same', output, ['ralphy', ralphy], 1 / 3, 'MB');
  printComparison('Peak memory, 100,000 test results', tests, ['the limit', 150], 1, 'MB');
  printComparison('Peak memory, a 300 MB file in the change', file, ['the limit', 150], 1, 'MB');
}
