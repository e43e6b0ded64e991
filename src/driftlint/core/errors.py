"""The one error that users see."""


class UnusableInput(Exception):
    """Input or usage that nothing can be checked with. The command exits 2.

    The message names `file:line` where there is one, the cause and the remedy.
    """
