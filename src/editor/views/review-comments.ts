// Native comment threads on the work of finished runs. They are rendered from the drafts and the journal.
import * as vscode from 'vscode';
import type { RunSummary } from '../../runs/model/model';
import { isClosed } from '../../runs/model/queries';
import { coalesceCalls } from '../state/coalesce';
import { canRequestChanges } from '../state/offers';
import type { ReviewStore } from '../state/review-store';
import { toLineRange } from '../ui/ranges';
import { log } from '../workspace/log';
import type { Projects } from '../workspace/projects';
import { listJournalComments, type ReviewComment } from './journal-comments';
import { findReviewDocument, type ReviewDocument } from './review-documents';

export class ReviewComments implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController('ralphWorktrees', 'Ralph');
  private readonly threads = new Map<string, { thread: vscode.CommentThread; json: string }>();
  private readonly editingDraftIds = new Set<string>();
  private readonly subscriptions: vscode.Disposable[];
  private commentableRunIds: string | undefined;

  constructor(
    private readonly projects: Projects,
    readonly store: ReviewStore,
  ) {
    this.controller.options = { prompt: 'Add a comment', placeHolder: 'What should change here?' };
    const render = (): void => void this.render();
    this.subscriptions = [
      this.controller,
      projects.onDidChange(render),
      vscode.workspace.onDidOpenTextDocument(render),
      vscode.workspace.onDidCloseTextDocument(render),
    ];
  }

  dispose(): void {
    for (const subscription of this.subscriptions) subscription.dispose();
  }

  findDocument(uri: vscode.Uri): ReviewDocument | undefined {
    return findReviewDocument(this.projects, uri);
  }

  /** A diff of many files opens many documents at once. */
  readonly render = coalesceCalls(async () => {
    try {
      this.updateCommentingRanges();
      await this.updateThreads();
    } catch (error) {
      log.error(error);
    }
  });

  setDraftEditing(draftId: string, isEditing: boolean): Promise<void> {
    if (isEditing) this.editingDraftIds.add(draftId);
    else this.editingDraftIds.delete(draftId);
    return this.render();
  }

  /** VS Code requests the ranges again only when the provider is assigned. */
  private updateCommentingRanges(): void {
    const runIds = this.projects.all
      .flatMap((project) => project.runs.filter((run) => !isClosed(run) && canRequestChanges(project, run)))
      .map(({ id }) => id)
      .join();
    if (runIds === this.commentableRunIds) return;
    this.commentableRunIds = runIds;
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) => {
        const document = runIds ? this.findDocument(uri) : undefined;
        return document && canRequestChanges(document.project, document.run)
          ? [new vscode.Range(0, 0, lineCount - 1, 0)]
          : [];
      },
    };
  }

  private listDrafts(run: RunSummary): ReviewComment[] {
    return this.store.listDrafts(run).map(({ id, uri, line, body }) => ({
      uri,
      line,
      body,
      draftId: id,
      author: { name: 'You' },
      label: 'Draft',
      contextValue: 'draft',
      mode: this.editingDraftIds.has(id) ? vscode.CommentMode.Editing : vscode.CommentMode.Preview,
    }));
  }

  private async updateThreads(): Promise<void> {
    const openRuns = this.projects.all.flatMap(({ runs }) => runs.filter((run) => !isClosed(run)));
    const documents = openRuns.length ? vscode.workspace.textDocuments : [];
    const journalComments = await listJournalComments(this.projects, documents);
    const commentsByLine = Map.groupBy(
      [...journalComments, ...openRuns.flatMap((run) => this.listDrafts(run))],
      ({ uri, line }) => `${line} ${uri}`,
    );
    for (const [key, { thread }] of this.threads) {
      if (commentsByLine.has(key)) continue;
      thread.dispose();
      this.threads.delete(key);
    }
    for (const [key, comments] of commentsByLine) {
      const json = JSON.stringify(comments);
      const entry = this.threads.get(key);
      if (entry?.json === json) continue;
      const thread = entry?.thread ?? this.createThread(comments[0]!);
      thread.comments = comments;
      this.threads.set(key, { thread, json });
    }
  }

  private createThread({ uri, line }: ReviewComment): vscode.CommentThread {
    const range = toLineRange(line);
    const thread = this.controller.createCommentThread(vscode.Uri.parse(uri), range, []);
    thread.label = 'Review';
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    return thread;
  }
}
