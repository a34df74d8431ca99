import path from 'node:path';
import { detectComponents } from './components/detect';
import { NODE_LOCKFILES } from './components/node-install';
import { PYTHON_MANAGERS } from './components/python';
import { listSetupCommands } from './components/selection';

interface DetectedProject {
  name: string;
  language: string | null;
  setup: string[];
  build: string[];
  test: string[];
}

const LOCKFILES = new Set([
  ...NODE_LOCKFILES,
  ...PYTHON_MANAGERS.map(({ lockfile }) => lockfile),
  ...['Cargo.lock', 'go.sum', 'Gemfile.lock', 'mix.lock', 'composer.lock', 'gradle.lockfile'],
]);

export const isLockfile = (file: string): boolean => LOCKFILES.has(path.win32.basename(file));

/** Detects a project's name and main language, and the commands of all its components. */
export function detectProject(dir: string): DetectedProject {
  const components = detectComponents(dir);
  const withLanguage = components.filter(({ language }) => language);
  const inRoot = withLanguage.filter(({ directory }) => directory === '.');
  // A package.json that only adds a formatter or a front end must not hide the language that has the tests.
  const candidates = inRoot.length ? inRoot : withLanguage;
  const primary = candidates.find(({ test }) => test.length) ?? candidates[0];
  return {
    name: (inRoot.length ? primary?.name : null) ?? path.basename(path.resolve(dir)),
    language: primary?.language ?? null,
    setup: listSetupCommands(components),
    build: components.flatMap(({ build }) => build),
    test: components.flatMap(({ test }) => test),
  };
}
