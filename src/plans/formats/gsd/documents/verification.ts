// Renders the user's decision into GSD's `<phase>-VERIFICATION.md`.

const PASSED_BY_USER = 'passed (checked by the user)';

/**
 * Updates every status line of `report`, in the frontmatter and the body. `status` is the verifier's result, and
 * `isApproved` is whether the user has passed everything that it left open.
 */
export function renderVerificationStatus(report: string, status: string, isApproved: boolean): string {
  if (status === 'gaps_found')
    return isApproved ? report.replace(/^\*\*Status:\*\* gaps_found$/gm, '$& (accepted by the user)') : report;
  if (status !== 'human_needed') return report;
  if (isApproved)
    return report
      .replace(/^status: ["']?human_needed["']?$/m, 'status: passed')
      .replace(/^(\W*status\W+)human_needed/gim, `$1${PASSED_BY_USER}`);
  // The user has withdrawn a pass. A status that they entered manually is preserved.
  return report.includes(PASSED_BY_USER)
    ? report.replace(/^status: passed$/m, 'status: human_needed').replaceAll(PASSED_BY_USER, 'human_needed')
    : report;
}
