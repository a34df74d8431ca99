// Changes in the native diff editors. Both sides come from git's objects, so no worktree is needed.
import path from 'node:path';
import * as vscode from 'vscode';
import type { Client } from '../../client/client';
import { listChangedFiles, readBlob } from '../../git/objects';
import { RalphError } from '../../util/errors';
import { sortCodeFirst } from '../../webview/protocol/diff-order';
import { toLineRange } from '../ui/ranges';
import type { Project } from '../workspace/project';
import type { Projects } from '../workspace/projects';

const SCHEME = 'ralph-git';
const COMMIT_PATTERN = /^[0-9a-f]{7,64}$/;

export interface Changes {
  title: string;
  from: string;
  to: string;
  /** Only this file, relative to the project directory. */
  file?: string;
  /** The one-based line of `file` to reveal. */
  line?: number;
  /** The run whose review the diff's comments belong to. */
  runId?: string;
}

function buildBlobUri(file: string, query: Record<'root' | 'commit' | 'runId' | 'side', string>): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: `/${file}`, query: new URLSearchParams(query).toString() });
}

/** Returns null unless `uri` is a side of a diff that `openChanges` opened. */
export function parseBlobUri(
  uri: vscode.Uri,
): { root: string; runId: string; gitPath: string; isOriginal: boolean } | null {
  if (uri.scheme !== SCHEME) return null;
  const { root = '', runId = '', side } = Object.fromEntries(new URLSearchParams(uri.query));
  return { root, runId, gitPath: uri.path.slice(1), isOriginal: side === 'original' };
}

export async function openChanges(
  project: Project,
  client: Client,
  { title, from, to, file, line, runId = '' }: Changes,
): Promise<void> {
  const { checkout, subfolder } = client.project;
  const changes =
    COMMIT_PATTERN.test(from) && COMMIT_PATTERN.test(to) ? await listChangedFiles(checkout, from, to) : [];
  if (!changes.length) throw new RalphError('nothing-to-do', `${title} has no changes to show.`);

  const getDiffUris = (changed: string): vscode.Uri[] =>
    Object.entries({ original: from, modified: to }).map(([side, commit]) =>
      buildBlobUri(changed, { root: project.root, commit, runId, side }),
    );
  const selectedFile = file && changes.find((changed) => changed.path === path.posix.join(subfolder, file));
  if (selectedFile) {
    await vscode.commands.executeCommand(
      'vscode.diff',
      ...getDiffUris(selectedFile.path),
      `${path.basename(selectedFile.path)} (${title})`,
      { selection: line && toLineRange(line) },
    );
    return;
  }
  const resources = sortCodeFirst(changes, (change) => change.path).map(({ path: changed, status }) => {
    const [before, after] = getDiffUris(changed);
    return [after, status === 'added' ? undefined : before, status === 'deleted' ? undefined : after];
  });
  await vscode.commands.executeCommand('vscode.changes', title, resources);
}

/** A file system rather than a text provider, so that the editor treats binary files and encodings as it does on disk. */
export function serveGitObjects(projects: Projects): vscode.Disposable {
  async function readFile(uri: vscode.Uri): Promise<Uint8Array> {
    await projects.ready;
    const query = new URLSearchParams(uri.query);
    const commit = query.get('commit') ?? '';
    const client = projects.findByRoot(query.get('root') ?? '')?.client;
    if (!client || !COMMIT_PATTERN.test(commit)) throw vscode.FileSystemError.FileNotFound(uri);
    return (await readBlob(client.project.checkout, commit, uri.path.slice(1))) ?? new Uint8Array();
  }
  const rejectOperation = (): never => {
    throw vscode.FileSystemError.NoPermissions();
  };
  const unusedEmitter = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  const provider: vscode.FileSystemProvider = {
    readFile,
    stat: () => ({ type: vscode.FileType.File, ctime: 0, mtime: 0, size: 0 }),
    onDidChangeFile: unusedEmitter.event,
    watch: () => vscode.Disposable.from(),
    readDirectory: rejectOperation,
    createDirectory: rejectOperation,
    writeFile: rejectOperation,
    delete: rejectOperation,
    rename: rejectOperation,
  };
  return vscode.workspace.registerFileSystemProvider(SCHEME, provider, { isReadonly: true, isCaseSensitive: true });
}
