import fs from 'node:fs';
import path from 'node:path';
import { RalphError } from '../../util/errors';
import { tryLstat } from '../../util/files';
import { envelopeSchema, eventSchema, JOURNAL_VERSION, type JournalEntry, type RunEvent } from '../model/events';
import { foldEntry } from '../model/fold';
import type { Run } from '../model/model';
import { parseLine, readLines } from './lines';
import { resolvePlaceholders, serializeWithPlaceholders } from './secrets';

/** One run's journal, and the state that it folds to. Anyone may read; only the runner appends. */
export class Journal {
  run: Run | null = null;
  /** Bytes of whole lines read or written so far. */
  size = 0;
  /** The reason why appending is unsafe, or null. Reading continues with the lines that can be parsed. */
  damage: string | null = null;
  private linesRead = 0;

  /** Only the runner passes `secretsFile`. For other readers, `run` has placeholders in place of secrets. */
  constructor(
    private readonly file: string,
    private readonly secretsFile?: string,
  ) {}

  readNewEntries(): void {
    // The file may have been repaired, or replaced by an older copy.
    if (this.damage || (tryLstat(this.file)?.size ?? Infinity) < this.size)
      [this.run, this.size, this.linesRead, this.damage] = [null, 0, 0, null];
    const { lines, offset } = readLines(this.file, this.size);
    this.size = offset;
    for (const line of lines) {
      this.linesRead++;
      const entry = line.trim() ? this.parseEntry(line) : null;
      if (entry) this.run = foldEntry(this.run, entry);
    }
    if (this.linesRead && !this.run) this.damage ??= this.formatCorruptionError('its first line is missing');
    if (this.run && this.damage) this.run = { ...this.run, damage: this.damage };
  }

  /** Calls `prepare` with the new state before the event is visible to any reader. */
  append(event: RunEvent, prepare?: (entry: JournalEntry, run: Run) => void): void {
    if (this.damage) throw new RalphError('journal', this.damage);
    const entry = { v: JOURNAL_VERSION, at: new Date().toISOString(), ...event };
    const size = tryLstat(this.file)?.size;
    if (size === undefined && this.size) throw new RalphError('journal', `${this.file} has been deleted.`);
    if (size === undefined) fs.mkdirSync(path.dirname(this.file), { recursive: true });
    // A crash or a full disk may have left half a line.
    else if (size > this.size) fs.truncateSync(this.file, this.size);
    const json = this.secretsFile ? serializeWithPlaceholders(entry, this.secretsFile) : JSON.stringify(entry);
    const line = Buffer.from(`${json}\n`);
    const run = foldEntry(this.run, entry);
    if (run) prepare?.(entry, run);
    fs.appendFileSync(this.file, line);
    this.size += line.length;
    this.linesRead++;
    this.run = run;
  }

  private formatCorruptionError(detail: string): string {
    const remediation =
      'Restore the file, or delete its directory to forget the run: its branch and worktree keep the work.';
    return `${this.file} is damaged: ${detail}. ${remediation}`;
  }

  private parseEntry(line: string): JournalEntry | null {
    const json = parseLine((this.secretsFile ? resolvePlaceholders(line, this.secretsFile) : line).trim());
    const envelope = envelopeSchema.safeParse(json).data;
    const event = eventSchema.safeParse(json).data;
    if (envelope && event && envelope.v <= JOURNAL_VERSION) return { ...event, at: envelope.at };
    const isNewer = envelope ?? Number((json as { v?: unknown } | null)?.v) > JOURNAL_VERSION;
    this.damage ??= isNewer
      ? `${this.file} holds an event that this version does not know, on line ${this.linesRead}. Update Ralph Worktrees to continue that run.`
      : this.formatCorruptionError(`line ${this.linesRead} cannot be read`);
    return null;
  }
}
