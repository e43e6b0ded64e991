"""Keeps an ML inference API's OpenAPI spec true to its model, its traffic and its server."""
