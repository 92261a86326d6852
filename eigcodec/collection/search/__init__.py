"""Search and recognition on a collection's PCA coefficients. Import from the modules: this one is empty."""
