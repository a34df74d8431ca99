import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { buildClaudeEnv, startFakeModel } from '../../support/fake-model';
import { buildPlanFile, makeProject } from '../../support/project';
import { requireTool } from '../../support/tools';

describe("planning with GSD's own command, in the real claude", () => {
  it('expands the command, and lets it run its tools and read its references', async function () {
    const [claude, gsd] = [requireTool(this, 'claude'), requireTool(this, 'gsd')];
    const [[file, text]] = Object.entries(buildPlanFile('01-01'));
    const model = await startFakeModel(({ turn, cwd }) => {
      const script = `gsd_run() { node "${installDirectory}/bin/gsd-tools.cjs" "$@"; }\nINIT=$(gsd_run query init.plan-phase 1)\necho "$INIT"`;
      const steps = [
        { tool: 'Bash', input: { command: script } },
        { tool: 'Read', input: { file_path: `${installDirectory}/templates/UAT.md` } },
        { tool: 'Write', input: { file_path: path.join(cwd, file), content: text } },
      ];
      return steps[turn - 1] ?? { text: 'EXIT_SIGNAL: PLAN_COMPLETE' };
    });
    const project = makeProject({
      files: { '.planning/ROADMAP.md': '# Roadmap\n\n### Phase 1: Api\n**Goal**: Serve the cart\n' },
      config: { agent: { kind: 'claude', command: [claude], sandbox: true } },
    });
    Object.assign(project.env, buildClaudeEnv(model.url, project.env.HOME));
    execFileSync(process.execPath, [path.join(gsd, '../../../bin/install.js'), '--claude', '--global'], {
      env: project.env,
      cwd: project.root,
      stdio: 'pipe',
    });
    const installDirectory = path.join(
      project.env.CLAUDE_CONFIG_DIR ?? path.join(project.env.HOME, '.claude'),
      'gsd-core',
    );

    assert.equal((await project.expect(3, 'run', 'milestone')).run.gate.kind, 'plan');
    const { prompt, toolResults } = model.requests.findLast(({ turn }) => turn === 4);
    assert.match(prompt, /Create executable phase prompts/);
    assert.match(prompt, /1 --research --skip-ui --text/);
    assert.match(prompt, /Skip every `gsd_stall_watch`/);
    assert.match(toolResults[0], /"phase_name": "Api"/);
    assert.match(toolResults[1], /UAT Template/);
  });
});
