// An agent must write its own directory to renew its login. Its sessions outside the sandbox load settings,
// instructions and code from there, so those are protected, whether or not they exist yet.
// A private copy of the directory would not share the lock under which the agent renews its login.
import fs from 'node:fs';
import path from 'node:path';
import type { Access } from '../../sandbox/policy';
import { createPlaceholders } from '../../sandbox/protected-paths';
import { listDirectory } from '../../util/files';

/** Each field lists entries of the directory. The name of a directory ends with `/`. */
export interface ConfigLayout {
  /** Loaded entries that have no effect while they are empty. */
  placeholders: string[];
  /** Loaded entries that have an effect even if they are empty, and so get no placeholder. */
  reserved?: string[];
  /** Directories of scripts that a running session executes, of which each session needs only its own. */
  sessionDirectories?: string[];
}

/** Entries that are loaded only once they are installed, or through a reference such as a hook's command. */
const INSTALLED_ENTRY =
  /\.(md|toml|[cm]?[jt]s|py|rb|(ba|z)?sh)$|^(bin|scripts|local|packages|plugins|memories|gsd-core|get-shit-done|remote-settings\.json)$/;

export function prepareConfigDirectory(directory: string, layout: ConfigLayout): Access {
  fs.mkdirSync(directory, { recursive: true });
  const { placeholders, reserved = [], sessionDirectories = [] } = layout;
  const resolveEntry = (name: string): string => path.resolve(directory, name);
  const protectedPaths = new Set([
    ...createPlaceholders(directory, placeholders),
    ...reserved.map(resolveEntry),
    ...listDirectory(directory)
      .filter((name) => INSTALLED_ENTRY.test(name))
      .map(resolveEntry),
  ]);
  return {
    read: [directory],
    write: [directory],
    protect: [...protectedPaths],
    restore: [...protectedPaths],
    isolate: createPlaceholders(directory, sessionDirectories),
  };
}
