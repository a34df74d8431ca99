// The benchmark harness: a temporary repository, one scripted `claude` for both tools, and interleaved timing.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { parse } from 'yaml';
import { readLock } from '../../src/runs/journal/lock';
import { RunStore } from '../../src/runs/journal/store';
import { tryOrNull } from '../../src/util/errors';
import { readText } from '../../src/util/files';
import { buildPlanFile, CLI } from '../support/project';
import { createTempDir, waitUntil, writeFiles } from '../support/temp';
import { findTool, TOOLS_DIR } from '../support/tools';

/**
 * Builds an agent that does the job named in the prompt. It commits only under ralphy, which leaves that to the agent.
 * `workScript` is shell that can read `$job`; each call appends a line with the caller's pid to `$CONTROL/calls`. A repair
 * runs `repairScript`.
 */
const buildAgentScript = (controlDirectory, workScript, repairScript) => `#!/bin/bash
CONTROL='${controlDirectory}'
prompt="$* $(cat)"
# Our prompt names the peers' files before the task.
[[ $prompt =~ "<name>"[^J]*(JOB[0-9]+) || $prompt =~ (JOB[0-9]+) ]] && job=\${BASH_REMATCH[1]}
if [ "$RALPH_STAGE" = verify ]; then
  printf -- '---\\nstatus: passed\\n---\\n' > "$(grep -om1 '[.]planning/[^ ]*VERIFICATION.md' <<< "$prompt")"
elif [ "$RALPH_STAGE" = repair ]; then
  ${repairScript}
else
  echo "$job $PPID" >> "$CONTROL/calls"
  ${workScript}
  [ -n "$RALPH_RUN" ] || { git add -A && git commit -qm "$job"; } >/dev/null
fi
echo '{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"Done."}]}}'
echo '{"type":"result","subtype":"success","is_error":false,"result":"Done.\\nEXIT_SIGNAL: TASK_COMPLETE","session_id":"s1","usage":{"input_tokens":1,"output_tokens":1}}'
`;

export const WRITE_FILE = 'echo "$job" >> "$job.txt"';

export function createBenchRepository(files, workScript = WRITE_FILE, repairScript = ':') {
  const root = createTempDir();
  const traceFile = path.join(root, 'git-trace');
  writeFiles(root, {
    'home/.gitconfig': `[user]\nname = Bench\nemail = bench@example.invalid\n[trace2]\nnormalTarget = ${traceFile}\nnormalBrief = true\n`,
    'bin/claude': buildAgentScript(root, workScript, repairScript),
  });
  const cwd = path.join(root, 'shop');
  const env = {
    HOME: path.join(root, 'home'),
    PATH: [path.join(root, 'bin'), path.dirname(process.execPath), '/usr/bin', '/bin'].join(':'),
    CONTROL: root,
  };
  const runGit = (...args) =>
    execFileSync('git', args, { cwd, env, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 }).trim();
  // The agent script writes its calls outside the worktree.
  const agent = { command: [path.join(root, 'bin', 'claude')], sandbox: false };
  const config = { ...parse(files['ralph-worktrees.yaml'] ?? ''), agent };
  writeFiles(cwd, { ...files, 'ralph-worktrees.yaml': JSON.stringify(config) });
  for (const args of ['init -qb main', 'config gc.auto 0', 'add -A', 'commit -qm Start']) runGit(...args.split(' '));

  /** Resolves to the exit code. */
  const runScript = async (script, args) =>
    (await once(spawn(process.execPath, [script, ...args], { cwd, env, stdio: 'ignore' }), 'exit'))[0];
  const state = path.join(cwd, '.git', 'ralph-worktrees');
  return {
    root,
    cwd,
    env,
    git: runGit,
    state,
    ours: (...args) => runScript(CLI, args),
    ralphy: (...args) =>
      runScript(findTool('ralphy') ?? throwError(`ralphy is not in ${TOOLS_DIR}: run .ci/install-tools`), args),
    listAgentCalls: () =>
      (readText(path.join(root, 'calls')) ?? '')
        .split('\n')
        .filter(Boolean)
        .map((line) => ({ job: line.split(' ')[0], caller: Number(line.split(' ')[1]) })),
    /** Lists the command line of each git process so far. */
    listGitCommands: () => (readText(traceFile) ?? '').match(/(?<=^start ).*/gm) ?? [],
    readRun() {
      const store = new RunStore(state);
      return store.findRun(store.list()[0].id);
    },
    idle: () => waitUntil(() => !readLock(state).owner, 'the runner to exit'),
  };
}

function throwError(message): never {
  throw new Error(message);
}

export const createJobTask = (job) => ({
  name: job,
  files: `${job}.txt`,
  verify: `<automated>test -f ${job}.txt</automated>`,
});
export const listJobNames = (count) => Array.from({ length: count }, (_, index) => `JOB${index + 1}`);

