// Audits held work again after the repair of an issue that was reported on it.
import { resolveFindings } from '../../audit/audit-change';
import type { Finding } from '../../audit/change/types';
import type { RunReader } from '../../run-context/context';
import type { QuestionSpec } from '../../runs/model/events';
import type { Run } from '../../runs/model/model';
import type { ReviewItem } from '../../runs/model/review-items';
import { formatList } from '../../util/format';
import { listValidationCommands } from '../../verification/checks';
import { collectFindings, formatFindings } from '../../verification/findings';

/** Builds the question that replaces a held item, if none of its findings applies to `repairCommit`. */
export async function buildRestoredQuestion(
  ctx: RunReader,
  { item, owner }: ReviewItem<Run>,
  repairCommit: string,
): Promise<QuestionSpec | undefined> {
  const { from, commit, task, judgement } =
    owner.iterations.find(({ number }) => String(number) === item.revision) ?? {};
  if (item.kind !== 'held' || !from || !commit || !judgement?.kept) return undefined;
  const { kept, files } = judgement;
  const criteria = owner.spec.tasks[task ?? -1] ?? { text: '', files: [] };
  const auditCommit = async (tree: string): Promise<Finding[]> => {
    const { findings } = await collectFindings(ctx, { from, tree, files }, criteria, listValidationCommands(owner));
    return resolveFindings(findings, {}).filter(({ severity }) => severity === 'held');
  };
  // A finding that the audit cannot reproduce came from running the checks, so its absence proves nothing.
  const originalFindings = await auditCommit(commit);
  if (!kept.every((finding) => formatFindings(originalFindings, 'held').includes(finding))) return undefined;
  const heldFiles = [...new Set(originalFindings.map(({ file }) => file))];
  if ((await auditCommit(repairCommit)).some(({ file }) => heldFiles.includes(file))) return undefined;
  return {
    kind: 'held',
    revision: item.revision,
    title: `A repair restored ${formatList(heldFiles, 3)}`,
    reason: 'The change that was flagged is no longer in the work.',
    findings: [],
  };
}
