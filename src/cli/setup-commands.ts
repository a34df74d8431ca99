import { isInReview } from '../runs/model/queries';
import { loadReviewReport } from '../runs/report/review-report';
import { initActions } from '../setup/actions';
import { checkSetup } from '../setup/doctor';
import { createSample } from '../setup/sample';
import { followRun, getExitCode } from './follow';
import { runUntilInterrupted } from './interrupt';
import { EXIT, type Output } from './output';
import { getProjectRoot } from './plan-commands';
import { formatReviewReport } from './review-report-format';
import { Session } from './session';

const STATUS_SYMBOLS = { ok: '✓', warning: '!', error: '✗' };

export async function runDoctorCommand(output: Output): Promise<number> {
  // Ctrl-C must end the set-up's processes and remove its worktree.
  const checks = await runUntilInterrupted((signal) => checkSetup(getProjectRoot(), signal));
  const lines = checks.map(
    ({ name, status, detail, cure }) => `${STATUS_SYMBOLS[status]} ${name}: ${detail}${cure ? `\n    ${cure}` : ''}`,
  );
  output.printResult({ runs: [], checks }, () => lines.join('\n'));
  const errors = checks.filter(({ status }) => status === 'error');
  return errors.some(({ name }) => name === 'Config') ? EXIT.usage : errors.length ? EXIT.failed : EXIT.done;
}

export async function runActionsInitCommand(output: Output): Promise<number> {
  const { file, messages } = await initActions(getProjectRoot());
  const nextStepHint =
    'Then `ralph-worktrees doctor` checks it, and `ralph-worktrees run <target> --on actions` starts a run there.';
  output.printResult({ runs: [], file, messages }, () => [...messages, nextStepHint].join('\n'));
  return EXIT.done;
}

async function runSample(output: Output, directory: string): Promise<number> {
  const session = await Session.open(output, directory);
  const { client } = session;
  const since = new Date().toISOString();
  const target = session.parseTarget('milestone');
  const [id = ''] = (
    await session.send({
      type: 'start',
      project: client.project,
      target,
      merge: false,
      allowUnverified: false,
      planning: 'auto',
    })
  ).runs;
  await followRun(client, output, id, { since, stopOnInterrupt: true });
  const run = client.findRun(id);
  if (!run || !isInReview(run)) {
    session.showRuns([id]);
    return run ? getExitCode(run) : EXIT.failed;
  }
  output.printProgress(
    `\nAfter the run, \`ralph-worktrees review\` shows:\n\n${formatReviewReport(run, await loadReviewReport(run, client.findRun), client.stateDirectory)}`,
  );
  output.printProgress('\nYou would answer those first. The sample merges with them open (--allow-unreviewed).\n');
  const mergeSession = await Session.open(output, directory);
  return mergeSession.sendAndFollow({ type: 'merge', run: id, allowUnverified: false, allowUnreviewed: true });
}

export async function runSampleCommand(output: Output): Promise<number> {
  const directory = await createSample({ gate: false });
  output.printProgress(`The sample project is in ${directory}.
Its agent is a scripted one, so no account is needed; the loop, the checks and git are real.
Its roadmap has two phases. In the first, two plans run in parallel and one attempt fails its check. The second has no plans
yet, so an agent writes them.
`);
  const exitCode = await runSample(output, directory);
  output.printProgress(`
See the result:  git -C "${directory}" log --graph --oneline

To use it in VS Code, in a clone of this project:
  npm run package
  code --install-extension ralph-worktrees-*.vsix
To use a real agent, install Claude Code (npm install -g @anthropic-ai/claude-code) and log in. Then open any git
project and choose "Ralph: New Task", or run \`ralph-worktrees run --task "a sentence"\` there.`);
  return exitCode;
}
