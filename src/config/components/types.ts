import type { ProjectDirectory } from './project-directory';

/** A directory with a manifest. A directory with the manifests of several ecosystems is several components. */
export interface Component {
  /** A POSIX path relative to the project directory, which itself is `.`. */
  directory: string;
  ecosystem: string;
  language: string | null;
  /** The name that the manifest declares. */
  name: string | null;
  /** Shell commands, to be run in the project directory. Set-up never rewrites a current lockfile. */
  setup: string[];
  build: string[];
  test: string[];
  /** The directories of the components that this one may import. */
  dependencies: string[];
  /** Whether the commands of an enclosing component check this one. */
  isCheckedByAncestor: boolean;
}

/** A directory with a manifest of the ecosystem that examines it. */
export interface Candidate {
  location: ProjectDirectory;
  directory: string;
  /** The files of this directory that no nested manifest of the ecosystem claims, relative to it. */
  files: string[];
  /** The nested directories with a manifest of the ecosystem, relative to this one. */
  nestedDirectories: string[];
  /** The enclosing components of the ecosystem, nearest first. `relativePath` leads from there to this directory. */
  ancestors: { location: ProjectDirectory; relativePath: string; toolchain: Toolchain }[];
}

/** What a manifest implies. Commands are written for the manifest's directory. */
export interface Toolchain {
  name?: string;
  language: string | null;
  /** `location` is where the command runs, if that is not the manifest's directory. */
  setup?: { command: string; location?: ProjectDirectory } | null;
  build?: string | null;
  test?: string | null;
  isCheckedByAncestor?: boolean;
}

export interface Ecosystem {
  name: string;
  /** Matches the file name of a manifest. */
  manifest: RegExp;
  /** Matches the path of a source file. */
  source: RegExp;
  /** False if a manifest in `location`, below the project directory, is an ordinary file of the enclosing component. */
  isManifestDirectory?: (location: ProjectDirectory) => boolean;
  /** Returns null if the manifest does not make its directory a component. */
  detect: (candidate: Candidate) => Toolchain | null;
}
