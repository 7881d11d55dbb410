"""The routes. They parse and answer, and hold no SQL."""
