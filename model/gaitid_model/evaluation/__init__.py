"""Scores of embeddings: protocols → search → scoring → tables and report."""
