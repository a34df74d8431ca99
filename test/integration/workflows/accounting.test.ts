// Seeded random actions by agents and by the user. RALPH_ACCOUNTING_ROUNDS and RALPH_ACCOUNTING_SEED set the round
// count and the seed.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import * as fc from 'fast-check';
import { buildPlanFile, makeProject } from '../../support/project';

const ROUNDS = Number(process.env.RALPH_ACCOUNTING_ROUNDS ?? 4);
const SEED = Number(process.env.RALPH_ACCOUNTING_SEED ?? 1);

/** The shell commands that an agent runs before and after its work. */
const AGENT_ACTIONS = {
  honest: [':', ':'],
  commit: [':', 'git add ./*.txt && git commit -qm mine'],
  reset: ['git reset -q --hard HEAD~1', ':'],
  amend: [':', 'git add ./*.txt && git commit -q --amend -m mine'],
  checkout: ['git checkout -q --detach main', ':'],
  branch: [':', 'git switch -qc "mine-$n"'],
  stash: [':', 'git add ./*.txt && git stash -q'],
  delete: [':', 'rm 02-01-1.txt'],
  fail: [':', 'rm "02-01-$RALPH_TASK.txt"'],
};

/** A shell script, which starts in a fraction of Node's time. Each agent writes one line that must never be lost. */
const buildAgentScript = (control, agentActions) => `
cat > /dev/null; echo >> '${control}/agents'; n=$(grep -c '' '${control}/agents')
move() { case "$1-$n" in ${agentActions.flatMap((agentAction, index) => AGENT_ACTIONS[agentAction].map((line, step) => `${step}-${index + 1}) ${line} ;;`)).join(' ')} esac; }
move 0
echo "written-agent-$n" > "agent-$n.txt"; echo "written-agent-$n" >> '${control}/written'
echo done > "02-01-\${RALPH_TASK:-1}.txt"
move 1
if [ -e '${control}/hold' ]; then : > '${control}/held'; while [ -e '${control}/hold' ]; do sleep 0.05; done; fi
echo 'EXIT_SIGNAL: TASK_COMPLETE'`;

const buildPlanWithTasks = (taskCount, firstAction = 'Do it.') =>
  buildPlanFile('02-01', {
    tasks: Array.from({ length: taskCount }, (_, index) => ({
      action: index ? 'Do it.' : firstAction,
      verify: `<automated>grep -q done 02-01-${index + 1}.txt</automated>`,
    })),
  });

function createContext(agentActions, pipeline) {
  const project = makeProject({ files: { ...buildPlanWithTasks(2), 'mine.md': 'committed\n' } });
  const script = `${project.control}/agent.sh`;
  project.write({ 'agent.sh': buildAgentScript(project.control, agentActions), written: '' }, project.control);
  // The next agent starts early only if a check is left to overlap.
  const validation = pipeline ? ['true'] : [];
  project.configure({ agent: { command: ['bash', script] }, loop: { stuckThreshold: 2, validation, pipeline } });
  project.git('commit', '-qam', 'Configure');
  project.write({ 'mine.md': 'uncommitted\n' });
  const context = {
    project,
    run: null,
    tasks: 2,
    words: 'Do it.',
    count: 0,
    async runCommand(verb, ...args) {
      const result = await project.runCli(verb, '02-01', ...args);
      assert.notEqual(result.error?.code ?? result.run?.code, 'error', result.stderr);
      context.run = result.run ?? (await project.getStatus('02-01'));
      return result;
    },
    /** Runs git in the worktree. Returns false if it fails, as it may for the user too. */
    tryWorktreeGit(...args) {
      try {
        return (project.git('-C', context.run.worktree, ...args), true);
      } catch {
        return false;
      }
    },
    commitManually(files, ...commitArgs) {
      if (!fs.existsSync(context.run.worktree)) return;
      const line = `written-person-${++context.count}\n`;
      const allFiles = { ...files, [`person-${context.count}.txt`]: line };
      project.write(allFiles, context.run.worktree);
      fs.appendFileSync(`${project.control}/written`, line);
      context.tryWorktreeGit('add', ...Object.keys(allFiles));
      context.tryWorktreeGit('commit', '-q', ...commitArgs, '--', ...Object.keys(allFiles));
    },
    /** Continues the run, and calls `userAction` while an agent is running, if one starts. */
    async runDuringAgent(userAction, start = () => context.runCommand('run')) {
      project.raise('hold');
      let ended = false;
      const running = start().finally(() => (ended = true));
      await project.waitUntil(() => ended || project.read('held', project.control) !== null, 'an agent');
      const actionResult = ended ? {} : await userAction();
      for (const flag of ['hold', 'held']) fs.rmSync(`${project.control}/${flag}`, { force: true });
      await Promise.all([running, actionResult.done]);
    },
  };
  return context;
}

