"""What each command does, for the command line and for Python callers alike."""
