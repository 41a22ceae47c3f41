"""Errors that a person can act on."""

Location = tuple[str | int, ...]


class TieredError(Exception):
    """Bad input, with its cause and what to do about it."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}."


class FieldError(TieredError):
    """A bad value in a document. Whoever read the file turns the location into a line."""

    def __init__(self, location: Location, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.location = location
