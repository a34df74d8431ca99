import fs from 'node:fs';
import path from 'node:path';
import { listDirectory, readJson, readText } from '../../util/files';

interface PackageJson {
  name?: unknown;
  packageManager?: unknown;
  workspaces?: unknown;
  jest?: unknown;
  scripts?: Record<string, unknown> | null;
  dependencies?: object;
  devDependencies?: object;
}

/** File queries for project detection. */
export class ProjectDirectory {
  constructor(
    readonly dir: string,
    /** Absolute paths that `hasEntry` treats as absent. */
    private readonly hiddenPaths: ReadonlySet<string> = new Set(),
    private readonly parent?: ProjectDirectory,
  ) {}

  /** `relativePath` is a POSIX path to this directory or to one below it. */
  getSubdirectory(relativePath: string): ProjectDirectory {
    const names = relativePath === '.' ? [] : relativePath.split('/');
    return names.reduce<ProjectDirectory>(
      (parent, name) => new ProjectDirectory(path.join(parent.dir, name), this.hiddenPaths, parent),
      this,
    );
  }

  hasEntry(...names: string[]): boolean {
    return names
      .map((name) => path.join(this.dir, name))
      .some((file) => !this.hiddenPaths.has(file) && fs.existsSync(file));
  }

  listNames(): string[] {
    return listDirectory(this.dir);
  }

  readPackageJson(): PackageJson {
    return readJson(path.join(this.dir, 'package.json')) ?? {};
  }

  /** Returns the files' joined text. Missing files are skipped. */
  readFiles(...names: string[]): string {
    return names.flatMap((name) => readText(path.join(this.dir, name)) ?? []).join('\n');
  }

  /** Lists this directory and its ancestors up to the repository root, or outside a repository up to the project's. */
  listUpToRepositoryRoot(): ProjectDirectory[] {
    if (this.parent && !this.hasEntry('.git')) return [this, ...this.parent.listUpToRepositoryRoot()];
    const directories: ProjectDirectory[] = [this];
    for (let current = directories[0]!; !current.hasEntry('.git'); directories.push(current)) {
      if (path.dirname(current.dir) === current.dir) return [this];
      current = new ProjectDirectory(path.dirname(current.dir), this.hiddenPaths);
    }
    return directories;
  }
}
