import path from 'node:path';
import { isBelowTestDirectory } from './paths';
import type { Candidate, Toolchain } from './types';

/** Returns the nearest wrapper script that `candidate` or an enclosing component has, or else `program`. */
function findWrapper({ location, ancestors }: Candidate, wrapper: string, program: string): string {
  if (location.hasEntry(wrapper)) return `./${wrapper}`;
  const owner = ancestors.find((ancestor) => ancestor.location.hasEntry(wrapper));
  return owner ? `${owner.relativePath.replace(/[^/]+/g, '..')}/${wrapper}` : program;
}

const GRADLE_SETTINGS = ['settings.gradle', 'settings.gradle.kts'];
const GRADLE_MANIFESTS = [...GRADLE_SETTINGS, 'build.gradle', 'build.gradle.kts'];

export function detectGradle(candidate: Candidate): Toolchain | null {
  const { location, directory, ancestors } = candidate;
  const isSubproject =
    path.posix.basename(directory) === 'buildSrc' ||
    (!location.hasEntry(...GRADLE_SETTINGS) && ancestors.some((root) => root.location.hasEntry(...GRADLE_SETTINGS)));
  if (isSubproject) return { language: 'java', isCheckedByAncestor: true };
  if (isBelowTestDirectory(directory)) return null;
  const gradle = findWrapper(candidate, 'gradlew', 'gradle');
  return { language: 'java', build: `${gradle} assemble`, test: `${gradle} test` };
}

export function detectMaven(candidate: Candidate): Toolchain | null {
  const { location, directory, ancestors } = candidate;
  const isModule = ancestors.some(({ location: root, relativePath }) =>
    [...root.readFiles('pom.xml').matchAll(/<module>([^<]*)</g)].some(
      (match) => path.posix.normalize(`${match[1]!.trim()}/`) === `${relativePath}/`,
    ),
  );
  if (isModule) return { language: 'java', isCheckedByAncestor: true };
  // A project with both build systems has one set of tests.
  if (isBelowTestDirectory(directory) || location.hasEntry(...GRADLE_MANIFESTS)) return null;
  const maven = findWrapper(candidate, 'mvnw', 'mvn');
  return { language: 'java', build: `${maven} package -DskipTests`, test: `${maven} test` };
}
