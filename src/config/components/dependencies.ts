// Dependencies between components. A false dependency costs only time, so any mention in a manifest counts.
import path from 'node:path';
import { ECOSYSTEMS } from './ecosystems';
import type { ProjectDirectory } from './project-directory';
import type { Component } from './types';

/** Files besides manifests that can refer to another component. */
const REFERENCE_FILE = /^([jt]sconfig.*\.json|(vite|vitest|jest|webpack)\.config\..*|requirements.*\.txt)$/;
const SYSTEM_TEST_DIRECTORY = /(^|[/_-])(e2e|integration|acceptance|tests?)([/_-]|$)/i;

/** Python and Cargo treat `-` and `_` in a name as equal. */
const normalizeName = (name: string): string => name.toLowerCase().replaceAll('_', '-');

/** Returns the package names and path segments in the manifests of `component`. */
function readMentionedNames(root: ProjectDirectory, { directory, ecosystem }: Component): Set<string> {
  const location = root.getSubdirectory(directory);
  const manifest = ECOSYSTEMS.find(({ name }) => name === ecosystem)!.manifest;
  const files = location.listNames().filter((name) => manifest.test(name) || REFERENCE_FILE.test(name));
  const text = normalizeName(location.readFiles(...files));
  const names = text.match(/(@[\w.-]+\/)?[\w.-]+/g) ?? [];
  return new Set([...names, ...text.split(/["'/\\]/)]);
}

/** Returns `components` with their dependencies, in topological order. A cycle is cut arbitrarily. */
export function linkComponents(root: ProjectDirectory, components: Component[]): Component[] {
  const nested = components.filter(({ directory }) => directory !== '.');
  if (!nested.length) return components;
  const linked = components.map((component) => {
    const mentionedNames = readMentionedNames(root, component);
    const isDependency = ({ directory, name }: Component): boolean =>
      directory !== component.directory &&
      (SYSTEM_TEST_DIRECTORY.test(component.directory) ||
        [name, path.posix.basename(directory)].some((word) => word && mentionedNames.has(normalizeName(word))));
    return { ...component, dependencies: [...new Set(nested.filter(isDependency).map(({ directory }) => directory))] };
  });
  const byDirectory = Map.groupBy(linked, ({ directory }) => directory);
  const visited = new Set<Component>();
  const visit = (component: Component): Component[] => {
    if (visited.has(component)) return [];
    visited.add(component);
    return [...component.dependencies.flatMap((directory) => byDirectory.get(directory)!.flatMap(visit)), component];
  };
  return [...(byDirectory.get('.') ?? []), ...linked].flatMap(visit);
}
