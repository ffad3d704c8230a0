"""Opening files safely: text in any usual encoding, JSON and HDF5. Nothing here knows what the content means."""

from ...core.errors import StochnetError


class NotTracksError(StochnetError):
    """The file holds no tracks or poses at all. In a folder it is left out, where a faulty file stops the reading."""
