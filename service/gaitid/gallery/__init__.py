"""Who is enrolled. SQL is the truth; the FAISS index is a cache of it."""
