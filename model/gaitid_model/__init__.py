"""The model and its bundle, apart from any service.

Only `networks` and `export` need PyTorch.
"""
