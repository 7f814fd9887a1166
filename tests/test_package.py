"""The package as users get it: installed from a wheel, and used as the manual says."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import typer
from es_dedup.cli.commands import app

from tests.helpers import parse_jsonl

ROOT = Path(__file__).parents[1]
FOLDERS = {
    "es_dedup": "es_dedup",
    "cli": "es_dedup/cli",
    "index_templates": "es_dedup/index_templates",
}


def test_the_wheel_holds_every_file_under_one_name_and_runs(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    expected = {
        f"{home}/{path.relative_to(source / folder).as_posix()}"
        for folder, home in FOLDERS.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = [
        "wheel",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "-w",
        tmp_path,
        source,
    ]
    subprocess.run([sys.executable, "-m", "pip", *build], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(tmp_path / "site")

    code = "import es_dedup.cli as cli; assert 'site' in cli.__file__; cli.main()"
    command = [
        sys.executable,
        "-c",
        code,
        "dedup",
        ROOT / "examples/articles.jsonl",
        "--duplicates",
        "-",
    ]
    assert (
        len(parse_jsonl(subprocess.check_output(command, cwd=tmp_path / "site", encoding="utf-8")))
        == 3
    )
    # pip removes only its own files and bytecode. A folder that stayed would hide the next install.
    held = (path for path in (tmp_path / "site/es_dedup").rglob("*") if path.is_file())
    names = {path.relative_to(tmp_path / "site").as_posix() for path in held}
    assert {name for name in names if not name.endswith(".pyc")} == expected


def test_every_command_has_an_example():
    commands = typer.main.get_command(app).commands
    leaves = [*commands.pop("server").commands.values(), *commands.values()]
    assert len(leaves) > 12
    assert [each.name for each in leaves if "es-dedup " not in f"{each.help} {each.epilog}"] == []


def test_links_in_the_manual_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in {
                    re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
                }, (page, anchor)
