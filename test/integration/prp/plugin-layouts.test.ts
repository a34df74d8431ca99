import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { buildClaudeEnv, startFakeModel } from '../../support/fake-model';
import { listTaskStates } from '../../support/project';
import { makePrpProject } from '../../support/prp';
import { createTempDir } from '../../support/temp';
import { requireTool } from '../../support/tools';

const NO_WRITEBACK = { investigation: false, plan: false, implementation: false, pr: false };
const STORE = 'Artifacts go under ${PRP_HOME:-$HOME/.prp}.';

/** Each command's text shows that it was expanded, and with which arguments. */
function buildPluginFiles(getFilePath, names, text = '') {
  const prompts = names.map((name) => [
    `plugins/prp-core/${getFilePath(name)}`,
    `---\ndescription: A stage\n---\nEXPANDED ${name} WITH $ARGUMENTS\n${text}\n`,
  ]);
  return { 'plugins/prp-core/.claude-plugin/plugin.json': '{ "name": "prp-core" }', ...Object.fromEntries(prompts) };
}
const getCommandPath = (name) => `commands/${name}.md`;
const getSkillPath = (name) => `skills/${name}/SKILL.md`;

const IN_PROJECT = {
  investigate: { 'issues/issue-7.md': '# Investigation: Greeting\n' },
  plan: { 'plans/greet.plan.md': '# Feature: Greeting\n\n## Validation Commands\n\n```bash\ntest -f greet.txt\n```\n' },
  implement: { 'reports/greet-report.md': '# Implementation Report\n\n## Summary\n\nGreeted.\n' },
  review: { 'reviews/pr-8-review.md': '---\nrecommendation: request-changes\n---\n# Review\n' },
};
const IN_STORE = {
  investigate: {},
  plan: {
    'plans/greet.plan.md':
      '# Greeting\n\n## Validation\n\n| Gate | Command or procedure |\n|-|-|\n| Focused | `test -f greet.txt` |\n',
  },
  implement: {
    'reports/greet-report.md': '# Implementation Report\n\n**Status:** `COMPLETE`\n\n## Outcome\n\nGreeted.\n',
  },
  review: { 'reviews/pr-8-review.md': '<!--\nverdict: NEEDS FIXES\n-->\n\n## Needs fixes\n' },
};

const LAYOUTS = {
  commands: {
    files: buildPluginFiles(getCommandPath, [
      'prp-issue-investigate',
      'prp-plan',
      'prp-ralph',
      'prp-implement',
      'prp-review',
    ]),
    expands: ['prp-issue-investigate WITH 7', 'prp-plan', 'prp-ralph', 'prp-review WITH 8'],
    artifacts: IN_PROJECT,
  },
  skills: {
    files: {
      ...buildPluginFiles(getSkillPath, ['prp-issue', 'prp-debug', 'prp-plan', 'prp-implement', 'prp-review']),
      'plugins/prp-core/skills/prp-issue/workflows/investigate.md': 'Look into it.',
    },
    expands: ['prp-issue WITH investigate 7', 'prp-plan', 'prp-implement', 'prp-review WITH 8'],
    artifacts: IN_PROJECT,
  },
  'skills with a store': {
    files: buildPluginFiles(getSkillPath, ['prp-issue', 'prp-debug', 'prp-plan', 'prp-implement', 'prp-review'], STORE),
    expands: ['prp-debug WITH --no-publish 7', 'prp-plan', 'prp-implement', 'prp-review WITH 8'],
    artifacts: IN_STORE,
  },
};

describe("the PRP plugin's layouts, under the real claude", () => {
  for (const [name, { files, expands, artifacts }] of Object.entries(LAYOUTS)) {
    it(`runs an issue through both gates with ${name}`, async function () {
      const claude = requireTool(this, 'claude');
      const model = await startFakeModel(({ prompt, turn, cwd, toolResults }) => {
        const stage = /# Stage: (\w+)/.exec(prompt)[1];
        const buildWriteStep = (file, content) => ({ tool: 'Write', input: { file_path: file, content } });
        const directory = artifacts === IN_STORE ? `${toolResults[0]?.trim()}/shop-0123abcd` : `${cwd}/.claude/PRPs`;
        const steps = [
          { tool: 'Bash', input: { command: 'node -p process.env.PRP_HOME' } },
          ...Object.entries(artifacts[stage]).map(([file, content]) => buildWriteStep(`${directory}/${file}`, content)),
          ...(stage === 'implement' ? [buildWriteStep(`${cwd}/greet.txt`, 'hello\n')] : []),
        ];
        return steps[turn - 1] ?? { text: 'Nobody is greeted.\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---' };
      });
      const { project, github, remote } = await makePrpProject(this, {
        prp: { pluginPath: createTempDir(files), gates: { plan: true, pr: true }, writeback: NO_WRITEBACK },
        config: { agent: { kind: 'claude', command: [claude] } },
        env: buildClaudeEnv(model.url, createTempDir()),
      });

      const { id, gate } = (await project.expect(3, 'prp', '7')).run;
      assert.deepEqual([gate.kind, gate.path], ['plan', '.claude/PRPs/plans/greet.plan.md']);
      assert.equal((await project.expect(3, 'approve', id)).run.gate.kind, 'pr');
      const { run } = await project.expect(0, 'approve', id);

      const firstPrompts = model.requests.filter(({ turn }) => turn === 1).map(({ prompt }) => prompt);
      assert.equal(firstPrompts.length, 4);
      expands.forEach((expansion, index) => assert.match(firstPrompts[index], new RegExp(`EXPANDED ${expansion}`)));
      assert.equal(/runner owns all publication/.test(firstPrompts[2]), artifacts === IN_STORE);
      assert.deepEqual([listTaskStates(run), github.pulls.map(({ draft }) => draft)], [['verified'], [false]]);
      assert.match(github.pulls[0].body, /Greeted[^]*test -f greet.txt/);
      assert.match(run.notices.join(), /says "request-changes"/);
      assert.deepEqual(project.git('-C', remote, 'diff', '--name-only', 'main', 'prp/issue-7').split('\n'), [
        '.claude/PRPs/issues/issue-7.md',
        '.claude/PRPs/plans/greet.plan.md',
        '.claude/PRPs/reports/greet-report.md',
        '.claude/PRPs/reviews/pr-8-review.md',
        'greet.txt',
      ]);
      assert.equal(fs.existsSync(path.join(project.env.HOME, '.prp')), false);
    });
  }
});
