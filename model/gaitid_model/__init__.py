"""What the service and the trainer share.

Only `networks` and `export` need PyTorch.
"""
