"""Atlas, an imaginary inference service: a spec, and seeded logs that drift from it."""
