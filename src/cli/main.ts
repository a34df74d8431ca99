import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { STRATEGIES, type Strategy } from '../config/strategies';
import { readJson } from '../util/files';
import { getPackagePath } from '../util/package-root';
import { EXIT, type Host, Output } from './output';

// Loaded lazily, so that `--help` and `plans` do not load the other commands.
const loadPlanCommands = (): Promise<typeof import('./plan-commands')> => import('./plan-commands');
const loadRunCommands = (): Promise<typeof import('./run-commands')> => import('./run-commands');
const loadAnswerCommands = (): Promise<typeof import('./answer-commands')> => import('./answer-commands');
const loadSetupCommands = (): Promise<typeof import('./setup-commands')> => import('./setup-commands');

function parseWholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

function parseNonEmptyText(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError('It must not be empty.');
  return text;
}

type Flags = {
  strategy?: Strategy;
  merge?: boolean;
  detach?: boolean;
  allowUnverified?: boolean;
  allowUnreviewed?: boolean;
};
const ITEM_OPTION = ['--item <id>', 'answer this review item, and not the gate'] as const;
const ALLOW_UNVERIFIED_OPTION = ['--allow-unverified', 'merge even tasks that no check could verify'] as const;
const DETACH_OPTION = ['--detach', 'exit once it has started'] as const;

