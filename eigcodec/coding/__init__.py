"""The entropy coder, the quantiser and the kernels that transforms share."""
