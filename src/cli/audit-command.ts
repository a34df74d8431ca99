import { type Audit, auditRange } from '../audit/audit';
import { pluralize, toSingleLine } from '../util/format';
import { EXIT, type Output } from './output';

function formatAuditReport({ findings }: Audit): string {
  const heldCount = findings.filter(({ severity }) => severity === 'held').length;
  const notes = pluralize(findings.length - heldCount, 'note');
  return [
    ...findings.map(
      ({ severity, file, line, message }) =>
        `${toSingleLine(file, 500)}:${line}: ${severity === 'held' ? 'flagged' : severity}: ${message}`,
    ),
    heldCount
      ? `Flagged: ${pluralize(heldCount, 'finding')} for you to review, and ${notes}.`
      : `Clean, with ${notes}.`,
  ].join('\n');
}

export async function runAuditCommand(output: Output, range: string): Promise<number> {
  const result = await auditRange(process.cwd(), range);
  output.printResult({ audit: result }, () => formatAuditReport(result));
  return result.verdict === 'held' ? EXIT.waiting : EXIT.done;
}
