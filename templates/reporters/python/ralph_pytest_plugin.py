"""Writes the format that src/checks/reports/formats/json-lines.ts reads. PYTEST_DONT_REWRITE"""

import json
import os
import time

DIRECTORY = os.path.dirname(os.path.abspath(__file__))
TESTS_FAILED, INTERRUPTED, INTERNAL_ERROR = 1, 2, 3
active_configs = []


class Reporter:
    def __init__(self, config):
        self.stops_on_collection_error = not config.option.continue_on_collection_errors
        self.statuses = {}
        self.has_collection_error = False
        name = "%d-%d.jsonl" % (time.time() * 1000, os.getpid())
        self.file = open(os.path.join(os.path.dirname(DIRECTORY), name), "x", encoding="utf-8")
        # Otherwise a file that already fails to load hides every other test.
        config.option.continue_on_collection_errors = True

    def pytest_collectreport(self, report):
        if not report.passed:
            self.statuses[report.nodeid] = report.outcome
            self.has_collection_error |= report.failed

    def pytest_runtest_logreport(self, report):
        has_outcome = report.failed or report.skipped or (report.passed and report.when == "call")
        if has_outcome and self.statuses.get(report.nodeid) != "failed":
            self.statuses[report.nodeid] = report.outcome

    def pytest_sessionfinish(self, session, exitstatus):
        is_interrupted = exitstatus in (INTERRUPTED, INTERNAL_ERROR)
        if exitstatus == TESTS_FAILED and self.has_collection_error and self.stops_on_collection_error:
            session.exitstatus = INTERRUPTED
        try:
            with self.file:
                for node_id, status in self.statuses.items():
                    file, _, name = node_id.partition("::")
                    file = os.path.join(str(session.config.rootdir), file)
                    self.file.write(json.dumps({"name": name, "file": file, "status": status}) + "\n")
                if not (is_interrupted or session.shouldfail or session.shouldstop):
                    self.file.write('"end"\n')
        except Exception:
            pass  # The report has no end record.


def pytest_configure(config):
    # A pytest that a test starts, in this process or another, does not report as the project's.
    entries = [entry for entry in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if entry != DIRECTORY]
    if any(entries):
        os.environ["PYTHONPATH"] = os.pathsep.join(entries)
    active_configs.append(config)
    is_informational = any(getattr(config.option, name, False) for name in ("help", "version", "markers"))
    if len(active_configs) == 1 and not is_informational and not hasattr(config, "workerinput"):
        try:
            config.pluginmanager.register(Reporter(config))
        except OSError:
            pass  # Without a file there are no per-test results.


def pytest_unconfigure(config):
    if config in active_configs:
        active_configs.remove(config)
