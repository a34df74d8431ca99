// The editor interfaces that a panel needs. Code that uses them runs without `vscode`.
import type { Client } from '../../client/client';
import type { FromHost } from '../../webview/protocol/messages';
import type { CommandName } from '../state/commands';
import type { CommandTarget, ProjectState } from '../state/project-state';
import type { ReviewStore } from '../state/review-store';

export interface PanelProject extends ProjectState {
  /** Null without git or trust. */
  readonly client: Client | null;
}

export interface Workbench {
  execute(command: CommandName, argument: CommandTarget): Promise<void>;
  /** Lines count from 1. */
  openFile(file: string, line?: number): Promise<void>;
  openLink(url: string): Promise<void>;
  /** Paths have symlinks resolved. */
  listUnsavedFiles(): string[];
}

export interface PanelHost {
  getProject: () => PanelProject | null | undefined;
  post: (message: FromHost) => void;
  setTitle: (title: string) => void;
  workbench: Workbench;
  reviewStore: ReviewStore;
}
