"""`blocktag search`."""

from typing import Annotated, Any

import typer

from blocktag.errors import BlocktagError
from blocktag.wording import count
from blocktag_services.cli.options import note
from blocktag_services.cli.remote import (
    DEFAULT_URL,
    Format,
    Listing,
    Url,
    Without,
    Words,
    connect,
    figure,
    print_listing,
    say,
)

_TAGS_SHOWN = 3


def command(
    tags: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TAG]...", help="Tags that a track must all have."),
    ] = None,
    without: Without = None,
    words: Words = None,
    like: Annotated[
        str | None,
        typer.Option(metavar="TRACK", help="Tracks that sound like this name, file, ref or id."),
    ] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Tracks that failed, and why.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Try all failed tracks again.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many tracks to show.")] = 20,
    offset: Annotated[int, typer.Option(min=0, help="How many to skip first.")] = 0,
    format_: Format = Listing.TABLE,
    url: Url = DEFAULT_URL,
) -> None:
    """Find tracks by tag, by words or by sound. The best come first, or else the newest.

    Example: blocktag search genre:jazz --without genre:rock --words live
    """
    from blocktag_services.client.naming import find_tags, find_track

    if (like or retry) and (tags or without or words or offset or (like and (failed or retry))):
        raise BlocktagError(f"{'--like' if like else '--retry'} takes no other filter")
    with connect(url) as service:
        if retry:
            retried = service.call("POST", "/v1/tracks/retry")["retried"]
            return say(f"Trying {count(retried, 'failed track')} again.")
        if like:
            path = f"/v1/tracks/{find_track(service, like)['id']}/similar"
            tracks = service.get(path, limit=limit)["tracks"]
            rows = ([figure(track["similarity"]), *_described(track)] for track in tracks)
            return print_listing(tracks, format_, ["LIKENESS", "NAME", "TAGS"], rows)
        known = [tag["name"] for tag in find_tags(service, [*(tags or ()), *(without or ())])]
        wanted, excluded = known[: len(tags or ())], known[len(tags or ()) :]
        page = service.get(
            "/v1/tracks",
            tag=wanted,
            exclude=excluded,
            q=words,
            status="failed" if failed else None,
            limit=limit,
            offset=offset,
        )
    print_tracks(page["tracks"], wanted, format_)
    shown = len(page["tracks"])
    if (last := offset + shown) < page["total"]:
        note(f"{offset + 1:,} to {last:,} of {page['total']:,}. More: --offset {last}")
    else:
        note(f"{count(page['total'], 'track')}.")
    if failed and shown:
        note("To try them again: blocktag search --retry")
    return None


def print_tracks(tracks: list[dict[str, Any]], tags: list[str], format_: Listing) -> None:
    """With a column for each of `tags`: the person's yes, or else the model's score."""

    def score(track: dict[str, Any], tag: str) -> str:
        return "yes" if track["labels"].get(tag) else figure(track["scores"].get(tag))

    rows = ([*(score(t, tag) for tag in tags), *_described(t)] for t in tracks)
    print_listing(tracks, format_, [*tags, "NAME", "TAGS"], rows)


def _described(track: dict[str, Any]) -> tuple[str, str]:
    """A track that was sent without a name shows its id, which other commands take."""
    return track["name"] or track["id"], _about(track)


def _about(track: dict[str, Any]) -> str:
    if track["status"] == "failed":
        return f"failed: {track['error']}"
    if track["status"] == "queued":
        return "(queued)"
    more = len(track["tags"]) - _TAGS_SHOWN
    return ", ".join(track["tags"][:_TAGS_SHOWN]) + (f" +{more}" if more > 0 else "")
