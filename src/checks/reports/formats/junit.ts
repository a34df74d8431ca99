// htmlparser2 streams, and accepts the control characters that test runners leave in failure messages.
import { Parser } from 'htmlparser2';
import { joinTitles, type ReportedTest } from './reported-test';
import { readChunks } from './read-chunks';

const REPORT_ELEMENTS = new Set(['testsuites', 'testsuite']);

/**
 * Streams the test cases of a JUnit XML file, which may have other text around the report. Throws if an element of
 * the report is not closed.
 */
export function* readJunit(file: string): Generator<ReportedTest> {
  const tests: ReportedTest[] = [];
  const suites: (string | undefined)[] = [];
  let test: ReportedTest | undefined;
  let isSelfClosing = false;
  const parser: Parser = new (class extends Parser {
    override onselfclosingtag(endIndex: number): void {
      isSelfClosing = true;
      super.onselfclosingtag(endIndex);
      isSelfClosing = false;
    }
  })(
    {
      onopentag(element, { name = '', classname, file: testFile, status }) {
        if (REPORT_ELEMENTS.has(element)) suites.push(element === 'testsuite' ? name : undefined);
        else if (element === 'testcase' && suites.length > 0) {
          const isDisabled = /^(notrun|disabled|skipped)$/.test(status ?? '');
          const titles = [...new Set([...suites, classname]), name];
          test = { name: joinTitles(titles), file: testFile, status: isDisabled ? 'skipped' : 'passed' };
        } else if (test && element === 'skipped') test.status = 'skipped';
        // A test that is expected to fail has both `skipped` and `failure`.
        else if (test?.status === 'passed' && (element === 'failure' || element === 'error')) test.status = 'failed';
      },
      onclosetag(element, isImplied) {
        if (!REPORT_ELEMENTS.has(element) && !(element === 'testcase' && test)) return;
        if (isImplied && !isSelfClosing) throw new Error(`<${element}> is not closed in ${file}`);
        if (element === 'testcase') tests.push(test!);
        else suites.pop();
        test = undefined;
      },
    },
    { xmlMode: true },
  );
  for (const chunk of readChunks(file)) {
    parser.write(chunk);
    yield* tests.splice(0);
  }
  parser.end();
}
