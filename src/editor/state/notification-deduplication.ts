// Records which notifications any window has shown. VS Code's storage is saved late, and its windows overwrite each
// other's values.
import fs from 'node:fs';
import path from 'node:path';
import { getErrorCode } from '../../util/errors';
import { listDirectory, tryLstat } from '../../util/files';
import { computeDigest } from '../../util/text';

const MARKER_TTL_MS = 30 * 24 * 60 * 60 * 1000;

/**
 * True for the first caller with `key`, and whenever the marker file cannot be written: a duplicate is preferable to a
 * lost notification.
 */
export function claimNotification(directory: string, key: string): boolean {
  try {
    fs.mkdirSync(directory, { recursive: true });
    fs.writeFileSync(path.join(directory, computeDigest(key)), '', { flag: 'wx' });
    pruneMarkerFiles(directory);
    return true;
  } catch (error) {
    return getErrorCode(error) !== 'EEXIST';
  }
}

function pruneMarkerFiles(directory: string): void {
  for (const markerPath of listDirectory(directory).map((name) => path.join(directory, name)))
    if (Date.now() - (tryLstat(markerPath)?.mtimeMs ?? Infinity) > MARKER_TTL_MS)
      fs.rmSync(markerPath, { force: true });
}
