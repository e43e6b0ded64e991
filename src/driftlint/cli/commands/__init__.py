"""One module a command, each with a function `command` that imports its work when it runs."""
