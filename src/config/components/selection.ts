// Pure queries on detected components. Every path is a POSIX path relative to the project directory.
import path from 'node:path';
import { ECOSYSTEMS, MAKE } from './ecosystems';
import { containsPath, findNearestDirectory, isAuxiliaryDirectory, isForeignDirectory } from './paths';
import type { Component } from './types';

/** Returns `initial` and every component that is transitively related to one of them, in the order of `components`. */
function computeClosure(
  components: Component[],
  initial: Component[],
  isRelated: (member: Component, other: Component) => boolean,
): Component[] {
  const closure = new Set(initial);
  for (const member of closure) for (const other of components) if (isRelated(member, other)) closure.add(other);
  return components.filter((component) => closure.has(component));
}

export function listSetupCommands(components: Component[]): string[] {
  return [...new Set(components.flatMap(({ setup }) => setup))];
}

/**
 * Lists the commands that check `selected`: builds first, including those of their dependencies, then tests. Tests may
 * import build output, so a build's cached result does not replace running it in the worktree where they run.
 */
export function listCheckCommands(components: Component[], selected: Component[] = components): string[] {
  const built = computeClosure(components, selected, (member, { directory }) =>
    member.dependencies.includes(directory),
  );
  return [...new Set([...built.flatMap(({ build }) => build), ...selected.flatMap(({ test }) => test)])];
}

/**
 * Selects the components that a change to `changedPaths` can affect: those in the nearest directory with a manifest,
 * those nested in it, those that enclose them, and their dependants. A path outside every component affects all.
 */
export function selectAffectedComponents(components: Component[], changedPaths: string[]): Component[] {
  const directories = new Set(components.map(({ directory }) => directory));
  const owners = [...new Set(changedPaths.map((file) => findNearestDirectory(directories, file) ?? '.'))];
  if (changedPaths.some((file) => file.startsWith('../'))) return components;
  return computeClosure(
    components,
    components.filter(({ directory }) => owners.some((owner) => containsPath(owner, directory))),
    (member, other) => containsPath(other.directory, member.directory) || other.dependencies.includes(member.directory),
  );
}

export interface UncoveredSource {
  /** Null for files that no manifest of their language encloses. */
  component: Component | null;
  files: string[];
}

const hasChecks = ({ build, test }: Component): boolean => build.length + test.length > 0;

/** Lists the components that have checks, and those that such a component imports. */
function listCheckedComponents(components: Component[]): Component[] {
  return computeClosure(
    components,
    components.filter((component) => hasChecks(component) || component.isCheckedByAncestor),
    // An enclosing manifest mentions a directory for many reasons, so `isCheckedByAncestor` decides for it.
    (member, other) =>
      other.ecosystem === member.ecosystem &&
      member.dependencies.includes(other.directory) &&
      !containsPath(member.directory, other.directory),
  );
}

/**
 * Groups by component the source files among `changedPaths` that no detected build or test covers. Documentation,
 * scripts, examples and vendored code are not source.
 */
export function listUncoveredSources(components: Component[], changedPaths: string[]): UncoveredSource[] {
  const checked = new Set(listCheckedComponents(components));
  const uncovered = changedPaths.flatMap((file) => {
    const ecosystems = ECOSYSTEMS.filter(({ source }) => source.test(file)).map(({ name }) => name);
    const enclosing = components.filter(({ directory }) => containsPath(directory, file));
    const owner = enclosing
      .filter(({ ecosystem }) => ecosystems.includes(ecosystem))
      .sort((a, b) => path.posix.join('/', b.directory).length - path.posix.join('/', a.directory).length)
      .at(0);
    const isCovered =
      (owner && checked.has(owner)) || enclosing.some(({ ecosystem, test }) => ecosystem === MAKE.name && test.length);
    const directory = path.posix.dirname(file);
    const isSource = ecosystems.length > 0 && !isAuxiliaryDirectory(directory) && !isForeignDirectory(directory);
    return isSource && !isCovered ? { file, component: owner ?? null } : [];
  });
  return [...Map.groupBy(uncovered, ({ component }) => component)].map(([component, entries]) => ({
    component,
    files: entries.map(({ file }) => file),
  }));
}
