"""`blocktag train`."""

from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from blocktag.errors import BlocktagError
from blocktag_services.cli import labelled_files as common
from blocktag_services.cli.options import Jobs


def command(
    tables: common.Tables,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    recipe: common.RecipeName = "default",
    min_positives: common.MinPositives = 5,
    audio: common.AudioFolder = None,
    skip_missing: common.SkipMissing = False,
    cache: common.Cache = common.DEFAULT_CACHE,
    jobs: Jobs = None,
) -> None:
    """Learn your own tags from labelled files, and write a model for `blocktag tag --model`.

    The plainest table has the columns path and tags, with semicolons between the tags.

    Example: blocktag train labels.csv -o house.blocktag
    """
    from blocktag.collection import AUDIO_SUFFIXES
    from blocktag.dataset import load_dataset
    from blocktag.feature_cache import FeatureCache
    from blocktag.learning.model_file import dump_model
    from blocktag.learning.recipes import find_recipe
    from blocktag.learning.training import train

    chosen = find_recipe(recipe)
    common.check_output(output, tables)
    if output.suffix.lower() in (*AUDIO_SUFFIXES, ".csv", ".tsv", ".jsonl"):
        raise BlocktagError(f"{output} is no name for a model; try -o {output.stem}.blocktag")
    with common.shown_progress() as progress:
        data = load_dataset(
            tables,
            chosen.groups,
            FeatureCache(cache),
            audio=audio,
            skip_missing=skip_missing,
            jobs=jobs,
            progress=progress,
            note=common.note,
        ).training_set
        model = train(data, chosen, min_positives, advance=progress("Training")).model
    common.write_whole(output, dump_model(model))

    print(f"Learned {len(model.tags):,} tags from {len(data.labels):,} tracks: {output}")
    if measured := [tag.roc_auc for tag in model.info.values() if tag.roc_auc is not None]:
        print(f"Mean ROC-AUC within training: {fmean(measured):.3f}. `blocktag evaluate` tests it.")
    if left := [tag for tag in data.tags if tag not in model.info]:
        listed = ", ".join(left[:8]) + (f" and {len(left) - 8:,} more" if len(left) > 8 else "")
        print(f"Left out, being on fewer than {min_positives} tracks or on all: {listed}")
