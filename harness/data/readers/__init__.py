"""One reader for each layout of files. Each has `read(definition, paths) -> Content`, the paths being by split."""
