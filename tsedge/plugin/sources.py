"""Finds the source that serves an address."""

from tsedge.live.file_source import FileSource
from tsedge.runtime.source import Source


def open_source(address: str) -> Source:
    """An address that starts with `scheme://` goes to the plugin of that name. Any other is a file, or `-`."""
    scheme, separator, _ = address.partition("://")
    if not separator:
        return FileSource(address)

    # Imported here, so that a stream from a file or a pipe starts without loading the plugin system.
    from tsedge.plugin.registry import discover
    from tsedge.plugin.specs import SourceSpec

    source_class: type[Source] = discover().get(SourceSpec, scheme).load()
    return source_class(address)
