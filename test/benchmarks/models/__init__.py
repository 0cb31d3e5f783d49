"""The nets, in PyTorch. Only child processes import these modules."""
