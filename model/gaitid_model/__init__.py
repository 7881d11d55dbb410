"""What the service and the trainer share.

Only `networks`, `export` and `training` need PyTorch.
"""
