"""Adds ralph_pytest_plugin to pytest's default plugins, in every Python process of a check.

PYTEST_PLUGINS is no use: if a wrapper replaced PYTHONPATH, pytest would fail to import the plugin.
"""

import os
import sys


class PytestImportObserver(object):
    """A meta path finder that finds nothing. It is called for each import that follows that of _pytest.config."""

    is_registered = False

    def find_spec(self, name, path=None, target=None):
        config = sys.modules.get("_pytest.config")
        if not self.is_registered and isinstance(getattr(config, "default_plugins", None), tuple):
            self.is_registered = True
            try:
                __import__("ralph_pytest_plugin")
                config.default_plugins += ("ralph_pytest_plugin",)
            except Exception:
                pass  # There are then no per-test results.


def run_shadowed_module():
    """Runs the sitecustomize that this file shadows, if there is one."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    directory = os.path.dirname(os.path.abspath(__file__))
    spec = PathFinder.find_spec(__name__, [entry for entry in sys.path if os.path.abspath(entry) != directory])
    if spec and spec.loader:
        sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


if sys.version_info >= (3, 6):
    sys.meta_path.insert(0, PytestImportObserver())
    run_shadowed_module()