/** The same jobs in sequence, for both tools. */
export const buildSequentialFiles = (names) => ({
  ...buildPlanFile('02-01', { tasks: names.map(createJobTask) }),
  'PRD.md': `## Tasks\n${names.map((name) => `- [ ] ${name}\n`).join('')}`,
});

/** One job per plan for this tool; for ralphy, which has no dependencies, the same jobs in groups. */
export function buildParallelFiles(graph: { after: number[]; group: number }[]) {
  const formatPlanId = (number) => `02-${String(number).padStart(2, '0')}`;
  const plans = graph.map(({ after }, index) =>
    buildPlanFile(formatPlanId(index + 1), {
      dependsOn: after.map(formatPlanId).join(', '),
      tasks: [createJobTask(`JOB${index + 1}`)],
    }),
  );
  const tasks = graph.map(
    ({ group }, index) => `  - title: JOB${index + 1}\n    completed: false\n    parallel_group: ${group}\n`,
  );
  return Object.assign({ 'tasks.yaml': `tasks:\n${tasks.join('')}` }, ...plans);
}

/**
 * Returns the duration in milliseconds. Throws if `task` returns a non-zero exit code, which would make the figure
 * meaningless.
 */
export async function measureDuration(task) {
  const start = performance.now();
  const code = await task();
  const elapsed = performance.now() - start;
  return typeof code === 'number' && code !== 0 ? throwError(`a measured command exited with ${code}`) : elapsed;
}

/** Runs `task`. Resolves to its duration in milliseconds, and to the peak memory in MB of the agents' parent process. */
export async function measureDurationAndMemory(repository, task) {
  let callerPid;
  let peakMb = 0;
  const pollTimer = setInterval(() => {
    callerPid ??= repository.listAgentCalls()[0]?.caller;
    const status = tryOrNull(() => readText(`/proc/${callerPid}/status`));
    peakMb = Number(/VmHWM:\s*(\d+)/.exec(status ?? '')?.[1] ?? 0) / 1024 || peakMb;
  }, 5);
  const durationMs = await measureDuration(task).finally(() => clearInterval(pollTimer));
  return { durationMs, peakMb };
}

export function computeMedian(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const getRoundCount = (defaultCount) => Number(process.env.RALPH_BENCH_ROUNDS ?? defaultCount);

/** Runs the measurements round-robin, so that a load spike affects all equally. Resolves to their medians. */
export async function measureInterleaved<Name extends string>(
  rounds,
  measurements: Record<Name, () => Promise<number>>,
) {
  const samples = Object.fromEntries(Object.keys(measurements).map((name) => [name, []]));
  for (let round = 0; round < getRoundCount(rounds); round++) {
    for (const name of Object.keys(measurements)) samples[name].push(await measurements[name]());
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, computeMedian(values)])) as Record<
    Name,
    number
  >;
}

let currentHeader = '';

/** Starts a section, whose first row then starts a table. */
export function printHeading(title) {
  currentHeader = '';
  console.log(`\n### ${title}`);
}

/** Prints a row of a Markdown table, after its header if that differs from the previous row's. */
export function printRow(columns, cells) {
  const formatRow = (values) => `| ${columns.map((_, index) => values[index] ?? '').join(' | ')} |`;
  const header = `\n${formatRow(columns)}\n${'|---'.repeat(columns.length)}|`;
  if (header !== currentHeader) console.log((currentHeader = header));
  console.log(formatRow(cells));
}

export const formatResult = (isMet) => (isMet ? 'met' : 'MISSED');
const COMPARISON_COLUMNS = ['Work', 'Median', 'Against', 'Ratio', 'Target', 'Result'];
const formatValue = (value, unit) => `${Math.round(value).toLocaleString('en-US')} ${unit}`.trim();

/** Without a `limit` the row is only reported. */
export function printComparison(label, value, [baselineLabel, baseline], limit = null, unit = 'ms') {
  const ratio = value / baseline;
  const target = limit === null ? [] : [limit.toFixed(2), formatResult(ratio <= limit)];
  const figures = [formatValue(value, unit), `${baselineLabel}: ${formatValue(baseline, unit)}`, ratio.toFixed(2)];
  printRow(COMPARISON_COLUMNS, [label, ...figures, ...target]);
}

/** Prints a row that has no baseline. */
export function printMeasurement(work, value, unit = 'ms') {
  printRow(COMPARISON_COLUMNS, [work, formatValue(value, unit)]);
}

/** Measures one run of `count` jobs in a new repository. */
export async function measureJobs(files, agentScript, count, run) {
  const repository = createBenchRepository(files, agentScript);
  const elapsed = await measureDuration(() => run(repository));
  assert.equal(repository.listAgentCalls().length, count);
  await repository.idle();
  return elapsed;
}
