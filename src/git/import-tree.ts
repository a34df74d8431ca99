// Writes a whole tree with one git process, however many files it has.
import { runGit } from './git';

/** A file's content, or the target of a symbolic link. */
export type TreeEntry = Buffer | { linkTarget: string };

const quotePath = (file: string): string => `"${file.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/** Points `ref` at a parentless commit of exactly `entries`, without filters. Resolves to the id of its tree. */
export async function importTree(cwd: string, ref: string, entries: Map<string, TreeEntry>): Promise<string> {
  const chunks: Buffer[] = [
    Buffer.from(`commit ${ref}\ncommitter Ralph Worktrees <ralph-worktrees@localhost> 0 +0000\ndata 0\n`),
  ];
  for (const [file, entry] of entries) {
    const [mode, content] = Buffer.isBuffer(entry) ? ['100644', entry] : ['120000', Buffer.from(entry.linkTarget)];
    chunks.push(Buffer.from(`M ${mode} inline ${quotePath(file)}\ndata ${content.length}\n`), content);
  }
  const input = Buffer.concat([...chunks, Buffer.from('ls ""\n\ndone\n')]);
  const listing = await runGit(cwd, ['fast-import', '--quiet', '--force', '--done'], { input });
  return listing.split(/\s/)[2] ?? '';
}
