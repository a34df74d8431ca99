// POSIX paths relative to the project directory, which itself is `.`.

export function containsPath(directory: string, file: string): boolean {
  return directory === '.' || file === directory || file.startsWith(`${directory}/`);
}

/** Returns the nearest of `directories` that contains `file`. */
export function findNearestDirectory(directories: ReadonlySet<string>, file: string): string | undefined {
  for (let end = file.length; end > 0; end = file.lastIndexOf('/', end - 1))
    if (directories.has(file.slice(0, end))) return file.slice(0, end);
  return directories.has('.') ? '.' : undefined;
}

/** Directories of installed packages, whether or not git ignores them. */
export const INSTALL_DIRECTORIES = ['node_modules', 'bower_components', '.venv', 'venv', 'site-packages', 'Pods'];

const FOREIGN_DIRECTORY =
  /^(\..+|vendor(ed)?|third[-_]?party|dist|_?examples?|samples|(.*[-_])?fixtures?_*|__mocks__|test[-_]?data|fuzz|.*\{\{.*)$/i;
/** Each is also a plausible package name, so only the directories below it are foreign. */
const FOREIGN_PARENT_DIRECTORY = /^(templates?|demos?|playgrounds?|starters?|deps|external|resources)$/i;

/** Whether `directory` is, or is inside, vendored code, an example, a template or a fixture. */
export function isForeignDirectory(directory: string): boolean {
  const names = directory === '.' ? [] : directory.split('/');
  return names.some(
    (name, index) =>
      INSTALL_DIRECTORIES.includes(name) ||
      FOREIGN_DIRECTORY.test(name) ||
      (index < names.length - 1 && FOREIGN_PARENT_DIRECTORY.test(name)),
  );
}

/** Whether `directory` is below a test directory, where a manifest is usually a test's input. */
export const isBelowTestDirectory = (directory: string): boolean => /(^|\/)(_*tests?_*|specs?)\//i.test(directory);

/** Whether `directory` holds documentation or tooling, whose set-up and build the product does not need. */
export const isAuxiliaryDirectory = (directory: string): boolean =>
  /^(docs?|documentation|website|bench(marks?)?|scripts?|hack|demos?|playground)(\/|$)/i.test(directory);
