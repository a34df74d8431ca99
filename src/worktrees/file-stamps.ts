// Detects whether anything has been written under a set of paths.
import { formatFileStamp } from '../util/files';
import { computeDigest } from '../util/text';
import { walkPaths } from './files';

/** Identifies the versions of the files under `gitPaths`, except `excludedFiles`. */
export async function computeStampsDigest(
  root: string,
  gitPaths: string[],
  excludedFiles: Set<string>,
): Promise<string> {
  const stamps: string[] = [];
  for (const gitPath of gitPaths)
    for await (const { relativePath, stats } of walkPaths(root, gitPath.replace(/\/$/, '')))
      if (!stats.isDirectory() && !excludedFiles.has(relativePath))
        stamps.push(`${relativePath} ${formatFileStamp(stats)}`);
  return computeDigest(stamps.sort().join('\0'));
}
