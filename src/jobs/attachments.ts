// Saves the files that the user is to look at, since a worktree may be gone by the time of the review.
import path from 'node:path';
import { listFieldValues } from '../agents/common/exit-signal';
import { relocateText } from '../plans/parsing/author-root';
import { redactBytes } from '../redaction/redactor';
import { listRunWithDescendants, recordNotice, type RunWriter } from '../run-context/context';
import { layout } from '../runs/journal/layout';
import type { Attachment, QuestionSpec } from '../runs/model/events';
import type { Iteration } from '../runs/model/model';
import { getProjectDirectory } from '../runs/model/paths';
import { tryOrNull } from '../util/errors';
import { toPosix, tryLstat } from '../util/files';
import { toSingleLine } from '../util/format';
import { computeDigest } from '../util/text';
import { readContainedFile } from '../worktrees/contained-file';
import { putFile } from '../worktrees/files';

const MAX_ATTACHMENT_BYTES = 10 * 2 ** 20;
const MAX_ATTACHMENT_COUNT = 20;
const HUMAN_CHECK_KINDS: QuestionSpec['kind'][] = ['human-check', 'checkpoint', 'verification'];

/** `files` are absolute, or relative to the project. One that cannot be saved gets a notice. */
function saveAttachments(ctx: RunWriter, files: string[]): Attachment[] {
  const { run, services } = ctx;
  const projectDirectory = getProjectDirectory(run);
  const absolutePaths = new Set(files.map((file) => path.resolve(projectDirectory, file)));
  return [...absolutePaths].flatMap((file, index) => {
    const name = toPosix(path.relative(projectDirectory, file));
    const content =
      index < MAX_ATTACHMENT_COUNT
        ? readContainedFile(run.worktree, file, MAX_ATTACHMENT_BYTES)
        : { error: `the limit is ${MAX_ATTACHMENT_COUNT} files` };
    if ('error' in content) {
      recordNotice(ctx, `${toSingleLine(name)} was not attached: ${content.error}.`);
      return [];
    }
    const directory = layout.getAttachmentsDirectory(services.stateDirectory, run.id);
    const copy = path.join(directory, computeDigest(content), path.basename(file));
    putFile(copy, redactBytes(content));
    return { name, path: toPosix(path.relative(services.stateDirectory, copy)) };
  });
}

/** Saves the files that the `ATTACH` lines of the agent of `iteration` name. */
export function saveIterationAttachments(ctx: RunWriter, { number, agent }: Iteration): void {
  const attachments = saveAttachments(ctx, listFieldValues(agent?.message ?? '', 'ATTACH'));
  if (attachments.length) ctx.record({ type: 'attached', iteration: number, attachments });
}

/** Lists the code spans, quoted texts and words of `text` that have the form of a file's path. */
function listPathCandidates(text: string): string[] {
  const quoted = [...text.matchAll(/[`"]([^`"\n]+)[`"]/g)].map(([, content = '']) => content);
  const words = text.split(/[\s`"'()<>[\],;]+/).map((word) => word.replace(/^file:\/\/|(:\d+)?[.:!?]*$/g, ''));
  return [...quoted, ...words].filter((candidate) => /[./]/.test(candidate));
}

/** A question about one iteration shows its attachments, and a question about the work so far shows all of them. */
function listAgentAttachments(ctx: RunWriter, { kind, task }: QuestionSpec): Attachment[] {
  const coversAllWork = kind === 'checkpoint' || kind === 'verification';
  return (coversAllWork ? listRunWithDescendants(ctx) : [ctx.run])
    .flatMap(({ iterations }) => iterations)
    .filter((iteration) => iteration.commit && !iteration.rewound && (coversAllWork || iteration.task === task))
    .flatMap(({ attachments = [] }) => attachments);
}

/** Returns `question` with what agents attached and, for a human check, the existing files that it names. */
export function addAttachments(ctx: RunWriter, question: QuestionSpec): QuestionSpec {
  const projectDirectory = getProjectDirectory(ctx.run);
  const sections = HUMAN_CHECK_KINDS.includes(question.kind) ? (question.sections ?? []) : [];
  const text = sections.flatMap(({ title, body }) => (title === 'What was built' ? [] : body)).join('\n');
  const namedFiles = listPathCandidates(relocateText(text, ctx.run.spec.authorRoots, projectDirectory)).filter(
    (candidate) => tryOrNull(() => tryLstat(path.resolve(projectDirectory, candidate)))?.isDirectory() === false,
  );
  const attachments = [...listAgentAttachments(ctx, question), ...saveAttachments(ctx, namedFiles)];
  const latestByName = new Map(attachments.map((attachment) => [attachment.name, attachment]));
  return latestByName.size ? { ...question, attachments: [...latestByName.values()] } : question;
}
