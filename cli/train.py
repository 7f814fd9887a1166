"""The command that trains the classifier of `news`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from .display import print_json, printable, progress_bars, say
from .options import AsJson, FieldOptions, FileOptions, Files, MethodOptions, option
from .outputs import RejectOptions

if TYPE_CHECKING:
    from es_dedup.review.training import Training


def train(
    files: Files,
    *,
    output: Annotated[str, option("--output", "-o", help="Write the model here.", metavar="MODEL")],
    held_out: Annotated[
        float, option(help="The share of each class to measure accuracy on: 0.2.", metavar="SHARE")
    ] = 0.2,
    seed: Annotated[int, option(help="Chooses the held-out articles: 0.")] = 0,
    config: Annotated[Path | None, option(help="A TOML file of settings.", metavar="FILE")] = None,
    workers: Annotated[int | None, option(help="Threads; by default one for each core.")] = None,
    as_json: AsJson = False,
    rejects: RejectOptions,
    fields: FieldOptions,
    reading: FileOptions,
) -> None:
    """Train a classifier for --method news on articles that have a category.

    Duplicates are left out. Accuracy is measured on held-out articles; the model then learns all.

    Example: es-dedup train labelled.jsonl -o news.model
    """
    from es_dedup.errors import SettingsError
    from es_dedup.files import check_outputs, outputs_together
    from es_dedup.review import training

    if output == "-":
        raise SettingsError("a model cannot go to standard output; give -o a file's name")
    settings = MethodOptions("news", config=config, workers=workers).settings(**fields.given())
    check_outputs(files, [rejects.rejects], others=[output])
    with progress_bars() as progress:
        result = training.train(
            reading.read(files, settings),
            settings=settings,
            held_out=held_out,
            seed=seed,
            on_reject=rejects.on_reject,
            progress=progress,
        )
    with outputs_together():
        result.model.save(output)
        rejects.write()
    if as_json:
        print_json([result.as_json()])
    else:
        _print_scores(result)
    say(
        f"Trained on {result.articles:,} articles in {len(result.classes):,} classes. Left out: "
        f"{result.duplicates:,} duplicates, {result.unlabelled:,} with no category, "
        f"{result.rejected:,} rejected. Use it with --method news --model {output}"
    )


def _print_scores(result: "Training") -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    headings = ("articles", "held out", "precision", "recall")
    table = Table("class", *(Column(heading, justify="right") for heading in headings), box=None)
    for name, score in result.classes.items():
        shares = ("-" if s is None else f"{s:.1%}" for s in (score.precision, score.recall))
        table.add_row(Text(printable(name)), f"{score.articles:,}", f"{score.held_out:,}", *shares)
    Console().print(table)
    if result.accuracy is None:
        print("Accuracy not measured: no article was held out")
    else:
        print(f"Accuracy {result.accuracy:.1%} on {result.held_out:,} held-out articles")
