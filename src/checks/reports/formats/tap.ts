import { joinTitles, type ReportedTest } from './reported-test';
import { readLines } from './read-chunks';

const TEST_POINT = /^( *)(not )?ok(?: +\d+)?(?: +-)?(?: +(.*))?$/;
const DIRECTIVE = /(?:^|\s)#\s*(?:(skip|todo)|time=)/i;
const PLAN = /^1\.\.(\d+)(?:\s+#.*)?$/;

interface Point extends ReportedTest {
  indent: number;
}

/** Omits YAML diagnostics, whose text may look like test points. */
function* readTapLines(file: string): Generator<string> {
  let yamlIndent: string | undefined;
  let previousLine = '';
  for (const line of readLines(file)) {
    if (yamlIndent !== undefined && line.trim() && !line.startsWith(yamlIndent)) yamlIndent = undefined;
    if (yamlIndent === undefined && /^ +---$/.test(line) && TEST_POINT.test(previousLine))
      yamlIndent = line.slice(0, -3);
    if (yamlIndent === undefined) yield line;
    else if (line === `${yamlIndent}...`) yamlIndent = undefined;
    previousLine = line;
  }
}

function parsePoint([, indent = '', negation, text = '']: RegExpExecArray): Point {
  const directive = DIRECTIVE.exec(text);
  const name = text
    .slice(0, directive?.index)
    .trim()
    .replace(/\\([\\#])/g, '$1');
  return { name, status: directive?.[1] ? 'skipped' : negation ? 'failed' : 'passed', indent: indent.length };
}

/**
 * Streams the test points of one or more consecutive TAP documents. Text with neither a plan nor a version line is
 * not TAP, and yields nothing. Throws if a document bails out, or has more or fewer points than its plan.
 */
export function* readTap(file: string): Generator<ReportedTest> {
  if (!readLines(file).some((line) => PLAN.test(line) || line.startsWith('TAP version '))) return;
  /** Subtests precede their parent, so they wait here for its name. */
  const pending: Point[] = [];
  let [pointCount, plannedCount, planCount, versionCount] = [0, 0, 0, 0];
  for (const line of readTapLines(file)) {
    if (/^ *Bail out!/i.test(line)) throw new Error(`The TAP document in ${file} bails out`);
    if (line.startsWith('TAP version ')) versionCount++;
    const plan = PLAN.exec(line);
    if (plan) [plannedCount, planCount] = [plannedCount + Number(plan[1]), planCount + 1];
    const match = TEST_POINT.exec(line);
    if (!match) continue;
    const point = parsePoint(match);
    const subtests = pending.slice(pending.findLastIndex(({ indent }) => indent <= point.indent) + 1);
    for (const subtest of subtests) {
      subtest.name = joinTitles([point.name, subtest.name]);
      subtest.indent = point.indent;
    }
    // A parent is a result of its own only if it failed and no subtest did.
    if (!subtests.length || (point.status === 'failed' && !subtests.some(({ status }) => status === 'failed')))
      pending.push(point);
    if (point.indent > 0) continue;
    pointCount++;
    for (const { name, status } of pending.splice(0)) yield { name: name || 'unnamed test', status };
  }
  if (pointCount !== plannedCount || planCount < versionCount)
    throw new Error(`${file} has ${pointCount} TAP test points, and plans ${plannedCount}`);
}
