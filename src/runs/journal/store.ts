import { listDirectory, readText, tryLstat, writeFileAtomic } from '../../util/files';
import { toRunSummary } from '../model/initial-run';
import type { Run, RunSummary } from '../model/model';
import { createRunFinder, inheritMergeState } from '../model/tree';
import { Journal } from './journal';
import { layout } from './layout';
import { parseLine } from './lines';
import { redactEvent, resolvePlaceholders, serializeWithPlaceholders } from './secrets';

/** Increment this when RunSummary changes: older caches are then ignored. */
const CACHE_VERSION = 17;

interface CachedSummary {
  version: number;
  /** The journal's size when the summary was built. */
  size: number;
  summary: RunSummary;
}

/** A repository's runs, read from their journals. Each call reads only what was appended since the previous call. */
export class RunStore {
  private readonly journals = new Map<string, Journal>();
  private readonly summaries = new Map<string, CachedSummary>();

  /** Only the runner passes `resolvesSecrets`. */
  constructor(
    readonly directory: string,
    private readonly options: { resolvesSecrets?: boolean } = {},
  ) {}

  private findSecretsFile(id: string): string | undefined {
    return this.options.resolvesSecrets ? layout.getSecretsPath(this.directory, id) : undefined;
  }

  getJournal(id: string): Journal {
    const journal =
      this.journals.get(id) ?? new Journal(layout.getJournalPath(this.directory, id), this.findSecretsFile(id));
    this.journals.set(id, journal);
    journal.readNewEntries();
    return journal;
  }

  findRun(id: string): Run | null {
    if (!tryLstat(layout.getJournalPath(this.directory, id))) {
      this.journals.delete(id);
      return null;
    }
    const { run } = this.getJournal(id);
    return run && inheritMergeState(run, this.readSummary);
  }

  /** Newest first. */
  list(): RunSummary[] {
    const runs = listDirectory(layout.getRunsDirectory(this.directory)).flatMap((id) => this.readSummary(id) ?? []);
    const find = createRunFinder(runs);
    return runs
      .map((run) => inheritMergeState(run, find))
      .sort((a, b) => (a.createdAt < b.createdAt ? 1 : a.createdAt > b.createdAt ? -1 : 0));
  }

  /** Lists the runs that `list` omits because not even the start of their journals can be read. */
  listUnreadableRuns(): { id: string; reason: string }[] {
    return listDirectory(layout.getRunsDirectory(this.directory)).flatMap((id) => {
      const reason = this.readSummary(id) ? null : this.getJournal(id).damage;
      return reason ? { id, reason } : [];
    });
  }

  findSummary(id: string): RunSummary | null {
    const summary = this.readSummary(id);
    return summary && inheritMergeState(summary, this.readSummary);
  }

  /** Returns the summary of the run's own journal. */
  private readonly readSummary = (id: string): RunSummary | null => {
    const size = tryLstat(layout.getJournalPath(this.directory, id))?.size;
    if (size === undefined) return null;
    const cached = this.summaries.get(id) ?? this.readCachedSummary(id);
    const current =
      cached?.version === CACHE_VERSION && cached.size === size && !cached.summary.damage
        ? cached
        : this.buildCachedSummary(id);
    if (current) this.summaries.set(id, current);
    return current?.summary ?? null;
  };

  /** Writes the summary cache, so that later readers skip the fold. The cache is derived entirely from the journal. */
  cacheSummary(id: string): void {
    const current = tryLstat(layout.getJournalPath(this.directory, id)) && this.buildCachedSummary(id);
    if (current)
      writeFileAtomic(
        layout.getSummaryPath(this.directory, id),
        serializeWithPlaceholders(redactEvent(current), layout.getSecretsPath(this.directory, id)),
      );
  }

  private readCachedSummary(id: string): CachedSummary | null {
    const [json, secretsFile] = [readText(layout.getSummaryPath(this.directory, id)), this.findSecretsFile(id)];
    return json
      ? (parseLine(secretsFile ? resolvePlaceholders(json, secretsFile) : json) as CachedSummary | null)
      : null;
  }

  private buildCachedSummary(id: string): CachedSummary | null {
    const { run, size } = this.getJournal(id);
    return run && { version: CACHE_VERSION, size, summary: toRunSummary(run) };
  }
}
