// node test/check-generate.mjs <project>...   Generates the files of every plan of some real projects, and runs nothing.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

const FILES = ['.ralph/PROMPT.md', '.ralph/fix_plan.md', '.ralph/AGENT.md', '.ralphrc', '.ralph/status.json'];
const runCli = (cwd, ...args) =>
  JSON.parse(
    execFileSync(process.execPath, [path.resolve('dist/cli.js'), ...args, '--json'], { cwd, maxBuffer: 2 ** 28 }),
  );

const outputDirectory = fs.mkdtempSync(path.join(os.tmpdir(), 'ralph-generate-'));
let planCount = 0;
for (const project of process.argv.slice(2)) {
  for (const plan of runCli(project, 'plans').plans) {
    const [{ worktree }] = runCli(project, 'generate', plan.path, '--output-dir', outputDirectory).runs;
    const texts = FILES.map((file) => fs.readFileSync(path.join(worktree, file), 'utf8'));
    assert.doesNotMatch(texts.join(), /\{\{[A-Z_]+\}\}/, plan.path);
    assert.equal(
      texts[1].match(/^- \[[ x]\]/gm)?.length ?? 0,
      plan.tasks.filter(({ human }) => !human).length,
      plan.path,
    );
    fs.rmSync(worktree, { recursive: true });
    planCount++;
  }
}
fs.rmSync(outputDirectory, { recursive: true });
assert.ok(planCount > 0, 'No plan was found.');
console.log(`generate: all five files for ${planCount} plans`);
