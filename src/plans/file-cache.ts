import fs from 'node:fs';
import { getErrorCode } from '../util/errors';
import { writeFileAtomic } from '../util/files';

interface Entry<T> {
  stamp: string;
  value: T;
}

export function readFileStamp(file: string): string {
  try {
    const { size, mtimeMs, ctimeMs, ino } = fs.statSync(file);
    return [size, mtimeMs, ctimeMs, ino].join();
  } catch (error) {
    return getErrorCode(error) ?? '';
  }
}

/** Caches a value read from a file until the file changes or a refresh does not request it. */
export class FileCache<T> {
  /** Whether any file has been read since the last restore or save. */
  private isDirty = false;
  private retainedEntries = new Map<string, Entry<T>>();
  private usedEntries = new Map<string, Entry<T>>();

  get(file: string, read: () => T): T {
    const stamp = readFileStamp(file);
    const cached = this.retainedEntries.get(file);
    const entry = cached?.stamp === stamp ? cached : { stamp, value: read() };
    this.isDirty ||= entry !== cached;
    this.usedEntries.set(file, entry);
    return entry.value;
  }

  dropUnused(): void {
    this.retainedEntries = this.usedEntries;
    this.usedEntries = new Map();
  }

  /**
   * Restores the entries that were saved with the same `key`, which must cover everything else that the values depend
   * on.
   */
  restore(storePath: string, key: string): void {
    try {
      const saved = JSON.parse(fs.readFileSync(storePath, 'utf8')) as { key: string; entries: [string, Entry<T>][] };
      if (saved.key === key) this.retainedEntries = new Map(saved.entries);
    } catch {
      // The files are read again.
    }
  }

  save(storePath: string, key: string): void {
    try {
      if (this.isDirty) writeFileAtomic(storePath, JSON.stringify({ key, entries: [...this.retainedEntries] }));
      this.isDirty = false;
    } catch {
      // A failed save only makes the next start slower.
    }
  }
}
