"""Recordings as text tables, or as logs of JSON messages. The host reads them as it does the lines of a live source."""

from tsedge.data.recordings import Recording, Request, open_text
from tsedge.data.tables import from_text


def read(request: Request) -> list[Recording]:
    with open_text(request.path) as file:
        return from_text(request, file)
