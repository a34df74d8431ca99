// Markdown documents as the panels show them, and the files that they name.
import fs from 'node:fs';
import path from 'node:path';
import type { Artifact } from '../../prp/parse';
import type { Run } from '../../runs/model/model';
import { getOriginDirectory, getProjectDirectory } from '../../runs/model/paths';
import { isInside } from '../../util/files';
import { parseFileReference } from '../../webview/protocol/file-reference';
import type { DocumentView } from '../../webview/protocol/views';

const MAX_FILE_REFERENCES = 500;

/** The directory of a run's files: its worktree or, after that is removed, its origin checkout. */
export function getRunFilesDirectory(run: Run): string {
  return run.hasWorktree ? getProjectDirectory(run) : getOriginDirectory(run.origin);
}

/** The absolute path of `file` if it is a regular file inside `directory` with symlinks resolved; else null. */
export function resolveFileInside(directory: string, file: string): string | null {
  const fullPath = path.resolve(directory, file);
  // Checked first, so that a network share path never reaches the file system.
  if (!isInside(directory, fullPath)) return null;
  try {
    return isInside(fs.realpathSync(directory), fs.realpathSync(fullPath)) && fs.statSync(fullPath).isFile()
      ? fullPath
      : null;
  } catch {
    return null;
  }
}

export function buildDocumentView(artifact: Artifact, directory: string): DocumentView {
  const { path, title, text, body, summary, files, recommendation } = artifact;
  const firstLine = text.split('\n').length - body.split('\n').length + 1;
  const mentions = [...body.matchAll(/`([^`\n]+)`|\]\(([^()\s]+)\)/g)].map(([, code, link]) => code ?? link ?? '');
  const referencedPaths = new Set([
    path,
    ...files,
    ...mentions.flatMap((mention) => parseFileReference(mention)?.path ?? []),
  ]);
  return {
    path,
    title,
    body,
    summary,
    files,
    recommendation,
    tasks: artifact.tasks.map(({ name, line }) => ({ name, line: line - firstLine })),
    validation: artifact.validation.map((level) => ({
      title: level.title,
      commands: level.commands.map(({ command }) => command),
    })),
    openable: [...referencedPaths].slice(0, MAX_FILE_REFERENCES).filter((file) => resolveFileInside(directory, file)),
  };
}
