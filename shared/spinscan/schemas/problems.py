"""Errors that a user can mend."""


class InputError(Exception):
    """Bad input. `code` is a stable slug; `detail` names the cause and the mend."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail
