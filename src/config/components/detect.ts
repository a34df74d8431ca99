// Finds a project's components from its files alone, synchronously.
// `@manypkg/get-packages` is unsuitable: it throws on a malformed member, and finds no members without a lockfile.
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { listWorkingFilesSync } from '../../git/working-files';
import { toPosix } from '../../util/files';
import { scopeCommand } from './commands';
import { linkComponents } from './dependencies';
import { ECOSYSTEMS, MAKE } from './ecosystems';
import {
  containsPath,
  findNearestDirectory,
  INSTALL_DIRECTORIES,
  isAuxiliaryDirectory,
  isForeignDirectory,
} from './paths';
import { ProjectDirectory } from './project-directory';
import { PYTHON, PYTHON_TEST_FILE } from './python';
import type { Component, Ecosystem, Toolchain } from './types';

/** Lists the files that a commit would contain. A directory that git does not track is searched instead. */
function listProjectFiles(cwd: string): string[] {
  const files = listWorkingFilesSync(cwd, INSTALL_DIRECTORIES);
  if (files.length) return files;
  const ignore = INSTALL_DIRECTORIES.map((name) => `**/${name}`);
  return globSync('**', { cwd, ignore, followSymbolicLinks: false, deep: 6 });
}

const toRelativePath = (directory: string, file: string): string =>
  directory === '.' ? file : file.slice(directory.length + 1);

/** Lists the manifests of all ecosystems in one pass over `files`. The root's count even if git ignores them. */
function listManifests(root: ProjectDirectory, files: string[]): string[] {
  return [...root.listNames(), ...files].filter((file) => {
    const name = file.slice(file.lastIndexOf('/') + 1);
    return ECOSYSTEMS.some(({ manifest }) => manifest.test(name)) && root.hasEntry(file);
  });
}

/** Lists the directories with a manifest of `ecosystem`, each after those that enclose it. */
function listManifestDirectories(root: ProjectDirectory, manifests: string[], ecosystem: Ecosystem): string[] {
  const directories = manifests
    .filter((file) => ecosystem.manifest.test(path.posix.basename(file)))
    .map((file) => path.posix.dirname(file));
  const isNestedComponent = (directory: string): boolean =>
    directory !== '.' &&
    !isForeignDirectory(directory) &&
    (ecosystem.isManifestDirectory?.(root.getSubdirectory(directory)) ?? true);
  return [...(directories.includes('.') ? ['.'] : []), ...[...new Set(directories)].filter(isNestedComponent).sort()];
}

function toComponent(root: ProjectDirectory, directory: string, ecosystem: string, toolchain: Toolchain): Component {
  const { name, language, setup, build, test, isCheckedByAncestor = false } = toolchain;
  const setupDirectory = setup?.location ? toPosix(path.relative(root.dir, setup.location.dir)) || '.' : directory;
  return {
    directory,
    ecosystem,
    language,
    name: name || null,
    setup: setup ? [scopeCommand(setupDirectory, setup.command)] : [],
    build: build ? [scopeCommand(directory, build)] : [],
    test: test ? [scopeCommand(directory, test)] : [],
    dependencies: [],
    isCheckedByAncestor,
  };
}

function detectEcosystem(
  root: ProjectDirectory,
  files: string[],
  manifests: string[],
  ecosystem: Ecosystem,
): Component[] {
  const directories = listManifestDirectories(root, manifests, ecosystem);
  if (!directories.length) return [];
  const directorySet = new Set(directories);
  const filesByDirectory = Map.groupBy(files, (file) => findNearestDirectory(directorySet, file));
  const detected: { directory: string; location: ProjectDirectory; toolchain: Toolchain }[] = [];
  for (const directory of directories) {
    const location = root.getSubdirectory(directory);
    const toolchain = ecosystem.detect({
      location,
      directory,
      files: (filesByDirectory.get(directory) ?? []).map((file) => toRelativePath(directory, file)),
      nestedDirectories: directories
        .filter((other) => other !== directory && containsPath(directory, other))
        .filter((other) => filesByDirectory.get(other)?.some((file) => ecosystem.source.test(file)))
        .map((other) => toRelativePath(directory, other)),
      ancestors: detected
        .filter((ancestor) => containsPath(ancestor.directory, directory))
        .map((ancestor) => ({ ...ancestor, relativePath: toRelativePath(ancestor.directory, directory) }))
        .reverse(),
    });
    if (toolchain && (toolchain.test || !isAuxiliaryDirectory(directory)))
      detected.push({ directory, location, toolchain });
  }
  return detected.map(({ directory, toolchain }) => toComponent(root, directory, ecosystem.name, toolchain));
}

/** Removes the steps of a Makefile that another component in its directory has. */
function removeDuplicateSteps(component: Component, components: Component[]): Component[] {
  if (component.ecosystem !== MAKE.name) return [component];
  const siblings = components.filter((other) => other !== component && other.directory === component.directory);
  const [build = [], test = []] = (['build', 'test'] as const).map((step) =>
    siblings.some((sibling) => sibling[step].length) ? [] : component[step],
  );
  return build.length || test.length ? [{ ...component, build, test }] : [];
}

/**
 * Detects the components at and below `projectDirectory`, each after those that it depends on. Files that git ignores
 * do not count, and new files do, so a component is found as soon as a task adds it.
 */
export function detectComponents(projectDirectory: string, hiddenPaths: string[] = []): Component[] {
  const root = new ProjectDirectory(path.resolve(projectDirectory), new Set(hiddenPaths));
  const files = listProjectFiles(root.dir);
  const manifests = listManifests(root, files);
  const components = ECOSYSTEMS.flatMap((ecosystem) => detectEcosystem(root, files, manifests, ecosystem));
  // Python needs no manifest. Without one, nothing says how its tests run.
  if (!components.length && files.some((file) => PYTHON_TEST_FILE.test(file)))
    return [toComponent(root, '.', PYTHON.name, { language: 'python' })];
  return linkComponents(
    root,
    components.flatMap((component) => removeDuplicateSteps(component, components)),
  );
}
