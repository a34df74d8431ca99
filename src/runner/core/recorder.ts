// The only writer: appends to a run's journal, and keeps the files that derive from it up to date.
import fs from 'node:fs';
import type { TimedActivity } from '../../runs/journal/activity';
import type { Journal } from '../../runs/journal/journal';
import { layout } from '../../runs/journal/layout';
import { formatLogLines } from '../../runs/journal/log';
import { redactEvent } from '../../runs/journal/secrets';
import { RunStore } from '../../runs/journal/store';
import type { JournalEntry, RunEvent } from '../../runs/model/events';
import type { Run } from '../../runs/model/model';
import { inheritMergeState } from '../../runs/model/tree';
import { describeEntry } from '../../runs/report/describe-entry';
import { getErrorCode, RalphError } from '../../util/errors';
import { tryLstat } from '../../util/files';
import { mirrorRun } from '../../workflows/plan/mirror';

const MIRRORED_EVENTS: readonly RunEvent['type'][] = ['state', 'iteration-started', 'summarised', 'rewound'];
const RESERVE_BYTES = 64 * 2 ** 10;
/** Above these sizes, detail is dropped; the run's events are still logged. */
const MAX_FILE_BYTES = { log: 4 * 2 ** 20, activity: 2 ** 20 };

function formatFailingOutput(entry: JournalEntry): string {
  const checks = entry.type === 'judged' ? entry.checks : entry.type === 'landing' ? entry.landing.checks : [];
  const outputs = checks
    .filter(({ weight }) => weight === 'fail')
    .map(({ command, output }) => `$ ${command}\n${output}`);
  return [...outputs, (entry.type === 'judged' && entry.output) || ''].join('\n').trim();
}

/** Files that derive from the journal are optional: failing to write one must not end a run. */
function tryWrite(write: () => void): void {
  try {
    write();
  } catch (error) {
    console.error(error);
  }
}

export class Recorder {
  readonly store: RunStore;
  private readonly journals = new Map<string, Journal>();
  private readonly waiters: (() => void)[] = [];

  /** `requireLocal` throws for a run whose journal another machine writes. */
  constructor(
    private readonly stateDirectory: string,
    private readonly requireLocal: (id: string) => void,
  ) {
    this.store = new RunStore(stateDirectory, { resolvesSecrets: true });
    // The reserve file is deleted when the disk is full, so that a run can still record why it halts.
    if (!tryLstat(layout.getReservePath(stateDirectory))?.size)
      tryWrite(() => fs.writeFileSync(layout.getReservePath(stateDirectory), Buffer.alloc(RESERVE_BYTES, 1)));
  }

  getRun(id: string): Run {
    const { run, damage } = this.getJournal(id);
    if (!run && damage) throw new RalphError('journal', damage);
    if (!run) throw new RalphError('unknown-run', `There is no run ${id}. \`ralph-worktrees status\` lists them.`);
    return inheritMergeState(run, (ancestorId) => this.getJournal(ancestorId).run);
  }

  record(id: string, unredactedEvent: RunEvent): void {
    this.requireLocal(id);
    const event = redactEvent(unredactedEvent);
    // What derives from an event is written first, so that whoever sees a run halt finds its log and files complete.
    const writeDerived = (entry: JournalEntry, run: Run): void => tryWrite(() => this.writeDerivedFiles(entry, run));
    try {
      this.getJournal(id).append(event, writeDerived);
    } catch (error) {
      if (getErrorCode(error) !== 'ENOSPC' && getErrorCode(error) !== 'EDQUOT') throw error;
      fs.rmSync(layout.getReservePath(this.stateDirectory), { force: true });
      if (event.type !== 'state')
        throw new RalphError('disk-full', `The disk that holds ${this.stateDirectory} is full. Free some space.`);
      this.getJournal(id).append(event);
    }
    this.notifyChange();
  }

  recordActivity(id: string, unredactedStep: TimedActivity): void {
    const step = redactEvent(unredactedStep);
    const file = layout.getActivityPath(this.stateDirectory, id, this.getRun(id).iteration);
    tryWrite(() => {
      if ((tryLstat(file)?.size ?? 0) < MAX_FILE_BYTES.activity) fs.appendFileSync(file, `${JSON.stringify(step)}\n`);
      this.logDetail(id, step.at, step.text);
    });
  }

  /** Deletes the state of a run that never got a worktree. */
  discard(id: string): void {
    this.journals.delete(id);
    fs.rmSync(layout.getRunDirectory(this.stateDirectory, id), { recursive: true, force: true });
  }

  cacheSummaries(): void {
    for (const id of this.journals.keys()) tryWrite(() => this.store.cacheSummary(id));
  }

  waitForChange(): Promise<void> {
    return new Promise((resolve) => this.waiters.push(resolve));
  }

  notifyChange(): void {
    for (const wake of this.waiters.splice(0)) wake();
  }

  private getJournal(id: string): Journal {
    const journal = this.journals.get(id) ?? this.store.getJournal(id);
    this.journals.set(id, journal);
    return journal;
  }

  private writeDerivedFiles(entry: JournalEntry, run: Run): void {
    if (entry.type === 'created')
      fs.mkdirSync(layout.getLogsDirectory(this.stateDirectory, run.id), { recursive: true });
    const text = describeEntry(entry, run);
    if (text) fs.appendFileSync(layout.getLogPath(this.stateDirectory, run.id), formatLogLines(entry.at, text));
    this.logDetail(run.id, entry.at, formatFailingOutput(entry));
    if (run.kind === 'plan' && MIRRORED_EVENTS.includes(entry.type)) mirrorRun(run);
  }

  private logDetail(id: string, at: string, text: string): void {
    const file = layout.getLogPath(this.stateDirectory, id);
    if (text && (tryLstat(file)?.size ?? 0) < MAX_FILE_BYTES.log)
      fs.appendFileSync(file, formatLogLines(at, text, true));
  }
}
