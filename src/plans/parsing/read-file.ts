import fs from 'node:fs';
import { getErrorCode, getErrorMessage, RalphError } from '../../util/errors';
import { decodeText } from '../../util/text';
import { MAX_PLAN_BYTES } from '../model/limits';
import { toPlainText } from '../model/normalize-text';

const READ_ERROR_MESSAGES: Record<string, string> = {
  EACCES: 'you may not read it. Change its permissions, or those of its directory',
  EPERM: 'you may not read it. Change its permissions, or those of its directory',
  ELOOP: 'its symbolic link forms a loop. Point the link at a file',
  ENOENT: 'it is a broken link, or has just been removed. Restore it or delete the link',
};

function throwUnreadable(cause: string): never {
  throw new RalphError('unreadable-plan', cause);
}

export function readPlanText(file: string): string {
  // Stat before opening, because opening a FIFO blocks until there is a writer.
  const stats = fs.statSync(file);
  if (!stats.isFile()) throwUnreadable('it is not a regular file. Replace it with a Markdown file');
  if (stats.size > MAX_PLAN_BYTES) throwUnreadable(`it is over the limit of ${MAX_PLAN_BYTES / 2 ** 20} MB. Split it`);
  const text = decodeText(fs.readFileSync(file));
  if (text.includes('\0')) throwUnreadable('it is binary. Save it as UTF-8 text');
  return toPlainText(text);
}

/** Describes an error of `readPlanText`, with its remedy. */
export const describeReadError = (error: unknown): string =>
  READ_ERROR_MESSAGES[getErrorCode(error) ?? ''] ?? getErrorMessage(error);
