const isPlanningDocument = (file: string): number => Number(/(^|\/)\.(planning|claude)\//.test(file));

/** Sorts plans, summaries and reports after the code, which is what the user reviews in a diff. */
export function sortCodeFirst<File>(files: File[], getPath: (file: File) => string): File[] {
  return files.toSorted((a, b) => isPlanningDocument(getPath(a)) - isPlanningDocument(getPath(b)));
}
