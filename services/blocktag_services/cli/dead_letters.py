"""`blocktag dead-letters`."""

from typing import Annotated

import typer

from blocktag.errors import BlocktagError
from blocktag.wording import count
from blocktag_services.cli.options import note
from blocktag_services.cli.remote import (
    DEFAULT_URL,
    Format,
    Listing,
    Url,
    connect,
    local_time,
    print_listing,
    say,
)

app = typer.Typer(
    no_args_is_help=True,
    help="List and resend records that could not be used.\n\nExample: blocktag dead-letters list",
)


@app.command("list")
def list_(
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many to show.")] = 100,
    format_: Format = Listing.TABLE,
    url: Url = DEFAULT_URL,
) -> None:
    """List the dead letters, newest first.

    Example: blocktag dead-letters list --format jsonl
    """
    with connect(url) as service:
        found = service.get("/v1/dead-letters", limit=limit)
    letters = found["dead_letters"]
    rows = ([item["id"], local_time(item["at"]), item["cause"], item["key"]] for item in letters)
    print_listing(letters, format_, ["ID", "WHEN", "CAUSE", "KEY"], rows)
    note(f"{count(found['total'], 'dead letter')}.")


@app.command()
def resend(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="From `list`.")] = None,
    all_: Annotated[bool, typer.Option("--all", help="Every dead letter.")] = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Put records back on their topics. The exit status is 1 if any could not be.

    Example: blocktag dead-letters resend --all
    """
    if bool(ids) == all_:
        raise BlocktagError("give either ids from `blocktag dead-letters list`, or --all")
    with connect(url) as service:
        answer = service.call("POST", "/v1/dead-letters/resend", json={"ids": ids or None})
    for id_, outcome in answer["outcomes"].items():
        say(f"{id_}  {outcome}")
    if not answer["outcomes"]:
        note("There are no dead letters.")
    if any(outcome.startswith(("kept", "unknown")) for outcome in answer["outcomes"].values()):
        raise typer.Exit(1)
