"""Compiled loops load only when they are needed, and need no folder to write to."""

import os
import subprocess
import sys


def python(code, **env):
    return subprocess.check_output([sys.executable, "-c", code], env=os.environ | env, text=True)


def test_help_loads_no_compiled_code():
    code = """
import atexit, sys, es_dedup.cli
atexit.register(lambda: print(sorted({"numba", "numpy"} & set(sys.modules))))
sys.argv = ["es-dedup", "dedup", "--help"]
es_dedup.cli.main()
"""
    assert python(code).splitlines()[-1] == "[]"


def test_loops_run_where_nothing_can_be_cached():
    code = """
import numpy as np
from numba.core import caching
caching.CacheImpl._locator_classes.clear()  # as if no folder could be written
from es_dedup.text.shingles import winnowed
print(winnowed(np.arange(9, dtype=np.uint32), 3).sum(), winnowed.stats.cache_path)
"""
    assert python(code).split() == ["7", "None"]
