// Rewrites a check so that its exit code reflects the author's intent. Each step transforms shell text to shell text,
// so the result is readable and can be pasted into a terminal.
// This happens when the plan is parsed, so the command that is stored and displayed is the one that runs.
import { quoteShell } from '../../process/shell';
import { findInnerScript, parseCall } from '../programs';
import { listShellNodes, rewriteScript } from '../syntax';
import { isEvidence } from './evidence';
import { applyExpectations, type CommandContext } from './expectations';
import { addPipefail, removePagers } from './pipelines';
import { failOnPrintedVerdicts } from './printed-verdicts';
import { failOnAnyFailedCheck } from './statements';

function normalizeVerifyCommand(source: string, context: CommandContext, isInner = false): string {
  const withInnerScripts = rewriteScript(source, (node) => {
    const call = parseCall(node);
    const script = call && !isInner && findInnerScript(call);
    const word = node.type === 'Command' && node.args.find(({ value }) => value === script);
    // A word that the outer shell expands cannot be requoted.
    if (!script || !word || listShellNodes(word).some(({ type }) => type.endsWith('Expansion'))) return [];
    const command = normalizeVerifyCommand(script, {}, true);
    return command === script.trim() ? [] : [{ pos: word.pos, end: word.end, text: quoteShell(command) }];
  });
  const script = failOnPrintedVerdicts(addPipefail(applyExpectations(removePagers(withInnerScripts), context)));
  return failOnAnyFailedCheck(script.trim());
}

export function toVerifyCommand(source: string, context: CommandContext = {}): VerifyCommand {
  const command = normalizeVerifyCommand(source, context);
  return { command, evidence: isEvidence(command) };
}

/** A command that may be run to check a task. */
export interface VerifyCommand {
  /**
   * With entities decoded, and rewritten so that its exit code reflects the author's intent. It still contains the
   * author's paths.
   */
  command: string;
  /** False if its success proves nothing: it ends in `|| true`, or only prints. */
  evidence: boolean;
}
