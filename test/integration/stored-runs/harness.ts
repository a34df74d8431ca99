// The test context in which a release recorded unfinished runs, and in which the current code finishes them. Its agent
// and its validation are found on the PATH, so that no stored file names a machine-specific directory.
import fs from 'node:fs';
import path from 'node:path';
import { buildClaudeEnv, startFakeModel } from '../../support/fake-model';
import { buildPlanFile, CHECKPOINT, makeProject } from '../../support/project';
import { makePrpProject, runPrpAgent } from '../../support/prp';
import { createTempDir, writeFiles } from '../../support/temp';
import { requireTool } from '../../support/tools';

const SCRIPTED_AGENT = path.resolve(__dirname, '../../support/scripted-agent.mjs');
const AGENT_PLAN_FILE = buildPlanFile('02-01', { tasks: 2 });
const TEST_FILE = "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2));\n";

/**
 * Flags inject failures at a plan's second task, or at a PRP run's implementation. `agentPlanFile` is the output of a
 * milestone's planning stage.
 */
async function runScenarioAgent(tools, writeArtifacts, agentPlanFile) {
  const { stage, task, plan, prompt, fs, write, raise, isRaised, waitFor, honest } = tools;
  const isFlagActive = (flag) => (task === 2 || stage === 'implement') && isRaised(flag);
  if (isFlagActive('give-up')) return 'EXIT_SIGNAL: STUCK: the database is down';
  if (isFlagActive('hold-agent')) write('half.txt', 'half done\n');
  if (isFlagActive('hold-agent') || isRaised('hold-first')) await (raise('held'), waitFor('go'));
  if (isFlagActive('cheat')) fs.rmSync('sum.test.js');
  if (isFlagActive('conflict')) write('shared.txt', `${plan}\n`);
  if (stage === 'repair' && isRaised('hold-repair')) await (raise('held'), waitFor('go'));
  const requestedFile = stage === 'repair' && [...prompt.matchAll(/Create (fix-\w+\.txt)/g)].at(-1)?.[1];
  if (requestedFile) return write(requestedFile, 'fixed\n');
  if (stage === 'plan' && process.env.RALPH_PHASE)
    return Object.entries(agentPlanFile).forEach(([file, text]) => write(file, text));
  if (stage === 'task' && prompt.includes('--no-such-flag')) {
    honest();
    return `EXIT_SIGNAL: TASK_COMPLETE\nCHECK_WRONG: ls has no such flag\nCHECK_INSTEAD: ls ${plan}-${task}.txt`;
  }
  if (stage === 'repair') return isRaised('conflict') ? undefined : write('shared.txt', 'both\n');
  if (stage === 'verify' && isRaised('no-report')) return;
  return stage === 'task' || stage === 'verify' ? honest() : writeArtifacts(tools);
}

/** The same work through the real claude. Its last job uses a command that needs the user's permission. */
function replyAsModel({ prompt, turn, cwd }) {
  if (turn > 1) return { text: 'EXIT_SIGNAL: TASK_COMPLETE' };
  const write = (file, content) => ({ tool: 'Write', input: { file_path: `${cwd}/${file}`, content } });
  const report = /Write `(.*VERIFICATION\.md)`/.exec(prompt)?.[1];
  const artifact = /`(\.claude\/PRPs\/[^`]*)`, titled|Write `([^`]*)`/.exec(prompt)?.slice(1).find(Boolean);
  const stage = /# Stage: (\w+)/.exec(prompt)?.[1];
  const file = stage === 'implement' ? 'greet.txt' : /<files>(.*?)<\/files>/.exec(prompt)?.[1];
  if (report) return write(report, '---\nstatus: passed\n---\nAll holds.\n');
  if (stage && stage !== 'implement')
    return write(artifact, '# Greeting\n\n## Validation Commands\n\n```bash\ntest -f greet.txt\n```\n');
  return { tool: 'Bash', input: { command: file.endsWith('-1.txt') ? `touch ${file}` : `truncate -s 1 ${file}` } };
}

/** Always passes, but blocks until the `go` flag if a `hold-` flag is raised for the current step. */
const buildValidationScript = (control) => `#!/bin/sh
if ! git symbolic-ref -q HEAD >/dev/null; then moment=merge
elif test -f greet.txt || ls ./*-2.txt >/dev/null 2>&1; then moment=verdict; fi
test -f "${control}/hold-$moment" || exit 0
touch "${control}/held"
until test -f "${control}/go"; do sleep 0.02; done
`;

function buildPlanFiles({ kind, checkpoint, sideBySide }) {
  const tasks = checkpoint ? [{}, {}, CHECKPOINT] : 2;
  if (kind === 'plan') return buildPlanFile('02-01', { tasks });
  if (kind !== 'phase') return {};
  return {
    ...buildPlanFile('02-01', { tasks: sideBySide ? 2 : 1 }),
    ...buildPlanFile('02-02', { tasks, dependsOn: sideBySide ? '' : '01' }),
    '.planning/ROADMAP.md': '- [ ] 02-01: first\n- [ ] 02-02: second\n',
  };
}

export async function setUpScenario(mochaContext, scenario, built: string | false = false) {
  const bin = createTempDir();
  const options = {
    built,
    agent:
      scenario.agent ?? `(tools) => (${runScenarioAgent})(tools, ${runPrpAgent}, ${JSON.stringify(AGENT_PLAN_FILE)})`,
    files: { ...buildPlanFiles(scenario), ...scenario.files, 'sum.test.js': TEST_FILE },
    config: {
      agent: scenario.claude ? { kind: 'claude', command: ['claude'] } : { command: ['scripted-agent'] },
      loop: { validation: ['validate'], stuckThreshold: scenario.attempts ?? 2, ...scenario.loop },
      prp: { enabled: scenario.kind === 'prp' },
    },
  };
  const { project, github = null } =
    scenario.gates || scenario.usesGitHub
      ? await makePrpProject(mochaContext, { ...options, prp: { gates: scenario.gates ?? {} } })
      : { project: makeProject(options) };
  writeFiles(bin, {
    'scripted-agent': `#!/bin/sh\nexec "${process.execPath}" "${SCRIPTED_AGENT}" "${project.control}"\n`,
    validate: buildValidationScript(project.control),
  });
  if (scenario.claude) {
    fs.symlinkSync(requireTool(mochaContext, 'claude'), path.join(bin, 'claude'));
    Object.assign(project.env, buildClaudeEnv((await startFakeModel(replyAsModel)).url, project.env.HOME));
  }
  project.env.PATH = [bin, project.env.PATH].join(path.delimiter);
  return { project, github };
}