/** Runs one command line, and resolves to its exit code. */
export async function main(args: string[], host: Host): Promise<number> {
  const output = new Output(args.includes('--json'), host);
  let exitCode: number = EXIT.done;
  const program = new Command('ralph-worktrees')
    .description('Turns a sentence, a plan or a GitHub issue into checked, merged code.')
    .version((readJson(getPackagePath('package.json')) as { version: string }).version)
    .option('--json', 'print one JSON document on stdout, and progress on stderr')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText(
      'after',
      "\n<target> is a plan's path, a plan id (02-01), a phase number (2), a range of phases (2..5) or `milestone`.\n<run> is a run's id or branch, or a target for its latest run.",
    )
    .configureOutput({ writeOut: (text) => host.stdout.write(text), writeErr: (text) => host.stderr.write(text) })
    .exitOverride();

  /** Declares a command whose action resolves to the exit code. */
  function addCommand<Args extends unknown[]>(
    name: string,
    description: string,
    action: (...args: Args) => Promise<number>,
    parent = program,
  ): Command {
    return parent
      .command(name)
      .description(description)
      .action(async (...actionArgs) => void (exitCode = await action(...(actionArgs as Args))));
  }

  addCommand('plans', 'list all plans, archived ones too', async () => (await loadPlanCommands()).listPlans(output));
  addCommand(
    'generate <target>',
    'make the worktree for a plan, or for each plan of a phase',
    async (target: string, flags: { outputDir?: string }) =>
      flags.outputDir === undefined
        ? (await loadRunCommands()).generateWorktrees(output, target)
        : (await loadPlanCommands()).generateFiles(output, target, flags.outputDir),
  ).option('--output-dir <directory>', 'write only the files, under <directory>/<plan id>/');
  addCommand(
    'run [target...]',
    'start or resume a task, a plan, several plans in order, a phase or a milestone, and follow it',
    async (targets: string[], flags: Flags) => (await loadRunCommands()).startRun(output, targets, flags),
  )
    .option('--task <text>', 'run a description, with no plan file', parseNonEmptyText)
    .option('--plan-first', 'have an agent split the --task into tasks, which wait for approval')
    .addOption(
      new Option('--review <when>', 'whether a non-blocking question opens a gate, or becomes a review item').choices([
        'now',
        'later',
      ]),
    )
    .addOption(
      new Option('--planning <how>', "what happens to a milestone's phase that has no plans").choices([
        'gate',
        'auto',
        'never',
      ]),
    )
    .addOption(new Option('--on <where>', 'where its agents work, from now on').choices(['local', 'actions']))
    .option('--publish', 'allow --on actions to push plans and logs to a public repository, or ignored plans to any')
    .option('--unfinished', 'confirm that an old plan with no checked task still has to be run')
    .option('--merge', 'merge it when it is done')
    .addOption(new Option('--pr', 'open a pull request when it is done').conflicts('merge'))
    .option(...ALLOW_UNVERIFIED_OPTION)
    .option(...DETACH_OPTION);
  addCommand('status [run]', 'show one run, or all', async (run?: string) =>
    (await loadRunCommands()).showStatus(output, run),
  );
  addCommand('review [run]', 'show what happened, and what needs you', async (run?: string) =>
    (await loadRunCommands()).showReviewReport(output, run),
  );
  addCommand('logs <run>', "print a run's log", async (run: string, flags: { follow?: boolean }) =>
    (await loadRunCommands()).showLogs(output, run, flags),
  ).option('-f, --follow', 'keep printing until the run halts');
  addCommand('pause <run>', 'halt once the iteration has finished', async (run: string) =>
    (await loadRunCommands()).sendControlRequest(output, run, { type: 'pause' }),
  );
  addCommand('stop <run>', 'halt now', async (run: string) =>
    (await loadRunCommands()).sendControlRequest(output, run, { type: 'stop' }),
  );
  addCommand('resume <run>', 'continue, and follow', async (run: string, flags: Flags) =>
    (await loadRunCommands()).sendRequestAndFollow(output, run, { type: 'resume' }, flags),
  ).option(...DETACH_OPTION);
  addCommand(
    'accept <run>',
    "keep a stuck task's work, marked as not verified, and follow",
    async (run: string, flags: Flags) =>
      (await loadRunCommands()).sendRequestAndFollow(output, run, { type: 'accept' }, flags),
  ).option(...DETACH_OPTION);
  addCommand('skip <run>', 'leave a stuck plan out of its phase, and follow', async (run: string, flags: Flags) =>
    (await loadRunCommands()).sendRequestAndFollow(output, run, { type: 'skip' }, flags),
  ).option(...DETACH_OPTION);
  addCommand('retry [run]', 'end the wait for a usage limit, for every run', async () =>
    (await loadRunCommands()).retryLimitedRuns(output),
  );
  addCommand('approve <run>', 'approve what the gate shows, and follow', async (run: string, flags: Flags) =>
    (await loadAnswerCommands()).submitAnswer(output, run, 'approve', flags),
  )
    .option(...ITEM_OPTION)
    .addOption(
      new Option('--all', 'pass every open review item, except flagged work').conflicts(['item', 'skip', 'revision']),
    )
    .option('--skip', 'skip the item, instead of passing it')
    .option('--revision <revision>', 'approve only this revision')
    .option('--note <text>', 'an answer or a comment, for later agents')
    .option(...DETACH_OPTION);
  addCommand(
    'reject <run>',
    'request changes at a gate or on a finished run, and follow the repair',
    async (run: string, flags: Flags) => (await loadAnswerCommands()).submitAnswer(output, run, 'reject', flags),
  )
    .option(...ITEM_OPTION)
    .option('--note <text>', 'what should change', parseNonEmptyText)
    .option('--comments <file>', 'a JSON list of { "path", "line", "body" }', parseNonEmptyText)
    .option(...DETACH_OPTION);
  addCommand(
    'add-tests <run>',
    'have an agent add tests for the surviving mutants, and follow',
    async (run: string, flags: Flags & { mutant?: string[] }) =>
      (await loadRunCommands()).sendRequestAndFollow(output, run, { type: 'add-tests', mutants: flags.mutant }, flags),
  )
    .option('--mutant <ids...>', 'only these mutants')
    .option(...DETACH_OPTION);
  addCommand('note <run>', 'send a note to the next iteration', async (run: string, text: string) =>
    (await loadRunCommands()).sendControlRequest(output, run, { type: 'note', text }),
  ).argument('<text>', 'what the agent should know', parseNonEmptyText);
  addCommand(
    'merge <run>',
    'merge a finished run into the branch that it started from',
    async (run: string, flags: Flags) =>
      (await loadRunCommands()).sendRequestAndFollow(
        output,
        run,
        {
          type: 'merge',
          strategy: flags.strategy,
          allowUnverified: flags.allowUnverified ?? false,
          allowUnreviewed: flags.allowUnreviewed,
        },
        flags,
      ),
  )
    .option(...ALLOW_UNVERIFIED_OPTION)
    .addOption(new Option('--strategy <strategy>', 'overrides merge.strategy').choices(STRATEGIES))
    .option('--allow-unreviewed', 'merge even while review items are open');
  addCommand(
    'pr <run>',
    'push a finished run and open its pull request, or poll the existing one now',
    async (run: string, flags: Flags) =>
      (await loadRunCommands()).sendRequestAndFollow(output, run, { type: 'pr' }, flags),
  ).option(...DETACH_OPTION);
  addCommand('undo <run>', "revert a run's merge", async (run: string) =>
    (await loadRunCommands()).sendControlRequest(output, run, { type: 'undo' }),
  );
  addCommand(
    'rewind <run>',
    'return to the commit of an iteration, and reopen the later tasks',
    async (run: string, iteration: number) =>
      (await loadRunCommands()).sendControlRequest(output, run, { type: 'rewind', iteration }),
  ).argument('<iteration>', 'its number; 0 for the start', parseWholeNumber);
  addCommand(
    'discard <run>',
    'abandon an unmerged run: save its work, and remove its worktrees and branches',
    async (run: string) => (await loadRunCommands()).sendControlRequest(output, run, { type: 'discard' }),
  );
  addCommand('clean [run]', 'remove merged worktrees that contain no other changes', async (run?: string) =>
    (await loadRunCommands()).cleanWorktrees(output, run),
  );
  addCommand(
    'prp [subject...]',
    'take an issue number, or a free-text request, to a pull request',
    async (subject: string[], flags: Flags) =>
      (await import('./prp-command')).runPrpCommand(output, subject.join(' '), flags),
  )
    .option('--watch', 'start a lifecycle for each labelled issue, until Ctrl-C')
    .option(...DETACH_OPTION);
  addCommand(
    'audit <range>',
    'scan the commits of <base>..<head> for weakened tests and other weakened checks',
    async (range: string) => (await import('./audit-command')).runAuditCommand(output, range),
  );
  const actions = program.command('actions').description('run on GitHub Actions');
  addCommand(
    'init',
    'write the workflow',
    async () => (await loadSetupCommands()).runActionsInitCommand(output),
    actions,
  );
  addCommand(
    'home <run>',
    'transfer a run back to this machine',
    async (run: string) => (await loadRunCommands()).sendControlRequest(output, run, { type: 'home' }),
    actions,
  );
  addCommand('doctor', 'check git, the agent and its login, gh, the plugin and the config', async () =>
    (await loadSetupCommands()).runDoctorCommand(output),
  );
  addCommand('sample', 'run a small bundled project with a scripted agent', async () =>
    (await loadSetupCommands()).runSampleCommand(output),
  );

  try {
    await program.parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (!(error instanceof CommanderError)) return output.reportError(error);
    if (error.exitCode === 0) return EXIT.done;
    // Commander has already printed the error.
    const message = error.code === 'commander.help' ? 'Name a command.' : error.message.replace(/^error: /, '');
    output.printJson({ error: { code: 'usage', message } });
    return EXIT.usage;
  }
}
