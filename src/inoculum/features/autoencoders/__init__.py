"""The double autoencoder, and a file for each kind of stage that it can be built from."""
