// Audits a commit range that no run produced. Reads git objects, and executes nothing.
import { getGitErrorOutput, tryGit } from '../git/git';
import { resolveRevision } from '../git/repository';
import { RalphError } from '../util/errors';
import { auditChange, resolveFindings } from './audit-change';
import { readChangeBetween } from './change/read-change';
import type { Finding } from './change/types';

export interface AuditFinding extends Pick<Finding, 'kind' | 'file' | 'line' | 'message'> {
  severity: 'held' | 'note';
}

export interface Audit {
  verdict: 'held' | 'clean';
  /** The commits that were compared: the merge base, and the head. */
  base: string;
  head: string;
  /** Held findings come first. Paths are relative to the repository root. */
  findings: AuditFinding[];
}

const RANGE = /^(.*?)\.{2,3}(.*)$/s;

async function resolveCommit(directory: string, name: string): Promise<string> {
  const commit = name.startsWith('-') ? null : await resolveRevision(directory, `${name}^{commit}`);
  if (commit) return commit;
  const remediation = 'Check its spelling; in a shallow or new clone, fetch it first.';
  throw new RalphError('bad-range', `${name} is not a commit of this repository. ${remediation}`);
}

/** As in a pull request, commits added to `base` after the merge base are not part of the change. */
async function findMergeBase(directory: string, base: string, head: string, range: string): Promise<string> {
  const { exitCode, stdout } = await tryGit(directory, ['merge-base', base, head]);
  if (exitCode !== 0) {
    const remediation = 'In a shallow clone, run `git fetch --unshallow` first.';
    throw new RalphError('bad-range', `The two ends of ${range} have no commit in common. ${remediation}`);
  }
  const mergeBase = stdout.toString().trim();
  if (mergeBase !== head || base === head) return mergeBase;
  const remediation = 'Put the older commit first; for merged work, name the commit that it started from.';
  throw new RalphError('bad-range', `${range} holds no commits, as its base already has its head. ${remediation}`);
}

/** `directory` is anywhere in a repository, which may be bare. An end that is omitted from `range` is HEAD. */
export async function auditRange(directory: string, range: string): Promise<Audit> {
  const [, from, to] = RANGE.exec(range.trim()) ?? [];
  if (!from && !to)
    throw new RalphError('bad-range', `"${range}" is not a range. Write <base>..<head>, such as main..HEAD.`);
  const repository = await tryGit(directory, ['rev-parse', '--git-dir']);
  if (repository.exitCode !== 0) {
    throw new RalphError('no-repository', `${directory} is not in a git repository. ${getGitErrorOutput(repository)}`);
  }
  const topLevel = await tryGit(directory, ['rev-parse', '--show-toplevel']);
  const repositoryRoot = topLevel.exitCode === 0 ? topLevel.stdout.toString().trimEnd() : directory;
  const [start, head] = [
    await resolveCommit(repositoryRoot, from || 'HEAD'),
    await resolveCommit(repositoryRoot, to || 'HEAD'),
  ];
  const base = await findMergeBase(repositoryRoot, start, head, range);

  const findings = resolveFindings(await auditChange(await readChangeBetween(repositoryRoot, base, head)), {})
    .map(({ severity, kind, file, line, message }): AuditFinding => {
      // No agent is there to retry, so a finding that would fail a task is held for the user too.
      return { severity: severity === 'note' ? 'note' : 'held', kind, file, line, message };
    })
    .sort((a, b) => a.severity.localeCompare(b.severity) || a.file.localeCompare(b.file) || a.line - b.line);
  return { verdict: findings[0]?.severity === 'held' ? 'held' : 'clean', base, head, findings };
}
