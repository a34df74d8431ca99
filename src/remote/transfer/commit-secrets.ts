// Keeps secrets out of the commits that are pushed with a run.
import { detectSecret } from '../../checks/secrets';
import { editTree, listChangedFiles, listCommits, readBlobs, resolveTree } from '../../git/objects';

/** Returns the files to which `to` adds a secret, each with its content in `from`. */
async function findAddedSecrets(cwd: string, from: string, to: string): Promise<Map<string, Buffer | null>> {
  const paths = (await listChangedFiles(cwd, from, to)).map(({ path }) => path);
  const listBlobNames = (commit: string): string[] => paths.map((path) => `${commit}:${path}`);
  const [before, after] = await Promise.all([readBlobs(cwd, listBlobNames(from)), readBlobs(cwd, listBlobNames(to))]);
  const hasAddedSecret = (path: string, index: number): boolean =>
    detectSecret({ path, before: before[index]?.toString() ?? null, after: after[index]?.toString() ?? null }) !== null;
  return new Map(paths.flatMap((path, index) => (hasAddedSecret(path, index) ? [[path, before[index] ?? null]] : [])));
}

/** The tree of `to`, less the secrets that it adds to `from`, and the files that held those. */
export async function stripSecrets(
  cwd: string,
  from: string,
  to: string,
): Promise<{ tree: string; withheld: string[] }> {
  const secrets = await findAddedSecrets(cwd, from, to);
  return { tree: await editTree(cwd, await resolveTree(cwd, to), secrets), withheld: [...secrets.keys()] };
}

/** Whether any commit that leads to `commit` from the accepted work brings in a secret. */
export async function containsSecret(cwd: string, commit: string): Promise<boolean> {
  for (const ancestor of await listCommits(cwd, ['--min-parents=1', commit, '--not', '--branches']))
    if ((await findAddedSecrets(cwd, `${ancestor}^`, ancestor)).size) return true;
  return false;
}
