// A worktree's processes load the .env files that were copied into it, and may print their values.
import fs from 'node:fs';
import path from 'node:path';
import { parseEnv } from 'node:util';
import { isEnvFile } from '../checks/secrets';
import { tryGit } from '../git/git';
import { listVariableSecrets, registerEnvFileSecrets } from '../redaction/secret-variables';
import { getOriginDirectory } from '../runs/model/paths';
import { tryOrNull } from '../util/errors';
import { formatFileStamp, readText } from '../util/files';
import type { WorkingCopy } from '../worktrees/environment';

/** By base commit and file versions, so that the files are parsed and git searches once. */
const registrations = new Map<string, Promise<void>>();

/** A value that the project has committed, such as its own name, is no secret, and redacting it would corrupt paths. */
async function registerUncommittedValues(checkout: string, base: string, envFiles: string[]): Promise<void> {
  const values = envFiles.flatMap((file) => listVariableSecrets(parseEnv(readText(file) ?? '')));
  if (!values.length) return;
  const args = ['grep', '-I', '-h', '--only-matching', '--fixed-strings', '-f', '-', base];
  const { stdout } = await tryGit(checkout, args, { input: values.join('\n') });
  const committedValues = new Set(stdout.toString().split('\n'));
  registerEnvFileSecrets(values.filter((value) => !committedValues.has(value)));
}

/** `copiedFiles` are relative to the project's directory in the user's checkout. */
export async function registerCopiedSecrets(
  project: Pick<WorkingCopy, 'checkout' | 'subfolder'>,
  base: string,
  copiedFiles: string[],
): Promise<void> {
  const envFiles = copiedFiles.filter(isEnvFile).map((file) => path.join(getOriginDirectory(project), file));
  const versions = envFiles.map((file) => [file, tryOrNull(() => formatFileStamp(fs.statSync(file)))]);
  const key = JSON.stringify([base, versions]);
  if (!registrations.has(key)) registrations.set(key, registerUncommittedValues(project.checkout, base, envFiles));
  await registrations.get(key);
}
