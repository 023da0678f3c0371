"""The tabular GANs. All but `mixtures` import PyTorch."""
