"""Failures that a user can act on: each has a cause, a way out and an exit code."""


class BalanceError(Exception):
    exit_code = 1

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class InputError(BalanceError, ValueError):
    """Bad data, or a read or write that failed."""


class UsageError(BalanceError, ValueError):
    """Options that make no sense, whatever the data."""

    exit_code = 2


class LeakError(BalanceError):
    """Refused by the split-before-resample rule."""

    exit_code = 3


class BalanceWarning(UserWarning):
    """The result may not be what the user hopes."""


def arrow_refusal(failure: Exception) -> InputError | None:
    """Arrow has types that its own kernels do not take, and any step may meet one."""
    if type(failure).__name__ not in ("ArrowNotImplementedError", "ArrowInvalid"):
        return None
    said = str(failure).strip().partition("\n")[0]
    return InputError(
        f"Arrow cannot do this with a column's type ({said}).",
        "Cast rare types, such as unions, run-end encoding or 8-bit category codes, to plain ones.",
    )
