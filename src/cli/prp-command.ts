import { watchIssues } from '../client/issues';
import { RalphError } from '../util/errors';
import { LogPrinter } from './follow';
import { runUntilInterrupted } from './interrupt';
import { EXIT, type Output } from './output';
import { Session } from './session';

/** Ctrl-C stops watching. Lifecycles that were already started continue. */
async function runIssueWatcher(session: Session, output: Output): Promise<number> {
  const { client } = session;
  const startedIds: string[] = [];
  const printer = new LogPrinter(client, output, { since: new Date().toISOString(), details: false });
  const stopPrinting = client.watch((runs) => printer.print(runs.filter((run) => run.kind === 'prp')));
  output.printProgress('Watching for labelled issues. Ctrl-C ends the watch; started runs continue.');
  const watch = (signal: AbortSignal): Promise<void> =>
    watchIssues(client, {
      signal,
      onStarted: (id) => startedIds.push(id),
      onMessage: (text) => output.printProgress(text),
    });
  await runUntilInterrupted(watch, ['SIGINT', 'SIGTERM']).finally(stopPrinting);
  session.showRuns(startedIds);
  return EXIT.done;
}

export async function runPrpCommand(
  output: Output,
  subject: string,
  flags: { watch?: boolean; detach?: boolean },
): Promise<number> {
  const text = subject.trim();
  if (Boolean(text) === Boolean(flags.watch))
    throw new RalphError('usage', 'Give an issue number or a free-text request, or else --watch.');
  const session = await Session.open(output);
  if (flags.watch) return runIssueWatcher(session, output);
  const issueNumber = /^#?(\d{1,9})$/.exec(text)?.[1];
  return session.sendAndFollow(
    { type: 'prp', project: session.client.project, subject: issueNumber ? Number(issueNumber) : text, once: false },
    flags.detach,
  );
}
