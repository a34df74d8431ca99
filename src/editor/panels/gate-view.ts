import type { Client } from '../../client/client';
import { createPatch } from '../../git/objects';
import { removeResumeSignal } from '../../plans/formats/gsd/plan/task-elements';
import { parseArtifact } from '../../prp/parse';
import type { Run } from '../../runs/model/model';
import { findOpenGate, findQuestionUrl, listQuestionOptions, type Question } from '../../runs/model/questions';
import { hasSamePrograms } from '../../shell/same-programs';
import { readText } from '../../util/files';
import type { GateDetails, GateView } from '../../webview/protocol/views';
import { readAttachments } from './attachments';
import { findGateDiff, listConflictFiles } from './conflict-edits';
import { buildDocumentView, getRunFilesDirectory, resolveFileInside } from './documents';
import type { Memo } from '../state/memo';
import { getRunHeading, toLink } from './subject';

/** The multi-diff editor shows the rest. */
const MAX_PATCH_LENGTH = 200_000;

export async function buildGateView(client: Client, run: Run, memo: Memo): Promise<GateView> {
  const answer = run.answers.at(-1);
  const gate = findOpenGate(run);
  return {
    kind: 'gate',
    ...getRunHeading(run),
    state: run.state,
    reason: run.reason,
    issue: toLink(run.issue),
    planPath: run.plan?.path ?? null,
    gate: gate ? await buildGateDetails(client, run, gate, memo) : null,
    lastAnswer: answer
      ? { title: answer.question.title, approved: answer.approved, note: answer.note, by: answer.by }
      : null,
  };
}

export async function buildGateDetails(client: Client, run: Run, gate: Question, memo: Memo): Promise<GateDetails> {
  const kind = gate.kind as GateDetails['kind'];
  const { revision, title, reason, openedAt, document } = gate;
  const diff = await findGateDiff(client, run, gate, memo);
  const { findings = [] } = gate;
  const { commands = [], rules = [] } = gate.kind === 'permission' ? gate : {};
  const version = `${gate.number} ${revision}`;
  const directory = getRunFilesDirectory(run);
  const lastAnswer = run.answers.at(-1);
  const wasRejected =
    lastAnswer && !lastAnswer.approved && lastAnswer.question.kind === kind && lastAnswer.question.task === gate.task;
  const correction = gate.kind === 'check' ? gate.correction : null;
  const documentPath = kind === 'plan' && document && resolveFileInside(directory, document.path);
  return {
    kind,
    revision,
    title,
    reason,
    openedAt,
    findings,
    commands,
    rules,
    correction: correction && { ...correction, wasRun: hasSamePrograms(correction.original, correction.proposed) },
    // A correction's sections are its two commands, which are shown with nothing hidden instead.
    sections: correction ? [] : removeResumeSignal(gate.sections),
    questionKey: `${run.answers.length} ${kind} ${gate.task}`,
    attachments: await memo.get(`attachments ${run.id}`, version, () =>
      readAttachments(client.stateDirectory, gate.attachments),
    ),
    conflicts: listConflictFiles(run, gate),
    options: listQuestionOptions(gate),
    url: findQuestionUrl(gate) ?? null,
    patch: diff ? await memo.get('patch', `${diff.from} ${diff.to}`, () => readPatch(client, diff)) : null,
    document: document
      ? await memo.get('document', version, () =>
          buildDocumentView(parseArtifact(document.path, document.text), directory),
        )
      : null,
    revised: document?.previous === undefined ? null : { before: document.previous, after: document.text },
    editedSince: documentPath ? readText(documentPath) !== document.text.replace(/\r\n?/g, '\n') : false,
    rejectionNote: wasRejected ? lastAnswer.note : '',
  };
}

export async function readPatch(
  client: Client,
  { from, to }: NonNullable<Question['diff']>,
): Promise<GateDetails['patch']> {
  // A gate must stay answerable when git cannot produce the patch. Opening the changes then reports the error.
  const text = await createPatch(client.project.checkout, from, to).catch(() => null);
  if (text === null) return { text: '', isTruncated: true };
  if (text.length <= MAX_PATCH_LENGTH) return { text, isTruncated: false };
  // Truncate at a hunk or file boundary, as only whole hunks can be parsed.
  const end = Math.max(
    text.lastIndexOf('\n@@ ', MAX_PATCH_LENGTH),
    text.lastIndexOf('\ndiff --git ', MAX_PATCH_LENGTH),
    0,
  );
  return { text: text.slice(0, end), isTruncated: true };
}
