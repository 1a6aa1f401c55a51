"""Query parameters that several routes share."""

import asyncio
from typing import Annotated, Literal

from fastapi import Depends, Query

from blocktag.tags import normalise_tag
from blocktag_services.ingest.parts import CurrentIngest
from blocktag_services.ingest.search import Search

MAX_NAME_LENGTH = 1024
MAX_WAIT_SECONDS = 600

Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Wait = Annotated[
    float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the tags, at most.")
]


async def _search(
    ingest: CurrentIngest,
    tag: Annotated[
        list[str] | None, Query(max_length=50, description="Must have each; may be repeated.")
    ] = None,
    exclude: Annotated[
        list[str] | None, Query(max_length=50, description="Must have none; may be repeated.")
    ] = None,
    q: Annotated[
        str, Query(max_length=200, description="Words in the name, title, artist, album or ref.")
    ] = "",
    status: Literal["queued", "tagged", "failed"] | None = None,
    ref: Annotated[str | None, Query(max_length=MAX_NAME_LENGTH)] = None,
    labelled: Annotated[str | None, Query(description="Has a yes or a no for this tag.")] = None,
) -> Search:
    only = None
    if ref:
        track = await asyncio.to_thread(ingest.catalogue.by_ref, ref)
        only = [track.id] if track else []
    return Search(
        tags=[normalise_tag(name) for name in tag or () if name],
        excluded=[normalise_tag(name) for name in exclude or () if name],
        words=q,
        status=status,
        labelled=normalise_tag(labelled) if labelled else None,
        only=only,
    )


Filters = Annotated[Search, Depends(_search)]
