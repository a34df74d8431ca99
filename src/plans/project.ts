import fs from 'node:fs';
import path from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { toPosix } from '../util/files';
import { computeDigest } from '../util/text';
import { listEntryNames } from './formats/common/directories';
import {
  type LoadedPlan,
  type ParsedPlan,
  type PlanFile,
  type PlanFormat,
  type PlanProgress,
} from './formats/common/types';
import { FORMATS, PROJECT_MARKERS } from './formats/registry';
import { MAX_PLANS } from './model/limits';
import type { Plan } from './model/types';
import type { ProjectShape } from './parsing/author-root';
import { FileCache, readFileStamp } from './file-cache';
import { buildPlans, createUnreadablePlan, loadPlan, loadProgress } from './load';

const MAX_BLOCKING_MS = 40;

/** Lists `directory` and its ancestors within the repository, nearest first. */
function listAncestors(directory: string): string[] {
  const isLast = fs.existsSync(path.join(directory, '.git')) || directory === path.dirname(directory);
  return [directory, ...(isLast ? [] : listAncestors(path.dirname(directory)))];
}

/** Finds the nearest directory at or above `startDirectory` that has a format's marker or, if none does, a plan. */
export function findProjectRoot(startDirectory: string): string | null {
  const directories = listAncestors(path.resolve(startDirectory));
  const hasMarker = (directory: string): boolean =>
    PROJECT_MARKERS.some((marker) => fs.existsSync(path.join(directory, marker, path.sep)));
  const hasPlan = (directory: string): boolean =>
    FORMATS.some((format) => [...format.discover(directory)].flat().length > 0);
  return directories.find(hasMarker) ?? directories.find(hasPlan) ?? null;
}

function readProjectShape(projectRoot: string): ProjectShape {
  return { name: path.basename(path.resolve(projectRoot)), entries: listEntryNames(projectRoot) };
}

function parseWithinLimit(
  format: PlanFormat,
  projectRoot: string,
  file: PlanFile,
  project: ProjectShape,
  planIndex: number,
): ParsedPlan {
  if (planIndex < MAX_PLANS) return loadPlan(format, projectRoot, file, project);
  return createUnreadablePlan(file, `the project has more than ${MAX_PLANS} plans. Remove old ones`);
}

/**
 * Reads a project's plans, in each format's order. Never throws: an invalid plan is returned with its problems. If `near` is a
 * plan's path or `folder`, only the plans of that folder and their dependencies are read. For a worktree, pass the `name` of the
 * project directory, which paths in the plans may contain. For a copy of only the planning files, pass the project
 * directory as `checkoutRoot`.
 */
export function readPlans(
  projectRoot: string,
  { near, name, checkoutRoot = projectRoot }: { near?: string; name?: string; checkoutRoot?: string } = {},
): Plan[] {
  const nearPath = near && toPosix(path.relative(projectRoot, path.resolve(projectRoot, near)));
  const project = { ...readProjectShape(checkoutRoot), ...(name && { name }) };
  const loaded = new Map<PlanFile, LoadedPlan>();
  return FORMATS.flatMap((format) => {
    const files = [...format.discover(projectRoot)].flat();
    const directory = files.find(({ location }) => location.path === nearPath)?.location.folder ?? nearPath;
    const requestedFiles = directory ? files.filter(({ location }) => location.folder === directory) : files;
    return buildPlans(format, files, requestedFiles, (file) => {
      const plan = loaded.get(file) ?? {
        ...parseWithinLimit(format, projectRoot, file, project, loaded.size),
        progress: loadProgress(format, projectRoot, file),
      };
      loaded.set(file, plan);
      return plan;
    });
  });
}

/** The directory that caches parsed plans between sessions, and the program that parses them. */
export interface PlanStore {
  directory: string;
  program: string;
}

/** A project's plans, kept up to date without blocking the editor. */
export class PlanIndex {
  private currentPlans: Plan[] = [];
  private lastRefresh: Promise<unknown> = Promise.resolve();
  private readonly parsedCache = new FileCache<ParsedPlan>();
  private readonly progressCache = new FileCache<PlanProgress>();

  private readonly cacheStore: { file: string; key: string } | undefined;

  constructor(
    private readonly projectRoot: string,
    store?: PlanStore,
  ) {
    // Only the editor passes `store`. Parsing has no hot spot to optimise, so the results are cached across restarts.
    this.cacheStore = store && {
      file: path.join(store.directory, `plans-${computeDigest(projectRoot)}.json`),
      key: JSON.stringify([readFileStamp(store.program), readProjectShape(projectRoot)]),
    };
    if (this.cacheStore) this.parsedCache.restore(this.cacheStore.file, this.cacheStore.key);
  }

  get plans(): Plan[] {
    return this.currentPlans;
  }

  /** Rereads the files that changed, and resolves to whether `plans` changed. Overlapping calls are serialized. */
  async refresh(): Promise<boolean> {
    const reload = (): Promise<boolean> => this.reloadPlans();
    const result = this.lastRefresh.then(reload, reload);
    this.lastRefresh = result;
    return result;
  }

  /** Saves the parse cache, so that the next `PlanIndex` skips unchanged files. */
  save(): void {
    // Beyond `MAX_PLANS`, a plan's parse result depends on how many plans precede it.
    if (this.cacheStore && this.currentPlans.length <= MAX_PLANS)
      this.parsedCache.save(this.cacheStore.file, this.cacheStore.key);
  }

  private async reloadPlans(): Promise<boolean> {
    const project = readProjectShape(this.projectRoot);
    const loaded = new Map<PlanFile, LoadedPlan>();
    let sliceStart = performance.now();
    const plans: Plan[] = [];
    for (const format of FORMATS) {
      const files: PlanFile[] = [];
      for (const directoryFiles of format.discover(this.projectRoot)) {
        for (const file of directoryFiles) {
          files.push(file);
          loaded.set(file, this.loadCachedPlan(format, file, project, loaded.size));
          if (performance.now() - sliceStart < MAX_BLOCKING_MS) continue;
          await yieldToEventLoop();
          sliceStart = performance.now();
        }
      }
      plans.push(...buildPlans(format, files, files, (file) => loaded.get(file) as LoadedPlan));
    }
    this.parsedCache.dropUnused();
    this.progressCache.dropUnused();
    if (isDeepStrictEqual(plans, this.currentPlans)) return false;
    this.currentPlans = plans;
    return true;
  }

  private loadCachedPlan(format: PlanFormat, file: PlanFile, project: ProjectShape, planIndex: number): LoadedPlan {
    const { projectRoot } = this;
    const plan = path.join(projectRoot, file.location.path);
    const summary = path.join(projectRoot, file.location.summaryPath ?? '');
    const readProgress = (): PlanProgress => loadProgress(format, projectRoot, file);
    return {
      ...this.parsedCache.get(plan, () => parseWithinLimit(format, projectRoot, file, project, planIndex)),
      progress: file.hasSummary ? this.progressCache.get(summary, readProgress) : readProgress(),
    };
  }
}
