// Constants that the journal and the webview protocol share. This module must not depend on Node.

export const RUN_STATES = [
  'ready',
  'queued',
  'running',
  'limited',
  'waiting',
  'paused',
  'stopped',
  'interrupted',
  'stuck',
  'done',
  'merged',
  'discarded',
] as const;
export const GATE_KINDS = [
  'checkpoint',
  'held',
  'permission',
  'conflict',
  'verification',
  'plan',
  'pr',
  'check',
] as const;
export const ITEM_KINDS = [
  'checkpoint',
  'human-check',
  'verification',
  'held',
  'check',
  'unverified',
  'plans',
  'finding',
] as const;
export const ITEM_STATES = ['open', 'passed', 'skipped', 'issue'] as const;
export const RUN_KINDS = ['plan', 'phase', 'milestone', 'prp'] as const;
export const PROOF_KINDS = ['check', 'test'] as const;
export const VERDICTS = ['verified', 'unverified', 'failed', 'held'] as const;
