// The ignored files of the user's checkout that a worktree needs to be a working copy.
import fs from 'node:fs';
import path from 'node:path';
import picomatch from 'picomatch';
import { runGit, splitNulSeparated } from '../../git/git';
import { readText } from '../../util/files';
import { listFilesRecursively } from '../../worktrees/files';
import { GENERATED } from '../../worktrees/overlay-paths';
import { filterIgnored } from '../../worktrees/snapshot';
import { toRepositoryPath } from '../../worktrees/workspace';

const INCLUDE_FILE = '.worktreeinclude';
const AGENT_DIRECTORY_PATTERN = /(^|\/)\.(claude|cursor|github|gemini|codex|agents|windsurf|clinerules)\//;
/**
 * Instruction files that agents load automatically. Settings files are excluded, because they grant permissions and run
 * hooks.
 */
const INSTRUCTION_GLOBS = [
  '**/{CLAUDE,CLAUDE.local,AGENTS,AGENTS.override,AGENT,GEMINI,QWEN,copilot-instructions}.md',
  '**/.{cursorrules,windsurfrules,clinerules}',
  '**/{.claude/rules,.claude/skills,.agents/skills,.cursor/rules,.windsurf/rules,.clinerules,.github/instructions}/**',
];

async function listInstructionFiles(checkout: string): Promise<string[]> {
  const isInstruction = picomatch(INSTRUCTION_GLOBS, { dot: true });
  // A fully ignored directory is listed as one entry, so that node_modules is not walked.
  const ignored = splitNulSeparated(
    await runGit(checkout, ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']),
  );
  const isAgentDirectory = (entry: string): boolean => entry.endsWith('/') && AGENT_DIRECTORY_PATTERN.test(entry);
  const listDirectoryFiles = (directory: string): string[] =>
    listFilesRecursively(path.join(checkout, directory), ['worktrees/**']).map((file) => directory + file);
  return ignored
    .flatMap((entry) => (isAgentDirectory(entry) ? listDirectoryFiles(entry) : entry))
    .filter((file) => !file.endsWith('/') && isInstruction(file));
}

/** As in Claude Code, `INCLUDE_FILE` uses `.gitignore` syntax to select among the files that git ignores. */
async function listIncludedFiles(checkout: string, directory: string): Promise<string[]> {
  if (!fs.existsSync(path.join(checkout, directory, INCLUDE_FILE))) return [];
  const args = ['ls-files', '-z', '--others', '--ignored', `--exclude-per-directory=${INCLUDE_FILE}`];
  const listed = splitNulSeparated(await runGit(checkout, args)).filter((file) => !file.endsWith('/'));
  return filterIgnored(checkout, listed);
}

/** Returns paths relative to the repository root. */
export async function findLocalFiles(checkout: string, subdirectory: string): Promise<string[]> {
  const includeFileDirectory = fs.existsSync(path.join(checkout, INCLUDE_FILE)) ? '' : subdirectory;
  return (
    await Promise.all([listInstructionFiles(checkout), listIncludedFiles(checkout, includeFileDirectory)])
  ).flat();
}

/**
 * Hides generated files from Source Control. All worktrees share `info/exclude`, so a path that exists in the user's
 * checkout is not added to it.
 */
export function excludeGenerated(commonDir: string, checkout: string, subdirectory: string): void {
  const file = path.join(commonDir, 'info', 'exclude');
  const existingLines = readText(file)?.split('\n') ?? [];
  const lines = GENERATED.map((name) => toRepositoryPath({ subfolder: subdirectory }, name))
    .filter((gitPath) => !fs.existsSync(path.join(checkout, gitPath)))
    .map((gitPath) => `/${gitPath.replace(/[\\*?[]/g, '\\$&')}`)
    .filter((line) => !existingLines.includes(line));
  if (!lines.length) return;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.appendFileSync(file, ['', '# What Ralph Worktrees generates in its worktrees', ...lines, ''].join('\n'));
}
