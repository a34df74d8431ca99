import type { Icon } from './labels';
import type { Offer } from './offers';
import type { CommandTarget, ProjectState } from './project-state';

/** A row of a tree, as plain data. It is also the target of the commands in its menus. */
export interface Row extends CommandTarget {
  /** Unique among its siblings, and stable, so that the row stays selected and expanded. */
  key: string;
  label: string;
  description?: string;
  tooltip?: string;
  icon?: Icon;
  offers?: Offer[];
  /** A click opens a file of the project or a web page, or runs a command on the row. */
  click?:
    | { file: string; line: number }
    | { url: string }
    | 'showRun'
    | 'showChanges'
    | 'showArtifacts'
    | 'reviewGate'
    | 'showReview';
  children?: () => Row[];
  expanded?: boolean;
}

/** Only HTTP(S) URLs are clickable, as an external link could be a `command:` or a `file:` URI. */
export const toUrlClick = (url: string): Row['click'] => (/^https?:\/\//i.test(url) ? { url } : undefined);

/** The rows themselves for one project; under each project's name for several. */
export function buildProjectRows<P extends ProjectState>(projects: P[], buildRows: (project: P) => Row[]): Row[] {
  const nonEmpty = projects.map((project) => ({ project, rows: buildRows(project) })).filter(({ rows }) => rows.length);
  if (projects.length === 1) return nonEmpty.flatMap(({ rows }) => rows);
  return nonEmpty.map(({ project: { root, name }, rows }) => ({
    root,
    key: root,
    label: name,
    tooltip: root,
    icon: { id: 'root-folder' },
    children: () => rows,
    expanded: true,
  }));
}

/** Returns a function from a row's key path to its children, which builds each list of rows once. */
export function createRowLookup(buildRootRows: () => Row[]): (keyPath: string[]) => Row[] {
  const rowsByPath = new Map<string, Row[]>();
  return function getRows(keyPath): Row[] {
    const cacheKey = JSON.stringify(keyPath);
    const findParent = (): Row | undefined => getRows(keyPath.slice(0, -1)).find(({ key }) => key === keyPath.at(-1));
    const rows = rowsByPath.get(cacheKey) ?? (keyPath.length ? findParent()?.children?.() : buildRootRows()) ?? [];
    rowsByPath.set(cacheKey, rows);
    return rows;
  };
}
