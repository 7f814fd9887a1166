"""Compiled loops load only when they are needed, and their cache is never a reason to fail."""

import os
import subprocess
import sys

import pytest

from es_dedup.support.runtime import on_roomy_stack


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


def test_only_chinese_loads_the_segmenter():
    code = """
import sys, es_dedup
for text in ("the river rose by two feet overnight, and then fell", "河水一夜之间上涨了两尺，随后回落"):
    print(es_dedup.compare(text, text[4:]).score > 0.5, "rjieba" in sys.modules)
"""
    assert python(code).split() == ["True", "False", "True", "True"]


def test_no_depth_of_calls_maps_memory_for_each_call():
    resource = pytest.importorskip("resource")

    def descend(depth):
        return descend(depth - 1) if depth else None

    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    on_roomy_stack(lambda: [descend(500) for _ in range(2000)])
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 500


def compiles(beside, own):
    """Run a loop with these two folders for its cache. Did it say that it compiles?"""
    code = f"""
import pathlib, numpy as np, platformdirs
from es_dedup.support import compiled
compiled._BESIDE_PACKAGE = pathlib.Path({str(beside)!r})
platformdirs.user_cache_dir = lambda name: {str(own)!r}
from es_dedup.text.shingles import winnowed
print(winnowed(np.arange(9, dtype=np.uint32), 3).sum(), len(winnowed.stats.cache_misses))
"""
    env = os.environ | {"NUMBA_CACHE_DIR": ""}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    said = "Compiling" in done.stderr
    assert done.stdout.split() == ["7", str(int(said))], done.stderr
    return said


@pytest.fixture
def blocked(tmp_path):
    """A folder that not even root can make."""
    (tmp_path / "file").touch()
    return tmp_path / "file" / "folder"


def test_loops_run_where_nothing_can_be_cached(blocked):
    assert compiles(blocked, blocked)


def test_an_install_that_cannot_be_written_caches_in_the_users_folder(tmp_path, blocked):
    assert [compiles(blocked, tmp_path / "own") for _ in range(2)] == [True, False]


def test_a_cache_is_used_without_writing_to_it(tmp_path, blocked):
    beside = tmp_path / "beside"
    assert compiles(beside, blocked)
    before = beside.stat().st_mtime_ns  # even a trial file would change it
    assert not compiles(beside, blocked)
    assert beside.stat().st_mtime_ns == before


@pytest.mark.parametrize(("pattern", "kept_bytes"), [("*.nbi", 0), ("*.nbc", 200)])
def test_a_damaged_cache_is_made_again(tmp_path, blocked, pattern, kept_bytes):
    assert compiles(tmp_path, blocked)
    for file in tmp_path.glob(pattern):
        file.write_bytes(file.read_bytes()[:kept_bytes])
    assert [compiles(tmp_path, blocked) for _ in range(2)] == [True, False]


def test_a_loop_is_compiled_again_when_a_loop_that_it_imports_changes(tmp_path):
    head = "from es_dedup.support.compiled import brief\n"
    (tmp_path / "outer.py").write_text(
        f"{head}from part import step\n@brief\ndef twice(n):\n    return step(step(n))\n"
    )
    env = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for step, expected in (("1", "2"), ("10", "20")):
        (tmp_path / "part.py").write_text(f"{head}@brief\ndef step(n):\n    return n + {step}\n")
        assert python("import outer; print(outer.twice(0))", **env).strip() == expected


def test_a_new_loop_can_call_one_from_the_cache(tmp_path):
    head = "from es_dedup.support.compiled import brief\n"
    (tmp_path / "part.py").write_text(f"{head}@brief\ndef step(n):\n    return n + 3\n")
    (tmp_path / "outer.py").write_text(
        f"{head}from part import step\n@brief\ndef twice(n):\n    return step(step(n))\n"
    )
    env = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert python("import part; print(part.step(0))", **env).strip() == "3"
    code = "import outer; print(outer.twice(0), len(outer.step.stats.cache_hits))"
    assert python(code, **env).split() == ["6", "1"]
    assert python(code, **env).split() == ["6", "0"]  # the caller's file holds its callee
