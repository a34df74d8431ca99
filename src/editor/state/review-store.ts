// What the user has done in a review and the runner does not know: draft comments, and the files marked as viewed.
import type { RunSummary } from '../../runs/model/model';

export interface DraftComment {
  id: string;
  /** The document that it was written in. */
  uri: string;
  /** Relative to the project directory. */
  path: string;
  /** One-based, in the document at `uri`. */
  line: number;
  body: string;
}

interface StoredReview {
  drafts: DraftComment[];
  /** Pairs of a path and its blob id, so that a file that changes again is no longer viewed. */
  viewedFiles: [path: string, blob: string][];
}

/** The subset of `vscode.Memento` that the store uses. */
interface Storage {
  get(key: string): unknown;
  update(key: string, value: unknown): PromiseLike<void>;
}

const getStorageKey = ({ id, createdAt }: RunSummary): string => `review ${id} ${createdAt}`;

export class ReviewStore {
  constructor(private readonly storage: Storage) {}

  listDrafts(run: RunSummary): DraftComment[] {
    return this.read(run).drafts;
  }

  addDraft(run: RunSummary, draft: Omit<DraftComment, 'id'>): PromiseLike<void> {
    return this.write(run, { drafts: [...this.listDrafts(run), { ...draft, id: crypto.randomUUID() }] });
  }

  setDraftBody(run: RunSummary, id: string, body: string): PromiseLike<void> {
    const drafts = this.listDrafts(run).map((draft) => (draft.id === id ? { ...draft, body } : draft));
    return this.write(run, { drafts });
  }

  removeDrafts(run: RunSummary, ids: string[]): PromiseLike<void> {
    const removedIds = new Set(ids);
    return this.write(run, { drafts: this.listDrafts(run).filter(({ id }) => !removedIds.has(id)) });
  }

  /** Maps the path of each viewed file to the blob id that was viewed. */
  getViewedFiles(run: RunSummary): Map<string, string> {
    return new Map(this.read(run).viewedFiles);
  }

  /** A null `blob` marks the file as not viewed. */
  setViewedBlob(run: RunSummary, path: string, blob: string | null): PromiseLike<void> {
    const viewedFiles = this.getViewedFiles(run);
    if (blob) viewedFiles.set(path, blob);
    else viewedFiles.delete(path);
    return this.write(run, { viewedFiles: [...viewedFiles] });
  }

  private read(run: RunSummary): StoredReview {
    return (this.storage.get(getStorageKey(run)) as StoredReview | undefined) ?? { drafts: [], viewedFiles: [] };
  }

  private write(run: RunSummary, change: Partial<StoredReview>): PromiseLike<void> {
    return this.storage.update(getStorageKey(run), { ...this.read(run), ...change });
  }
}
