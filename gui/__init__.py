"""The operator's console. The only package that imports Qt."""