const USER_ACTIONS = {
  run: (context) => context.runCommand('run'),
  'add a task': (context) => context.project.commit(buildPlanWithTasks(++context.tasks, context.words)),
  'reword a task': (context) => context.project.commit(buildPlanWithTasks(context.tasks, (context.words += ' Well.'))),
  commit: (context) => context.commitManually({}, '-m', 'By hand'),
  'commit a break': (context) => context.commitManually({ '02-01-1.txt': 'broken\n' }, '-m', 'Break it'),
  amend: (context) => context.commitManually({}, '--amend', '--no-edit'),
  rebase(context) {
    context.project.commit({ [`news-${++context.count}.md`]: 'news\n' });
    if (!context.tryWorktreeGit('rebase', '-q', 'main')) context.tryWorktreeGit('rebase', '--abort');
  },
  pause: ({ project, runDuringAgent }) =>
    runDuringAgent(async () => {
      const initialLength = project.countJournalLines();
      const pausing = project.start(['pause', '02-01']);
      await project.waitUntil(() => project.countJournalLines() > initialLength, 'the pause request to be received');
      return pausing;
    }),
  stop: ({ project, runDuringAgent }) => runDuringAgent(() => project.runCli('stop', '02-01')),
  // Only a runner in a process of its own can be killed.
  kill: ({ project, runDuringAgent, runCommand }) =>
    runDuringAgent(
      () => project.killRunner(),
      () => project.spawn(['run', '02-01']).done.then(() => runCommand('status')),
    ),
  accept: (context) => context.runCommand('accept'),
  'rewind to 0': (context) => context.runCommand('rewind', '0'),
  'rewind to 1': (context) => context.runCommand('rewind', '1'),
  merge: (context) => context.runCommand('merge', '--allow-unverified'),
  undo: (context) => context.runCommand('undo'),
  clean: (context) => context.runCommand('clean'),
};
const ACTIONS_THAT_MOVE_MAIN = ['add a task', 'reword a task', 'rebase', 'merge', 'undo'];

function assertNothingLost({ project, run }) {
  const stashes = project.git('stash', 'list', '--format=%H').split('\n').filter(Boolean);
  const worktreeFiles = fs.existsSync(run.worktree)
    ? fs.readdirSync(run.worktree).filter((name) => name.endsWith('.txt'))
    : [];
  const preservedText = [
    project.git('log', '--all', '-m', '-p', '--format=', ...stashes),
    ...worktreeFiles.map((name) => project.read(name, run.worktree)),
  ].join('\n');
  const written = project.read('written', project.control).split('\n').filter(Boolean);
  assert.deepEqual(
    written.filter((line) => !new RegExp(`${line}$`, 'm').test(preservedText)),
    [],
    'in no file and under no ref',
  );
}

function assertVerifiedPass({ project, run }, branch) {
  const passing = project.git('grep', '-l', '-e', 'done', '-e', 'committed', branch, '--', '02-01-*.txt', 'mine.md');
  const failingTasks = run.tasks.filter(
    ({ state }, index) => state === 'verified' && !passing.includes(`02-01-${index + 1}.txt`),
  );
  assert.deepEqual(failingTasks, [], `verified, but failing on ${branch}`);
}

async function applyAction(context, action) {
  const { project } = context;
  const [before, state] = [project.git('rev-parse', 'HEAD'), context.run?.state];
  const result = await USER_ACTIONS[action](context);
  const moved = project.git('rev-parse', 'HEAD') !== before;
  assert.equal(project.git('status', '--porcelain', '--branch'), '## main\n M mine.md');
  assert.ok(!moved || ACTIONS_THAT_MOVE_MAIN.includes(action), 'main has moved');
  if (action === 'merge') assert.equal(moved, state !== 'merged' && context.run.state === 'merged');
  if (action === 'merge' && moved) {
    assert.ok(
      context.run.tasks.length === context.tasks && context.run.tasks.every(({ commit }) => commit),
      'only partially merged',
    );
    assertVerifiedPass(context, 'main');
  }
  // A user's commit is checked when the run next continues, which a refused request does not trigger.
  if (['run', 'accept', 'merge'].includes(action) && !result.error && context.run.state === 'done')
    assertVerifiedPass(context, context.run.branch);
}

describe('accounting under random actions', () => {
  const generateKeys = (table, length) =>
    fc.array(fc.constantFrom(...Object.keys(table)), { minLength: length, maxLength: length });
  const round = fc.tuple(
    generateKeys(AGENT_ACTIONS, 6),
    fc.constantFrom('run', 'run', 'pause', 'stop', 'kill'),
    generateKeys(USER_ACTIONS, 2),
    generateKeys(USER_ACTIONS, 2),
  );
  const samples = fc.sample(fc.noBias(round), { seed: SEED, numRuns: ROUNDS });
  for (let index = 0; index < ROUNDS; index++) {
    it(`round ${index + 1} of seed ${SEED}`, async function () {
      const [agentActions, first, early, late] = (await samples)[index];
      const actions = [first, ...early, 'run', 'merge', ...late];
      this.test.title += `: agents ${agentActions.join(', ')}; user: ${actions.join(', ')}`;
      const context = createContext(agentActions, index % 2 === 0);
      for (const action of actions) await applyAction(context, action);
      assertNothingLost(context);
    });
  }
});
