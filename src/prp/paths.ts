// The properties of an artifact that are derived from its path.

export type ArtifactKind = 'investigation' | 'plan' | 'report' | 'review' | 'prd' | 'other';

export interface ArtifactRef {
  /** POSIX path relative to the project root. */
  path: string;
  kind: ArtifactKind;
  /** It is in a `completed/` directory, regardless of its checkboxes. */
  completed: boolean;
}

export const ARTIFACTS_DIRECTORY = '.claude/PRPs';

const KINDS = new Map<string, ArtifactKind>([
  ['issues', 'investigation'],
  ['investigations', 'investigation'],
  ['plans', 'plan'],
  ['reports', 'report'],
  ['reviews', 'review'],
  ['prds', 'prd'],
]);

/** Null for anything but Markdown under `.claude/PRPs/`. */
export function findArtifactKind(path: string): ArtifactKind | null {
  if (!path.startsWith(`${ARTIFACTS_DIRECTORY}/`) || !/\.md$/i.test(path)) return null;
  const parts = path.slice(ARTIFACTS_DIRECTORY.length + 1).split('/');
  if (path.split(/[\\/]/).includes('..')) return null;
  return KINDS.get(parts[0] ?? '') ?? 'other';
}

export function createArtifactRef(path: string): ArtifactRef {
  return { path, kind: findArtifactKind(path) ?? 'other', completed: path.includes('/completed/') };
}

/**
 * Returns the file's name without the parts that only indicate its kind: `cart` for `cart.plan.md` and
 * `cart-report.md`.
 */
export function getArtifactSlug(path: string): string {
  const name = path.slice(path.lastIndexOf('/') + 1).replace(/\.md$/i, '');
  return name.replace(/(?:[.-](?:plan|prd))?(?:-(?:report|review))?$/i, '').replace(/^investigation-/i, '') || name;
}
