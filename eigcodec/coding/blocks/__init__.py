"""The block coder, which `block`, `hybrid` and `multiscale` share. spec/blocks.md describes its format."""
