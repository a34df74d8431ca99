// A pipeline's exit code is that of its last stage, which is often not the check.
import type { Pipeline } from 'unbash';
import {
  buildWordPattern,
  classifySearchPattern,
  hasFlag,
  isSearch,
  isTestCall,
  parseCall,
  TEXT_TOOL,
} from '../programs';
import { createWrapEdits, getNodeText, rewriteScript } from '../syntax';

const PAGER = /^(tail|head)(\s([^<>]|2>&1)*)?$/;
const PASS_THROUGH_FILTER = buildWordPattern('tee cat tail sort uniq cut tr sed awk jq less more column');

export const isNegated = ({ prefixes }: Pipeline): boolean => prefixes.some(({ type }) => type === 'Negation');

/** Removes each trailing `| tail` and `| head`. */
export function removePagers(script: string): string {
  return rewriteScript(script, (node) => {
    if (node.type !== 'Pipeline') return [];
    const lastKeptStage = node.commands.findLast(
      (stage, index) => index === 0 || !PAGER.test(getNodeText(script, stage)),
    );
    return lastKeptStage ? [{ pos: lastKeptStage.end, end: node.end, text: '' }] : [];
  });
}

/** Whether the first stage is clearly expected to succeed, and the other stages only display or search its output. */
function mustFirstStageSucceed(pipeline: Pipeline): boolean {
  const [first, ...filters] = pipeline.commands.map(parseCall);
  if (!filters.length || isNegated(pipeline)) return false;
  if (first && TEXT_TOOL.test(first.program))
    return isSearch(first) && filters.every((filter) => PASS_THROUGH_FILTER.test(filter?.program ?? ''));
  return filters.every((filter) => {
    if (!filter || !isSearch(filter)) return PASS_THROUGH_FILTER.test(filter?.program ?? '');
    const searchTarget = classifySearchPattern(filter);
    return (
      !hasFlag(filter, 'v') && (searchTarget === 'success' || (searchTarget === 'text' && !!first && isTestCall(first)))
    );
  });
}

export function addPipefail(script: string): string {
  if (/pipefail|PIPESTATUS/.test(script)) return script;
  // In `npm test | grep -q slow && echo FAIL || echo PASS`, a failing suite must not print PASS.
  const inverted = new Set<unknown>();
  return rewriteScript(script, (node) => {
    if (node.type === 'AndOr' && /^&& .*\|\|$/.test(node.operators.slice(-2).join(' '))) {
      const successBranch = getNodeText(script, node.commands.at(-2));
      if (/FAIL|exit [1-9]/.test(successBranch)) inverted.add(node.commands.at(-3));
    }
    const needsPipefail = node.type === 'Pipeline' && !inverted.has(node) && mustFirstStageSucceed(node);
    return needsPipefail ? createWrapEdits(node, '(set -o pipefail; ', ')') : [];
  });
}
