"""Declared schemas: their fields, their JSON Schema, and the values that a handler gets."""
