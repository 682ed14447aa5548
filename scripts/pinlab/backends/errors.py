"""How a back end fails."""

from pinlab.errors import LabError


class GuestFailure(LabError):
    """A guest is gone, or cannot go on."""


class Unsupported(LabError):
    def __init__(self, what: str, backend: str, instead: str = "vm") -> None:
        super().__init__(f"the {backend} back end does not support {what}; use --backend {instead}")
