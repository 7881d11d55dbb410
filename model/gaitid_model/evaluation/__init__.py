"""Scores of embeddings under published protocols."""
