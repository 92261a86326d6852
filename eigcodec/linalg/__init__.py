"""PCA and the DCT."""
