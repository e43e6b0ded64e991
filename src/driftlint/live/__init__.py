"""Talks to a running server: `campaign` fuzzes it, and `rerun` sends it logged requests."""
