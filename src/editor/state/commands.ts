import type { Offer } from './offers';

/**
 * Every command, without its `ralphWorktrees.` prefix. The handlers are typed by this, and a test checks package.json
 * against it.
 */
export const COMMAND_NAMES = [
  'newTask',
  'runPlans',
  'generate',
  'generatePhase',
  'previewFiles',
  'openWorktree',
  'startLoop',
  'runPhase',
  'runMilestone',
  'runOnActions',
  'bringHome',
  'setUpActions',
  'pauseLoop',
  'resumeLoop',
  'stopLoop',
  'retryNow',
  'acceptTask',
  'skipPlan',
  'discardRun',
  'editPlan',
  'sendNote',
  'requestChanges',
  'addComment',
  'editComment',
  'saveComment',
  'cancelCommentEdit',
  'deleteComment',
  'addTests',
  'runApp',
  'showControls',
  'showRun',
  'showLog',
  'showChanges',
  'rewind',
  'showPhaseGraph',
  'merge',
  'mergeWith',
  'createPullRequest',
  'undoMerge',
  'cleanUp',
  'startPrp',
  'watchIssues',
  'stopWatchingIssues',
  'reviewGate',
  'showReview',
  'showArtifacts',
  'auditBranch',
  'checkSetup',
  'openConfiguration',
  'allowInSandbox',
  'trySample',
] as const;

export type CommandName = (typeof COMMAND_NAMES)[number];

/**
 * VS Code passes the focused row to a command in a view's title. So these are registered there as `title.<name>`, which
 * drops the argument.
 */
export const TITLE_COMMANDS: readonly CommandName[] = [
  'newTask',
  'runPlans',
  'runMilestone',
  'checkSetup',
  'runOnActions',
  'setUpActions',
  'openConfiguration',
  'startPrp',
  'watchIssues',
  'showArtifacts',
  'cleanUp',
  'showLog',
];

export interface Control {
  command: CommandName;
  title: string;
  icon: string;
}

/** The button for each offer, in order of use. */
const CONTROLS: Partial<Record<Offer, Control>> = {
  review: { command: 'reviewGate', title: 'Review Gate', icon: 'bell-dot' },
  toCheck: { command: 'showReview', title: 'Show Review', icon: 'checklist' },
  start: { command: 'startLoop', title: 'Start Loop', icon: 'play' },
  runPhase: { command: 'runPhase', title: 'Run Phase', icon: 'run-all' },
  runMilestone: { command: 'runMilestone', title: 'Run Milestone', icon: 'rocket' },
  resume: { command: 'resumeLoop', title: 'Resume Loop', icon: 'debug-continue' },
  editPlan: { command: 'editPlan', title: 'Edit Plan', icon: 'edit' },
  accept: { command: 'acceptTask', title: 'Accept Task', icon: 'check' },
  skip: { command: 'skipPlan', title: 'Skip Plan', icon: 'debug-step-over' },
  retry: { command: 'retryNow', title: 'Retry Now', icon: 'debug-restart' },
  merge: { command: 'merge', title: 'Merge', icon: 'git-merge' },
  run: { command: 'showRun', title: 'Show Run', icon: 'pulse' },
  pause: { command: 'pauseLoop', title: 'Pause Loop', icon: 'debug-pause' },
  stop: { command: 'stopLoop', title: 'Stop Loop', icon: 'debug-stop' },
  home: { command: 'bringHome', title: 'Bring Home', icon: 'cloud-download' },
  note: { command: 'sendNote', title: 'Send Note to Agent', icon: 'comment' },
  changes: { command: 'showChanges', title: 'Show Changes', icon: 'diff-multiple' },
};

/** Merging an unfinished run is for manual changes: the menus offer it, the buttons do not. */
export function listControls(offers: Offer[]): Control[] {
  const shownOffers = offers.filter((offer) => offer !== 'merge' || offers.includes('finished'));
  // An idle run has a review to show, with or without open items.
  if (offers.includes('report') && !offers.includes('pause')) shownOffers.push('toCheck');
  return Object.entries(CONTROLS).flatMap(([offer, control]) => (shownOffers.includes(offer as Offer) ? control : []));
}
