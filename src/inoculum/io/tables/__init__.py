"""Tables with a sample in each row, and the files of taxa that become such tables."""
