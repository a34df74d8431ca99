// Finds database migrations that two branches added at one position. Git merges them cleanly, since their names differ.
import path from 'node:path';
import { formatList } from '../util/format';

export interface AddedFile {
  path: string;
  /** Needed only where `isAlembicRevision` is true. */
  text?: string;
}

/** `position` is what two migrations must not share. `name` is the same for the up and down files of one migration. */
interface Migration {
  directory: string;
  position: string;
  name: string;
  file: string;
}

const MIGRATION_DIRECTORY =
  /^(.*[._-])?(migrations?|migrate|changelogs?|changesets?|evolutions|drizzle|schemas?|versions|sql|db|database)([._-].*)?$/i;
const FLYWAY_NAME = /^V(\d+(?:[._]\d+)*)__.+\.\w+$/;
/** A serial number or a timestamp, which Diesel and Hasura give to a directory. */
const NUMBERED_NAME = /^v?(\d{4}-\d\d-\d\d-\d{6}|\d+(?:[._-]\d+)*)[._-]+\D/i;
/** Tools that prefix a date, or Laravel's date and time, order by the whole name and accept equal prefixes. */
const DATE_PREFIX = /^(19|20)\d\d(\d{4}$|[._-]\d\d[._-]\d\d(_\d+)?$)/;
const NON_MIGRATION_FILE = /\.(md|mdx|rst|txt|adoc|png|jpe?g|svg|snap)$/i;

export const isAlembicRevision = (file: string): boolean => /(^|\/)versions\/[^/]+\.py$/.test(file);

function parseMigration({ path: file, text = '' }: AddedFile): Migration | null {
  if (isAlembicRevision(file)) {
    const parent = /^down_revision\b[^=\n]*=\s*['"]([^'"]+)['"]/m.exec(text)?.[1];
    if (parent) return { directory: path.posix.dirname(file), position: `parent revision ${parent}`, name: file, file };
  }
  if (NON_MIGRATION_FILE.test(file)) return null;
  const segments = file.split('/');
  for (const [index, segment] of segments.entries()) {
    const parents = segments.slice(0, index);
    const isInMigrationDirectory = parents.slice(-2).some((parent) => MIGRATION_DIRECTORY.test(parent));
    const version = (FLYWAY_NAME.exec(segment) ?? (isInMigrationDirectory ? NUMBERED_NAME.exec(segment) : null))?.[1];
    if (!version || DATE_PREFIX.test(version)) continue;
    const name = segment.replace(/\.\w+$/, '').replace(/[._-](up|down|do|undo|rollback)(?=[._-]|$)/gi, '');
    return { directory: parents.join('/'), position: `version ${version}`, name, file };
  }
  return null;
}

const getPositionKey = ({ directory, position }: Migration): string =>
  `${directory}\0${position.replace(/(?<!\d)0+(?=\d)/g, '').replaceAll('_', '.')}`;

/** Django and Alembic accept two branches of history once a merge migration joins them. */
const isMergeMigration = ({ path: file, text = '' }: AddedFile): boolean =>
  /(^|\/)\d+_merge(_[^/]*)?\.py$/.test(file) || /^down_revision\b[^=\n]*=\s*[([]/m.test(text);

/**
 * Describes each conflict in a merged tree. `notInTarget` and `notInSource` are its files that each parent lacks, so a
 * duplicate that one parent already had is not reported.
 */
export function findMigrationConflicts(notInTarget: AddedFile[], notInSource: AddedFile[]): string[] {
  const joinedDirectories = new Set(
    notInTarget
      .filter((file) => isMergeMigration(file) && notInSource.some(({ path: other }) => other === file.path))
      .map((file) => path.posix.dirname(file.path)),
  );
  const groupMigrations = (files: AddedFile[]): Map<string, Migration[]> =>
    Map.groupBy(
      files.flatMap((file) => parseMigration(file) ?? []).filter(({ directory }) => !joinedDirectories.has(directory)),
      getPositionKey,
    );
  const targetGroups = groupMigrations(notInSource);
  return [...groupMigrations(notInTarget)].flatMap(([key, ours]) => {
    const theirs = (targetGroups.get(key) ?? []).filter(({ name }) =>
      ours.some((migration) => migration.name !== name),
    );
    if (!theirs.length) return [];
    const [ourFiles, theirFiles] = [ours, theirs].map((group) => formatList(group.map(({ file }) => file)));
    return `${ourFiles} and ${theirFiles} are migrations with the same ${ours[0]!.position}. Move ${ourFiles} after the last migration, and update whatever refers to it.`;
  });
}
