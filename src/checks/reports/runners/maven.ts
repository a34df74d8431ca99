import type { RunnerAdapter } from './adapter';
import { listModuleReports, readModuleReport, usesBuildTool } from './module-reports';

const REPORT_GLOB = '{surefire,failsafe}-reports/TEST-*.xml';
/** A module that the reactor skipped after a failure, or a test JVM that exited early. */
const INCOMPLETE_BUILD = /^\[INFO\] .* SKIPPED$|^\[ERROR\] .*The forked VM terminated/;

export const prepareMaven: RunnerAdapter = (invocation) => {
  if (!usesBuildTool(invocation, /\b(pom\.xml|mvn[wd]?)\b/)) return {};
  const staleFiles = listModuleReports(invocation.cwd, REPORT_GLOB);
  return {
    *readReports(stdoutLines) {
      for (const line of stdoutLines)
        if (INCOMPLETE_BUILD.test(line)) throw new Error(`Maven did not run every test: ${line}`);
      for (const [file, version] of listModuleReports(invocation.cwd, REPORT_GLOB))
        if (staleFiles.get(file) !== version) yield* readModuleReport(file);
    },
  };
};
