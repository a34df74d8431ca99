import path from 'node:path';
import { quotePath } from './commands';
import type { ProjectDirectory } from './project-directory';
import type { Candidate, Toolchain } from './types';

const DOTNET_SOLUTION = /\.slnx?$/;
const DOTNET_PROJECT = /\.(cs|fs|vb)proj$/;

export function detectDotnet({ location, ancestors }: Candidate): Toolchain | null {
  const listSolutions = (root: ProjectDirectory): string[] =>
    root.listNames().filter((name) => DOTNET_SOLUTION.test(name));
  const [solution] = listSolutions(location).sort();
  const file = solution ?? location.listNames().find((name) => DOTNET_PROJECT.test(name));
  if (!file) return null;
  const identity = { name: path.parse(file).name, language: 'csharp' };
  const isInSolution = ancestors.some(({ location: root, relativePath }) => {
    const text = root.readFiles(...listSolutions(root).sort().slice(0, 1));
    return text.replaceAll('\\', '/').includes(`"${relativePath}/${file}"`);
  });
  if (isInSolution) return { ...identity, isCheckedByAncestor: true };
  const hasTests = solution ?? /Test\.Sdk|xunit|nunit|mstest|tunit/i.test(location.readFiles(file));
  return {
    ...identity,
    setup: { command: `dotnet restore ${quotePath(file)}` },
    build: `dotnet build ${quotePath(file)}`,
    test: hasTests ? `dotnet test ${quotePath(file)}` : null,
  };
}
