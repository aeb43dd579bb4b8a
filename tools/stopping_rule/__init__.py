"""Training of the stopping rules of vector search."""
