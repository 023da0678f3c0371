"""The pages of `train` and `predict`."""
