import fs from 'node:fs';
import path from 'node:path';
import { layout } from '../runs/journal/layout';
import { listDirectory } from '../util/files';
import { copyPackageTo } from '../util/package-root';

/**
 * Gives the runner that holds the lock its own copy of the package, and removes those of killed runners. Returns a
 * function that removes the copy.
 */
export function createPackageCopy(stateDirectory: string): () => void {
  const packagesDirectory = layout.getPackagesDirectory(stateDirectory);
  const removeCopy = (name: string): void => {
    try {
      fs.rmSync(path.join(packagesDirectory, name), { recursive: true, force: true });
    } catch (error) {
      // The next runner retries.
      console.error(error);
    }
  };
  const removeCurrentCopy = (): void => removeCopy(String(process.pid));
  // For an exit with the lock held.
  process.on('exit', removeCurrentCopy);
  try {
    listDirectory(packagesDirectory).forEach(removeCopy);
    copyPackageTo(path.join(packagesDirectory, String(process.pid)));
  } catch (error) {
    // On a full disk, the runner uses the installed package.
    console.error(error);
  }
  return removeCurrentCopy;
}
