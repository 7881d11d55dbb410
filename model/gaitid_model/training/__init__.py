"""The offline trainer. `recipe`, `recipes` and `run` need no PyTorch."""
