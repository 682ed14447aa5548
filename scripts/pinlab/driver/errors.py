"""How a script fails."""


class RequestedAssertionFailed(AssertionError):
    """Something that the script asked to hold does not."""


class WatchdogExpired(BaseException):
    """The pass took too long on the host's clock. No `except Exception` of the script's can hide it."""
